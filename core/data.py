"""The training rows: inputs, what was observed of the target, and the units of both."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.values import Array


@dataclass(frozen=True, eq=False)
class Observations:
    """`y` has a number or a class index for each row.

    A row whose `lower` and `upper` differ is known only to lie between them, and its `y` is a
    typical value or the bound. Both are None if no row is. `known_sd` is each row's own error.
    `fit_variance` is the variance of a fit's own mean at each row. Noise models add it to the
    squared residual, so that a row which the fit passes through does not count as noiseless.
    """

    y: Array
    lower: Array | None = None
    upper: Array | None = None
    known_sd: Array | None = None
    fit_variance: Array | None = None

    @property
    def range(self) -> tuple[Array, Array]:
        return (
            (self.y, self.y)
            if self.lower is None or self.upper is None
            else (self.lower, self.upper)
        )

    @cached_property
    def exact(self) -> Array:
        """Which rows are points."""
        lower, upper = self.range
        return np.asarray(~(lower < upper))

    @cached_property
    def intervals(self) -> "tuple[Array | slice, Observations]":
        """The rows that are no points, and their observations."""
        rows = np.flatnonzero(~self.exact) if self.exact.any() else slice(None)
        return rows, self.take(rows)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: slice | Array) -> Self:
        others = self.lower, self.upper, self.known_sd, self.fit_variance
        return type(self)(self.y[rows], *(None if v is None else v[rows] for v in others))


@dataclass(frozen=True, eq=False)
class Data:
    """`x` is (rows, inputs) and finite. `target` is in the user's units; `classes` is 0 for
    numbers.

    A feature may span several inputs: `input_features[i]` indexes `feature_names`.
    `numeric[i]` says whether a polynomial takes powers of input i.
    If there are `groups`, x has a last column more: the row's group from 0, or −1 for a new one.
    `time` is the input that orders the rows, if any. `periods` are the calendar's, in its units.
    """

    x: Array
    target: Observations
    classes: int
    feature_names: tuple[str, ...]
    input_features: tuple[int, ...]
    numeric: tuple[bool, ...]
    groups: int = 0
    time: int | None = None
    periods: tuple[float, ...] = ()

    def take(self, rows: slice | Array) -> Self:
        return replace(self, x=self.x[rows], target=self.target.take(rows))


@dataclass(frozen=True)
class Units:
    """The names of the inputs and classes. Input i is (raw − centres[i]) / scales[i]."""

    input_names: tuple[str, ...]
    centres: Array
    scales: Array
    classes: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    group: str = ""
