"""Whether residuals lean to one side, so that a robust fit would miss their mean."""

import math

import numpy as np

from core.values import Array

# The skew is that of the middle three fifths, which a tenth of outliers on one side hardly moves.
TAIL = 0.2
# It has to pass this size, and so many of its standard errors, which are √(VARIANCE/rows).
LEAST_SKEW, ERRORS, VARIANCE = 0.12, 2.5, 1.5


def skewed(residuals: Array) -> bool:
    """By the quantile skewness (upper + lower − 2·median)/(upper − lower)."""
    if not len(residuals):
        return False
    lower, middle, upper = np.quantile(residuals, [TAIL, 0.5, 1 - TAIL])
    least = max(LEAST_SKEW, ERRORS * math.sqrt(VARIANCE / len(residuals)))
    return bool(abs(upper + lower - 2 * middle) > least * (upper - lower))
