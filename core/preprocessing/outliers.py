"""A few values far from all the others, such as typing errors, would set a column's whole scale."""

import numpy as np

from core.values import Array

MOST_FAR = 0.1
# A far value lies so many times farther from the median than any other, and than nine in ten do.
GAP, DISTANCE = 3.0, 8.0


def far_values(values: Array) -> Array:
    """Which values lie beyond a wide gap. A long tail has no such gap; NaN is never far."""
    known = values[~np.isnan(values)]
    most = int(MOST_FAR * len(known))
    if not most:
        return np.zeros(len(values), dtype=bool)
    middle = np.median(known)
    outer = np.sort(np.abs(known - middle))[-most - 1 :]
    (gaps,) = (outer[1:] > np.maximum(GAP * outer[:-1], DISTANCE * outer[0])).nonzero()
    # Where nearly all values are one, the others are the column's information.
    edge = outer[gaps[0]] if len(gaps) and outer[0] else np.inf
    return np.asarray(np.abs(values - middle) > edge)


def winsorised(values: Array) -> Array:
    """The values, with the far ones moved to the ends of the others. The same array if none is."""
    far = far_values(values)
    if not far.any():
        return values
    return np.asarray(values.clip(np.nanmin(values[~far]), np.nanmax(values[~far])))


def winsorised_columns(x: Array) -> Array:
    """`winsorised`, for each column of a (rows, inputs) matrix."""
    result = x.copy(order="K")
    for column in result.T:
        column[:] = winsorised(column)
    return result
