"""What answers and scores ask of a predictive distribution."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from core.data import Observations
from core.values import Array

Weights = Sequence[float] | Array
ALL_ROWS = slice(None)


class Distribution(ABC):
    """The target's distribution in each of some rows."""

    # A union of several kinds is made by the most general.
    generality: ClassVar[int] = 0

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
    def take(self, rows: slice | Array) -> Self: ...

    @abstractmethod
    def log_likelihood(self, target: Observations) -> Array:
        """The log of each row's density or, for an interval, probability; NaN where it is
        missing."""

    def log_density(self, y: Array) -> Array:
        return self.log_likelihood(Observations(y))

    def ranks(self, target: Observations) -> Array:
        """(2, rows): the chance of a value below each row's, and of one that is not above it.

        NaN where the target's values have no order.
        """
        return np.full((2, len(target)), np.nan)

    @abstractmethod
    def figures(
        self, levels: Sequence[float], thresholds: Sequence[float] = ()
    ) -> dict[str, Array]:
        """A prediction's fields. `levels` are those of `lower`, `upper` and the `quantiles`."""

    @abstractmethod
    def row_scores(self, target: Observations) -> dict[str, Array]:
        """Each row's part in the scores of `core.validation.scores`."""

    @abstractmethod
    def acquisition(self, sign: int, label: int) -> Array:
        """Ranks rows to measure: by uncertainty where `sign` is 0, else by hope of a high
        sign·y."""

    def rescaled(self, centre: float, scale: float) -> Self:
        """The distribution of centre + scale·y. Only numbers have one."""
        return self

    def with_noise(self, sd: Array) -> Self:
        """With noise of this size added in each row. Only numbers have any."""
        return self

    def with_known_error(self, observed: Observations, rows: Array | slice = ALL_ROWS) -> Self:
        """With the known errors, if there are any, of the `rows` that this predicts."""
        return self if observed.known_sd is None else self.with_noise(observed.known_sd[rows])

    def widened(self, share: float) -> Self:
        """With this share of the hypotheses' variance added. Only numbers have one."""
        return self

    def reordered(self, order: Sequence[int]) -> Self:
        """With the classes, if there are any, in this order."""
        return self


def union(parts: Sequence[Distribution], weights: Weights) -> Distribution:
    return (
        parts[0]
        if len(parts) == 1
        else max(parts, key=lambda p: p.generality).union(parts, weights)
    )


def resample(shares: Array, count: int) -> Array:
    """Systematic resampling: `count` indices, each as often as its share calls for."""
    return np.searchsorted(np.cumsum(shares / shares.sum()), (np.arange(count) + 0.5) / count)


def rank_shares(rows: int) -> Array:
    """A fixed number in (0, 1) for each row, evenly spread however the rows are sorted."""
    return (np.arange(1, rows + 1) * 0.6180339887498949) % 1


def randomised(ranks: Array) -> Array:
    """A point in each row's range of ranks. If the model is right, these are uniform."""
    return np.asarray(ranks[0] + rank_shares(ranks.shape[1]) * (ranks[1] - ranks[0]))
