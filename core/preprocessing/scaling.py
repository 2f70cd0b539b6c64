"""Standardising a column."""

import numpy as np

from core.values import Array


def is_constant(values: Array) -> bool:
    """Whether the values differ by no more than rounding, as 0.3 and 0.1 + 0.2 do."""
    low, high = float(values.min()), float(values.max())
    return high - low <= 2 * float(np.finfo(np.float64).eps) * max(abs(low), abs(high))


def centre_and_scale(values: Array) -> tuple[float, float]:
    """The mean and standard deviation, without overflow and unharmed by a large offset."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 0.0, 1.0
    origin = float(values[0])
    if is_constant(values):
        return origin, abs(origin) or 1.0
    offsets = values - origin
    unit = float(np.abs(offsets).max())
    offsets /= unit
    return origin + unit * float(offsets.mean()), unit * float(offsets.std()) or unit


def log_knee(values: Array) -> float:
    """The `knee` for `soft_log`, or 0 unless the values span orders of magnitude and are skewed."""
    values = values[~np.isnan(values)]
    positive = values[values > 0]
    if len(np.unique(positive)) < 5 or values.min() < 0 or positive.max() < 10 * positive.min():
        return 0.0
    knee = positive.min() / 4 if values.min() > 0 else np.quantile(positive, 0.1)
    before, after = _skewness(values / values.max()), _skewness(soft_log(values, knee))
    return float(knee) if before > max(1, abs(after)) else 0.0


def soft_log(values: Array, knee: float) -> Array:
    """ln(values) well above the `knee`, and a straight line through 0 below it."""
    with np.errstate(over="ignore"):
        return np.asarray(np.arcsinh(values / knee) + np.log(knee / 2))


def _skewness(values: Array) -> float:
    return float(np.mean(((values - values.mean()) / values.std()) ** 3))
