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
