"""What varies by group besides the intercept: slopes, or a smooth deviation, in a few inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.data import Data
from core.values import Array

# More terms follow each group more closely, but their covariance is learned from the same levels.
MOST_SLOPES, MOST_WAVES = 3, 4
# An input with less of its variance within groups describes the group, and gets no term.
LEAST_WITHIN_SHARE = 0.1
# More quantiles spread the waves more evenly over the rows, and make them rougher.
KNOTS = 9
# Inputs are ranked on about so many levels and rows: more rank them better, and slow each build.
RANKED_LEVELS, RANKED_ROWS = 300, 6000


class Term(NamedTuple):
    """A function of one input, of about zero mean and unit variance over the rows.

    With `waves` 0 it is the line (x − knots[0])/knots[1]. Otherwise it is √2·cos(π·waves·F(x)),
    where F rises evenly from 0 to 1 through the `knots`, which are quantiles of the input.
    """

    input: int
    waves: int
    knots: tuple[float, ...]

    def values(self, x: Array) -> Array:
        if not self.waves:
            return np.asarray((x[:, self.input] - self.knots[0]) / self.knots[1])
        angles = np.linspace(0, np.pi * self.waves, len(self.knots))
        return np.asarray(np.sqrt(2) * np.cos(np.interp(x[:, self.input], self.knots, angles)))


def choose(data: Data, left_out: Sequence[int], slopes: bool) -> tuple[Term, ...]:
    numbers = [i for i, numeric in enumerate(data.numeric) if numeric and i not in left_out]
    ranked, room = candidates(data.x[:, numbers], data.target.y, data.x[:, -1])
    columns = {numbers[k]: data.x[:, numbers[k]] for k in ranked[: min(room, MOST_SLOPES)]}
    if slopes:
        return tuple(Term(i, 0, (float(v.mean()), float(v.std()))) for i, v in columns.items())
    shares = np.linspace(0, 1, KNOTS)
    knots = {
        i: tuple(np.unique(np.quantile(v, shares, method="nearest")).tolist())
        for i, v in columns.items()
    }
    waves = range(1, MOST_WAVES + 1)
    terms = [Term(i, k, own) for k in waves for i, own in knots.items() if k < len(own)]
    return tuple(terms[: min(room, MOST_WAVES)])


def candidates(x: Array, y: Array, group: Array) -> tuple[list[int], int]:
    """The columns that could be terms, the likeliest first; and how many terms there is room for,
    which leaves a row of each level for the noise, and two levels for their spread."""
    _, level, counts = np.unique(group, return_inverse=True, return_counts=True)
    room = min(len(level) // max(len(counts), 1), len(counts)) - 2
    if room < 1 or not x.shape[1]:
        return [], 0
    rows = np.flatnonzero(level % -(-len(counts) // RANKED_LEVELS) == 0)
    rows = np.random.default_rng(0).permutation(rows)[:RANKED_ROWS]
    return _ranked(x[rows], y[rows], level[rows]), room


def _ranked(x: Array, y: Array, level: Array) -> list[int]:
    """The columns that vary within groups, those whose slopes differ the most by group first.

    The score is that of a test for a random slope (Lin 1997), on the ranks of the target.
    """
    counts = np.maximum(np.bincount(level), 1)
    columns = np.vstack([x.T, np.searchsorted(np.sort(y), y)])
    within = np.array([v - (np.bincount(level, v) / counts)[level] for v in columns])
    varies = within[:-1].var(axis=1) > LEAST_WITHIN_SHARE * x.var(axis=0)
    varying = np.flatnonzero(varies & (np.ptp(x, axis=0) > 0))
    inputs = within[varying]
    slopes = np.linalg.lstsq(inputs @ inputs.T, inputs @ within[-1])[0]
    scores = [
        np.square(np.bincount(level, products)).sum() / (products @ products + 1e-300)
        for products in inputs * (within[-1] - slopes @ inputs)
    ]
    return [int(varying[k]) for k in np.argsort(scores)[::-1]]
