"""Tests of whether new rows agree with their predictions.

New rows share the error of the fit, so chance includes that: the test never gets sharper than the
training rows allow. A fault that those rows showed too, when left out, is no drift.

`ranks` are randomised P(Y ≤ y). `trained` counts the training rows, and `left_out` has their ranks.
`shared` gives the correlation between some rows' errors. It is costly, and can only clear the rows,
so it is asked only when they would fail without it.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri, stdtrit

from core.values import Array

LEVEL = 0.9
# The chances of a false alarm, which add up to 4%.
TOO_NARROW, TOO_WIDE, BIASED = 0.015, 0.005, 0.02


def inside(ranks: Array) -> Array:
    return np.asarray(np.abs(ranks - 0.5) <= LEVEL / 2)


def _expected(found: float, ideal: float, left_out: Array | None) -> float:
    """The value nearest to `found`, between the ideal and the mean of the rows left out."""
    usual = float(left_out.mean()) if left_out is not None and len(left_out) else ideal
    return float(np.clip(found, min(ideal, usual), max(ideal, usual)))


def _between_rows(matrix: Array) -> float:
    rows = len(matrix)
    return max(float(matrix.sum() - matrix.trace()) / max(rows * (rows - 1), 1), 0.0)


def coverage_differs(
    ranks: Array, left_out: Array | None, trained: int, shared: Callable[[], Array]
) -> bool:
    """The rows inside their interval are beta-binomial, since their misses are correlated."""
    from scipy.stats import betabinom

    rows, held = len(ranks), int(inside(ranks).sum())
    usual = None if left_out is None else inside(left_out)
    chance = float(np.clip(_expected(held / rows, LEVEL, usual), 0.01, 0.99))

    def differs(correlation: float) -> bool:
        size = 1 / min(1 / (trained + 1) + correlation, 0.9) - 1
        each = betabinom.pmf(np.arange(rows + 1), rows, chance * size, (1 - chance) * size)
        return bool(each[: held + 1].sum() < TOO_NARROW or each[held:].sum() < TOO_WIDE)

    # Gaussian errors with a correlation of ρ miss together with one of at most ρ².
    return differs(0) and differs(_between_rows(shared() ** 2))


def bias(ranks: Array, left_out: Array | None, trained: int, shared: Callable[[], Array]) -> int:
    """1 if the targets lie above their predictions beyond chance, −1 if below, and else 0."""
    mean = float(ranks.mean())
    gap = (mean - _expected(mean, 0.5, left_out)) * np.sqrt(12) / -ndtri(BIASED / 2)

    def differs(correlation: float) -> bool:
        return bool(gap**2 > 1 / len(ranks) + max(1 / (trained + 1), correlation))

    return int(np.sign(gap)) if differs(0) and differs(_between_rows(shared())) else 0


def too_often_wrong(right: Array, stated: Array, trained: int) -> bool:
    """Whether the likeliest class is `right` less often than its `stated` chances allow."""
    spread = max(float(np.mean(stated * (1 - stated))), float(right.var()), 0.01)
    error = np.sqrt(spread * (1 / len(right) + 2 / (trained + 1)))
    return bool(stated.mean() - right.mean() - 0.5 / len(right) > -ndtri(BIASED) * error)


# The features of a batch, against what a model keeps of its training rows. `trained` and `rows`
# count the independent rows that each side is worth.

# The chance of a false alarm over all the features. A move must also be large enough to matter:
# a share of a standard deviation, or of the same in the arcsine of a proportion (Cohen's h).
MOVED, LEAST_MOVE = 0.04, 0.1


def threshold(tests: int, trained: float) -> float:
    """The standard errors that a move must pass, in each of so many two-sided tests."""
    return float(-stdtrit(max(trained - 1, 1), MOVED / (2 * tests)))


def mean_moved(values: Array, mean: float, sd: float, trained: float, rows: float) -> float:
    """In standard errors. A few training rows often miss a long tail, which the batch shows."""
    gap, spread = float(values.mean() - mean), max(sd, float(values.std()))
    if not abs(gap) > LEAST_MOVE * spread:
        return 0.0
    return gap / (spread * math.sqrt(1 / trained + 1 / rows))


def shares_moved(found: Array, known: Array, trained: float, rows: float) -> Array:
    """In standard errors, by the arcsine transform, with half a row's allowance on each side."""
    side = np.sign(found - known)
    nearer = np.clip([found - side / (2 * rows), known + side / (2 * trained)], 0, 1)
    gap = side * -np.diff(2 * np.arcsin(np.sqrt(nearer)), axis=0)[0]
    return np.asarray(side * gap * (gap > LEAST_MOVE) / math.sqrt(1 / trained + 1 / rows))


def within_groups(values: Array, groups: Array) -> float:
    """The correlation between rows of one group (Kish's ANOVA estimate); 1 if it cannot be told."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(values) / 1.5 or not (total := values.var(ddof=1)) > 0:
        return 1.0
    means = np.bincount(codes, values) / sizes
    within = np.sum((values - means[codes]) ** 2) / (len(values) - len(sizes))
    return float(np.clip(1 - within / total, 0, 1))


def worth_in_time(values: Array) -> float:
    """The share of its length that a series is worth, by its autocorrelation at one step."""
    centred = values - values.mean()
    if not (total := centred @ centred) > 0:
        return 0.0
    # The estimate is too low by about (1 + 3ρ)/n (Kendall 1954).
    correlation = float(np.clip(centred[1:] @ centred[:-1] / total + 4 / len(values), 0, 1))
    return (1 - correlation) / (1 + correlation)
