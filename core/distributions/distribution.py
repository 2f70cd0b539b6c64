"""What answers and scores ask of a predictive distribution."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from core.values import Array

Weights = Sequence[float] | Array


class Distribution(ABC):
    """The target's distribution in each of some rows."""

    @classmethod
    @abstractmethod
    def union(cls, parts: Sequence[Any], weights: Weights) -> "Distribution":
        """The mixture of distributions like this one, for the same rows."""

    @abstractmethod
    def fold(self, count: int) -> Self:
        """Mix each run of `count` rows, equally, into one row."""

    @abstractmethod
    def finite(self) -> Array:
        """Which rows have not overflowed."""

    @abstractmethod
    def log_density(self, y: Array) -> Array:
        """ln p(y) for each row; NaN where y is missing."""

    def ranks(self, y: Array) -> Array:
        """P(Y ≤ y) for each row; NaN where the target's values have no order."""
        return np.full(len(y), np.nan)

    @abstractmethod
    def figures(self, levels: Sequence[float]) -> dict[str, Array]:
        """A prediction's fields. `levels` are those of `lower`, `upper` and the `quantiles`."""

    @abstractmethod
    def row_scores(self, y: Array) -> dict[str, Array]:
        """Each row's part in the scores of `core.validation.scores`."""

    @abstractmethod
    def acquisition(self, sign: int, label: int) -> Array:
        """Ranks rows to measure: by uncertainty where `sign` is 0, else by hope of a high
        sign·y."""

    def rescaled(self, centre: float, scale: float) -> Self:
        """The distribution of centre + scale·y. Only numbers have one."""
        return self

    def widened(self, share: float) -> Self:
        """With this share of the hypotheses' variance added. Only numbers have one."""
        return self

    def reordered(self, order: Sequence[int]) -> Self:
        """With the classes, if there are any, in this order."""
        return self


def union(parts: Sequence[Distribution], weights: Weights) -> Distribution:
    return parts[0] if len(parts) == 1 else parts[0].union(parts, weights)


def resample(shares: Array, count: int) -> Array:
    """Systematic resampling: `count` indices, each as often as its share calls for."""
    return np.searchsorted(np.cumsum(shares / shares.sum()), (np.arange(count) + 0.5) / count)
