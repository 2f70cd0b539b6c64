"""Scores of predictions against what was observed, gathered block by block."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from core.blocks import row_blocks
from core.likelihoods import student_log_density
from core.predictive import ClassMixture, Mixture, student_cdf
from core.values import Array

COVERAGE_LEVELS = (0.5, 0.9, 0.95)
CALIBRATION_BINS = 10


class NumberScores(NamedTuple):
    log_likelihood: float
    rmse: float
    crps: float
    coverage: dict[float, float]


class ClassScores(NamedTuple):
    """`brier` sums over the classes. `calibration_error` is the expected one, of the top label."""

    log_likelihood: float
    accuracy: float
    brier: float
    calibration_error: float


def crps(mixture: Mixture, y: Array) -> Array:
    """Each row's E|Y − y| − ½E|Y − Y′|: the first in closed form, the second as ∫F(1 − F)."""
    z = (y[:, None] - mixture.location) / mixture.scale
    dof = np.maximum(mixture.dof, 1.1)  # at 1 and below a Student-t has no mean
    tail = 2 * np.exp(student_log_density(z * z, dof)) * (1 + z * z / dof) / (1 - 1 / dof)
    distance = (mixture.scale * (z * (2 * student_cdf(z, dof) - 1) + tail)) @ mixture.weights

    # The nodes are as fine as a typical component, and reach far enough for the widest.
    centre = mixture.location @ mixture.weights
    log_widths = np.log(np.hypot(mixture.scale, mixture.location - centre[:, None]))
    typical = log_widths @ mixture.weights
    width, step = np.exp(typical), 0.25
    reach = 7 + min(np.max(log_widths.max(axis=1) - typical), 20)
    nodes = step * np.arange(-round(reach / step), round(reach / step) + 1)
    spread = np.empty(len(y))
    for rows in row_blocks(len(y), len(nodes) * min(len(mixture.weights), 100)):
        points = centre[rows, None] + 0.5 * width[rows, None] * np.sinh(nodes)
        cdf = mixture.take(rows).cdf(points)
        spread[rows] = 0.5 * width[rows] * step * ((cdf * (1 - cdf)) @ np.cosh(nodes))
    return np.asarray(distance - spread)


def coverage(ranks: Array, level: float) -> float:
    """The share of rows inside their central interval, given each row's P(Y ≤ y)."""
    return float(np.mean(np.abs(ranks - 0.5) <= level / 2))


def score_numbers(blocks: Iterable[tuple[Mixture, Array]]) -> NumberScores:
    """Means over at least one block of predictions and targets."""
    log_density, error, distance, ranks = np.hstack(
        [
            [m.log_density(y), y - m.moments().mean, crps(m, y), m.cdf(y[:, None])[:, 0]]
            for m, y in blocks
        ]
    )
    return NumberScores(
        float(log_density.mean()),
        float(np.sqrt(np.mean(error**2))),
        float(distance.mean()),
        {level: coverage(ranks, level) for level in COVERAGE_LEVELS},
    )


def score_classes(blocks: Iterable[tuple[ClassMixture, Array]]) -> ClassScores:
    """Means over at least one block of predictions and class indices."""

    def by_row(mixture: ClassMixture, y: Array) -> list[Array]:
        p = mixture.probabilities
        brier = np.square(p - (y[:, None] == np.arange(p.shape[1]))).sum(axis=1)
        return [mixture.log_density(y), p.argmax(axis=1) == y, brier, p.max(axis=1)]

    log_density, right, brier, confidence = np.hstack([by_row(*block) for block in blocks])
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gap = np.abs(np.bincount(bins, weights=right - confidence)).sum() / len(right)
    return ClassScores(
        float(log_density.mean()), float(right.mean()), float(brier.mean()), float(gap)
    )
