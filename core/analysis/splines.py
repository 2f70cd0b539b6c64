"""Natural cubic splines of single inputs, for finding curves that a model has missed."""

from typing import NamedTuple, Self

import numpy as np

from core.values import Array

KNOTS = (0.05, 0.275, 0.5, 0.725, 0.95)


class Spline(NamedTuple):
    """The curved terms of a spline in one input. They go on as straight lines past the knots."""

    input: int
    knots: Array

    @classmethod
    def at_quantiles(cls, x: Array, index: int) -> Self:
        return cls(index, np.unique(np.quantile(x[:, index], KNOTS, method="nearest")))

    @property
    def size(self) -> int:
        return max(len(self.knots) - 2, 0)

    def terms(self, x: Array) -> Array:
        """(size, rows), as in Hastie, Tibshirani & Friedman 2009, equations 5.4 and 5.5."""
        first, span = self.knots[0], np.ptp(self.knots)
        values, knots = (x[:, self.input] - first) / span, (self.knots[:-1, None] - first) / span
        cubes = np.maximum(values - knots, 0) ** 3 - np.maximum(values - 1, 0) ** 3
        each = cubes / (1 - knots)
        return np.asarray(each[:-1] - each[-1])
