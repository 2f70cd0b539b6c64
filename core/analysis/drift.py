"""Tests of whether new rows agree with their predictions.

New rows share the error of the fit, so chance includes that: the test never gets sharper than the
training rows allow. A fault that those rows showed too, when left out, is no drift.

`ranks` are randomised P(Y ≤ y). `trained` counts the training rows, and `left_out` has their ranks.
`shared` gives the correlation between some rows' errors. It is costly, and can only clear the rows,
so it is asked only when they would fail without it.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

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
