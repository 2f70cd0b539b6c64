"""The values that a search may give one feature, laid along [0, 1]."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.values import Array

# Values crowd the bottom of their range if their median lies within this share of it.
CROWDED = 1 / 7


@dataclass(frozen=True)
class Axis:
    """From `lower` to `upper`: any value, or every `step`. Choices that are not `ordered` count
    from 0.

    With a `shift`, equal distances along the axis are equal ratios of value + shift.
    """

    lower: float
    upper: float
    step: float = 0.0
    ordered: bool = True
    shift: float | None = None

    @classmethod
    def choices(cls, count: int) -> Self:
        return cls(0, count - 1, 1, ordered=False)

    def like(self, least: float, median: float, most: float) -> Self:
        """On a log scale if the training values, of which these are three, crowd towards 0.

        The shift puts their median in the middle, as far as a positive one can.
        """
        if self.step or not 0 <= least < median < least + CROWDED * (most - least):
            return self
        shift = max((median**2 - least * most) / (least + most - 2 * median), 0.0)
        return replace(self, shift=shift) if self.lower + shift > 0 else self

    @property
    def size(self) -> float:
        """How many values it has."""
        if self.step:
            return math.floor((self.upper - self.lower) / self.step + 1e-9) + 1
        return math.inf if self.upper > self.lower else 1

    def indices(self, places: Array) -> Array:
        """For an axis with a `step`: which of its values lie at these places."""
        return np.asarray(np.floor(places * self.size).clip(0, self.size - 1).astype(np.int64))

    def snapped(self, places: Array) -> Array:
        """One place for each value."""
        if self.size == math.inf:
            return places.clip(0, 1)
        return (self.indices(places) + 0.5) / self.size

    def values(self, places: Array) -> Array:
        """Without a `step`, the axis goes on beyond its ends."""
        if self.step:
            decimals = 9 - math.floor(math.log10(self.step))
            return (self.lower + self.step * self.indices(places)).round(min(max(decimals, 0), 99))
        if self.shift is None:
            values = self.lower + (self.upper - self.lower) * places
        else:
            start, end = self.lower + self.shift, self.upper + self.shift
            values = start * (end / start) ** places - self.shift
        return np.where(places == 0, self.lower, np.where(places == 1, self.upper, values))

    def place(self, value: float) -> float:
        """The inverse of `values`, without a `step`; −∞ for a value that a log does not reach."""
        if self.shift is None:
            return (value - self.lower) / (self.upper - self.lower)
        start, end, value = (each + self.shift for each in (self.lower, self.upper, value))
        return math.log(value / start) / math.log(end / start) if value > 0 else -math.inf
