"""The posterior of one unknown input, on a grid that is made finer where its mass lies.

The unknown is a place along an `Axis`, where its prior is flat (Hunter & Lamboy 1981).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from core.analysis.axes import Axis
from core.values import Array

# The first grid has this many points along the axis. A curve that turns faster can hide a solution.
FIRST_POINTS = 201
# Each round cuts at most so many cells, each into so many parts.
ROUNDS, CELLS, PARTS = 12, 40, 6
# A cell is cut if its width times the change of density across it is above this share of the mass.
TOLERANCE = 3e-4
# The search goes past an end of the axis where the density is this share of the highest, or more.
GOES_ON = 1e-3
# Two peaks are two solutions if the density between them falls to this share of the lower, and
# each has this chance.
VALLEY, LEAST_CHANCE = 0.2, 0.02
# So many places are asked for at most: the axis, as much again beyond it, and the rounds for both.
MOST_POINTS = 2 * (FIRST_POINTS + ROUNDS * CELLS * (PARTS - 1))

LogLikelihood = Callable[[Array], Array]


class Summary(NamedTuple):
    median: float
    mean: float
    sd: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Density:
    """Log densities up to a constant, at rising `places` along the axis."""

    axis: Axis
    places: Array
    logs: Array

    @property
    def values(self) -> Array:
        return self.axis.values(self.places)

    @cached_property
    def heights(self) -> Array:
        """As shares of the highest; all 0 if the readings are impossible everywhere."""
        top = self.logs.max()
        return np.asarray(np.exp(self.logs - top) if top > -np.inf else np.zeros(len(self.logs)))

    @cached_property
    def masses(self) -> Array:
        """Of the cells between the places, by the trapezoid rule."""
        return np.asarray(np.diff(self.places) * (self.heights[1:] + self.heights[:-1]) / 2)

    def with_places(self, places: Array, log_likelihood: LogLikelihood) -> Self:
        logs = log_likelihood(self.axis.values(places))
        logs = np.append(self.logs, np.where(np.isfinite(logs), logs, -np.inf))
        places, first = np.unique(np.append(self.places, places), return_index=True)
        return type(self)(self.axis, places, logs[first])

    def summary(self, level: float) -> Summary:
        shares, values = self.masses / self.masses.sum(), self.values
        middles = (values[1:] + values[:-1]) / 2
        mean = float(shares @ middles)
        sd = math.sqrt(shares @ ((middles - mean) ** 2 + np.diff(values) ** 2 / 12))
        levels = [0.5, (1 - level) / 2, (1 + level) / 2]
        median, lower, upper = np.interp(levels, np.append(0, shares.cumsum()), values).tolist()
        return Summary(median, mean, sd, lower, upper)

    def solutions(self) -> list[tuple[float, Self]]:
        """The stretches between deep valleys, with their chances, the likeliest first."""
        from scipy.signal import find_peaks

        # The slope settles ties, which would make each of two equal peaks stand out in full.
        logs = np.maximum(self.logs - self.logs.max(), -50) + 1e-9 * np.arange(len(self.logs))
        peaks = find_peaks(np.pad(logs, 1, constant_values=-60), prominence=-math.log(VALLEY))[0]
        valleys = [a + int(logs[a:b].argmin()) for a, b in pairwise((peaks - 1).tolist())]
        found = [
            (
                float(self.masses[a:b].sum() / self.masses.sum()),
                type(self)(self.axis, self.places[a : b + 1], self.logs[a : b + 1]),
            )
            for a, b in pairwise([0, *valleys, len(logs) - 1])
        ]
        first, *others = sorted(found, key=lambda each: -each[0])
        return [first, *(each for each in others if each[0] >= LEAST_CHANCE)]


def posterior(log_likelihood: LogLikelihood, axis: Axis, reach: tuple[float, float]) -> Density:
    """Over the axis, and on to the places `reach` where the mass runs into an end of it.

    To look there regardless would find solutions that only the model's form makes up.
    """
    density = Density(axis, np.empty(0), np.empty(0))
    density = _refined(
        density.with_places(np.linspace(0, 1, FIRST_POINTS), log_likelihood), log_likelihood
    )
    beyond = [
        np.linspace(end, far, FIRST_POINTS // 2)
        for end, far in enumerate(reach)
        if far != end and density.heights[-end] >= GOES_ON
    ]
    if not beyond:
        return density
    return _refined(density.with_places(np.concatenate(beyond), log_likelihood), log_likelihood)


def _refined(density: Density, log_likelihood: LogLikelihood) -> Density:
    for _ in range(ROUNDS):
        if not len(cells := _coarse_cells(density)):
            break
        starts, widths = density.places[cells], np.diff(density.places)[cells]
        places = starts[:, None] + widths[:, None] * np.arange(1, PARTS) / PARTS
        density = density.with_places(places.ravel(), log_likelihood)
    return density


def _coarse_cells(density: Density) -> Array:
    """Those that hold too much error, and first those beside a sharp peak.

    However low such a peak looks, the grid may have caught only its foot.
    """
    if not (total := density.masses.sum()):
        return np.empty(0, int)
    error = np.diff(density.places) * np.abs(np.diff(density.heights)) / total
    logs = np.maximum(density.logs, -1e300)
    padded = np.pad(logs, 1, mode="edge")
    left, right = logs - padded[:-2], logs - padded[2:]
    (peaks,) = ((np.minimum(left, right) >= 0) & (np.maximum(left, right) > 1)).nonzero()
    peaks = peaks[np.argsort(-logs[peaks], kind="stable")[: CELLS // 4]]
    error[np.clip([peaks - 1, peaks], 0, len(error) - 1)] = np.inf
    worst = np.argsort(-error, kind="stable")[:CELLS]
    return np.asarray(worst[error[worst] > TOLERANCE])
