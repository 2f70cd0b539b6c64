"""What values a number can take, and what each value says of the continuous one behind it.

A continuous y* is seen as it is, rounded to a whole number, or held at the end of a range.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.data import Observations
from core.preprocessing.scaling import is_constant
from core.values import Array

# Whole numbers whose median is larger than this, with no zero, are amounts rather than counts.
LARGEST_COUNT_MEDIAN = 100
# A step this large against the target's deviation is rounding that a fit could latch on to.
COARSE_STEP = 1 / 8
# One value in this share of the rows counts as rounded too, to this much of the deviation.
TIED_SHARE, TIED_STEP = 0.2, 1 / 4
# A positive target is held above this share of its least value.
POSITIVE_FLOOR = 1e-6
# So many whole values may be codes for classes. From 0, more than half as many are likelier counts.
MOST_CODES = 10


@dataclass(frozen=True)
class Outcome:
    """`kind` is real, positive, nonnegative, count or bounded. Values are rounded to any `step`."""

    kind: str = "real"
    lower: float = -math.inf
    upper: float = math.inf
    step: float = 0.0
    inferred: bool = False

    @classmethod
    def of(cls, kind: str, y: Array) -> Self:
        """Any kind but `bounded`, for these values."""
        floor = POSITIVE_FLOOR * float(y[y > 0].min()) if (y > 0).any() else 1e-300
        return cls(kind, {"real": -math.inf, "positive": floor}.get(kind, 0.0))

    @classmethod
    def infer(cls, target: Observations) -> Self:
        """A bound at an end of a range says that the target goes past that end."""
        y, (low, high) = target.y, target.range
        if len(y) == 0 or is_constant(y) or y.min() < 0 or (low[y == 0] < 0).any():
            return cls(inferred=True)
        whole = not (y % 1).any()
        for end in (100.0,) if whole else (1.0, 100.0):
            if np.isinf(high[y > 0.9 * end]).any():
                continue
            at_end, near = np.sum(y == end), np.sum(y > 0.9 * end)
            if y.max() <= end and (at_end >= max(2, 0.01 * len(y)) or near >= _crowd(end, len(y))):
                return cls("bounded", 0.0, end, inferred=True)
        counted = whole and (y.min() == 0 or np.median(y) <= LARGEST_COUNT_MEDIAN)
        kind = "count" if counted else "nonnegative" if y.min() == 0 else "positive"
        return replace(cls.of(kind, y), inferred=True)

    def with_rounding(self, target: Observations) -> Self:
        """With the step that the values inside the range were rounded to, if it is coarse."""
        y = target.y[target.exact & (self.lower < target.y) & (target.y < self.upper)]
        values, counts = np.unique(y, return_counts=True)
        if self.whole or len(values) < 2 or counts.max() < 5:
            return self
        step, sd = float(np.diff(values).min()), float(y.std())
        places = (values - values[0]) / step
        if step >= COARSE_STEP * sd and np.allclose(places, places.round(), rtol=0, atol=0.02):
            return replace(self, step=step)
        return replace(self, step=TIED_STEP * sd) if counts.max() >= TIED_SHARE * len(y) else self

    @property
    def whole(self) -> bool:
        return self.kind == "count"

    def outside(self, target: Observations) -> Array:
        """The rows that it rules out."""
        low, high = target.range
        least = np.nextafter(0, 1) if self.kind == "positive" else self.lower
        fraction = self.whole & (np.ceil(low) > np.floor(high))
        return np.asarray((high < least) | (low > self.upper) | fraction)

    def seen(self, continuous: Array) -> Array:
        """The target for a value of y*. Rounding to a `step` is no part of a prediction."""
        return np.asarray(
            (np.floor(continuous + 0.5) if self.whole else continuous).clip(self.lower, self.upper)
        )

    def edge(self, y: Array) -> Array:
        """The y* such that the target is at most y exactly when y* is at most that."""
        edge = np.floor(y) + 0.5 if self.whole else y
        return np.where(y < self.lower, -np.inf, np.where(y >= self.upper, np.inf, edge))

    def intervals(self, target: Observations) -> tuple[Array, Array]:
        """Where y* lies in each row; the ends are equal for a point.

        A value that is ruled out counts as the nearest that is possible.
        """
        low, high = (ends.clip(self.lower, self.upper) for ends in target.range)
        half = self.step / 2 * target.exact
        if self.whole:
            low = np.where(target.exact, low.round(), np.ceil(low))
            high, half = np.maximum(low, np.floor(high)), half + 0.5
        below = np.where(low <= self.lower, -np.inf, np.maximum(low - half, self.lower))
        return below, np.where(high >= self.upper, np.inf, np.minimum(high + half, self.upper))

    def rounded(self, target: Observations) -> Array:
        """The rows that are intervals only for their rounding. They are scored by a density."""
        inside = (self.lower < target.y) & (target.y < self.upper)
        return np.asarray(bool(self.step) & target.exact & inside)

    def averages(self, edges: Array, origin: Array) -> tuple[Array, Array]:
        """The means of the target less `origin`, and of its square, for y* even between edges.

        The edges run along the first axis.
        """
        lower = self.lower + 0.5 * self.whole
        held = np.minimum(np.maximum(edges, lower), self.upper)
        first, second = (_whole_averages if self.whole else _even_averages)(held, origin)
        if not (held != edges).any():
            return first, second
        width = np.maximum(np.diff(edges, axis=0), 1e-300)
        shares = [(self.lower, np.minimum(np.maximum(lower - edges[:-1], 0), width) / width)]
        if self.upper < math.inf:
            over = np.minimum(np.maximum(edges[1:] - self.upper, 0), width)
            shares.append((self.upper, over / width))
        inside = 1 - sum(share for _, share in shares)
        first, second = inside * first, inside * second
        for end, share in shares[self.lower == -math.inf :]:
            first += (part := share * (end - origin))
            second += part * (end - origin)
        return first, second


def few_codes(y: Array) -> int:
    """How many values a target takes, if they could be codes for classes, and else 0."""
    codes = np.unique(y)
    most = min(MOST_CODES // 2 if 0 in codes[:1] else MOST_CODES, len(y) / 3)
    return len(codes) if 2 <= len(codes) <= most and not (codes % 1).any() else 0


def _crowd(end: float, rows: int) -> float:
    """So many values in the top tenth of the range show that it ends there.

    Many measurements happen to stop short of 100, but few of 1.
    """
    return 1 if end == 1 else max(5, 0.15 * rows)


def _even_averages(edges: Array, origin: Array) -> tuple[Array, Array]:
    edges = edges - origin
    total = edges[:-1] + edges[1:]
    return total / 2, (total * total - edges[:-1] * edges[1:]) / 3


def _whole_averages(edges: Array, origin: Array) -> tuple[Array, Array]:
    """As `_even_averages`, for y* rounded: a part of the first count, of the last, and all
    between."""
    (a, b), counts = (edges[:-1], edges[1:]), np.floor(edges + 0.5)
    first, last = counts[:-1], counts[1:]
    width, between = np.maximum(b - a, 1e-300), np.maximum(last - first - 1, 0)
    at_last, inside = (last > first) * (b - last + 0.5) / width, between / width
    at_first, first, last = 1 - at_last - inside, first - origin, last - origin
    middle = (first + last) / 2
    squares = at_first * first**2 + at_last * last**2 + inside * (middle**2 + (between**2 - 1) / 12)
    return at_first * first + at_last * last + inside * middle, squares
