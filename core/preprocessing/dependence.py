"""How far rows depend on one another."""

import numpy as np

from core.values import Array


def autocorrelation(values: Array) -> float:
    """The correlation of each value with the next."""
    centred = values - values.mean()
    return float(centred[1:] @ centred[:-1] / max(centred @ centred, 1e-300))


def share_between_groups(levels: Array, y: Array, numbers: Array | None = None) -> float:
    """The share of y's variance that the levels explain, less what chance would.

    Where the levels are `numbers`, a straight line in those is taken out first.
    """
    y = (y - y.mean()) / (np.ptp(y) or 1)
    if numbers is not None:
        x = numbers[levels] - numbers[levels].mean()
        y = y - x * (x @ y) / (x @ x)
    counts = np.bincount(levels)
    within = np.sum((y - (np.bincount(levels, y) / counts)[levels]) ** 2) / (len(y) - len(counts))
    return float(1 - within / y.var(ddof=1)) if y.var() > 0 else 0.0
