"""The space of a model's inputs: scaling, unknown values, and where the training rows end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from app.encoding.features import DAY, Feature, Input, scaling
from app.encoding.request import EncodingRequest
from core.preprocessing.imputation import COMPLETIONS, InputGaussian, normal_points
from core.preprocessing.outliers import far_values
from core.values import Array

_CHUNK_VALUES = 2**19
_SAMPLE_VALUES = 2**21
# Far beyond any data, yet a power or a square of it is still finite.
_FARTHEST = 1e15
# How much of an unknown category's chances comes from the levels' shares alone.
_BASE_WEIGHT = 0.1


class Values(NamedTuple):
    """Each feature's numbers, dates or level codes: NaN where missing, negative for a new level.

    The columns are the table's own, so that a long table is never held a second time.
    """

    columns: list[Array]
    rows: int

    def take(self, rows: Array | slice) -> Array:
        """These rows as a matrix (rows, features)."""
        if not self.columns:
            return np.empty((self.rows, 0))[rows]
        return np.array([column[rows] for column in self.columns]).T


class _Layout(NamedTuple):
    """Index arrays that let all number features be encoded in one step."""

    spans: list[slice]
    numbers: Array
    number_inputs: Array
    others: list[int]
    plain: Array
    centre: Array
    scale: Array
    lowest: Array
    highest: Array


@dataclass(frozen=True, eq=False)
class Inputs:
    """The features' own inputs come first, then a 0 or 1 for each feature in `often_missing`.

    `joint` spans the features' own inputs and `cloud` the plain ones. A row extrapolates if it is
    farther than `reach` from the cloud, or beyond a feature's range by `margin` of that range.
    """

    features: tuple[Feature, ...]
    inputs: tuple[Input, ...]
    often_missing: tuple[int, ...]
    standardized: bool
    joint: InputGaussian
    margin: float
    cloud: InputGaussian | None = None
    reach: float = 0.0

    @classmethod
    def fit(cls, features: Sequence[Feature], values: Values, request: EncodingRequest) -> Self:
        inputs = []
        for index, feature in enumerate(features):
            own = [Input(name, index, False) for name in feature.input_names()]
            if feature.kind != "category":
                raw = feature.expand(values.columns[index])[:, 0]
                typical = raw[~far_values(raw)] if request.robust_scaling else raw
                own[0] = Input(own[0].name, index, True, *scaling(typical, request))
            inputs += own
        flagged = _often_missing(values)
        flags = [Input(f"{features[index].name}:missing", index, False) for index in flagged]
        count, plain = values.rows, sum(each.plain for each in inputs)
        # A new row falls outside some range about 2 × plain / count of the time.
        margin = float(np.clip(1.5 * plain / max(count, 1), 0.02, 0.25))
        blank = InputGaussian.fit(np.empty((0, 0)), 1.0)
        space = cls(tuple(features), (*inputs, *flags), flagged, request.standardize, blank, margin)
        sample = space._own_inputs(values.take(sample_rows(count, len(inputs))))
        space = replace(space, joint=InputGaussian.fit(sample, 1 + len(inputs) / 4))
        if plain < 2 or len(sample) < 2 * plain + 5:
            return space
        numbers = sample[:, space._layout.plain]
        cloud = InputGaussian.fit(numbers, 1.0)
        return replace(space, cloud=cloud, reach=cloud.reach(numbers))

    @cached_property
    def _layout(self) -> _Layout:
        ends = np.cumsum([0, *(len(feature.input_names()) for feature in self.features)])
        spans = [slice(int(ends[i]), int(ends[i + 1])) for i in range(len(self.features))]
        as_they_are = np.array([f.kind == "number" and not f.knee for f in self.features], bool)
        numbers = np.flatnonzero(as_they_are)
        own = self.inputs[: ends[-1]]
        return _Layout(
            spans,
            numbers,
            ends[numbers],
            np.flatnonzero(~as_they_are).tolist(),
            np.flatnonzero([each.plain for each in own]),
            np.array([each.centre for each in own]),
            np.array([each.scale for each in own]),
            *np.array([self._bounds(feature) for feature in self.features]).reshape(-1, 2).T,
        )

    def _bounds(self, feature: Feature) -> tuple[float, float]:
        if feature.kind == "category":
            return 0.0, np.inf
        if feature.lower is None or feature.upper is None:
            return -np.inf, np.inf
        slack = self.margin * (feature.upper - feature.lower)
        return feature.lower - slack, feature.upper + slack

    @cached_property
    def _limits(self) -> Array:
        """The least and greatest (2, own inputs) that a filled-in input may be."""
        layout = self._layout
        limits = np.array([[-1.0], [1.0]]).repeat(len(layout.centre), axis=1)
        for feature, span in zip(self.features, layout.spans, strict=True):
            if feature.kind == "category":
                limits[0, span] = 0.0
            elif feature.lower is None:
                limits[:, span.start] = -np.inf, np.inf
            else:
                limits[:, span.start] = feature.expand(np.array([feature.lower, feature.upper]))[
                    :, 0
                ]
        return np.asarray((limits - layout.centre) / layout.scale)

    def _own_inputs(self, values: Array) -> Array:
        layout = self._layout
        x = np.empty((len(values), len(layout.centre)))
        x[:, layout.number_inputs] = values[:, layout.numbers]
        for index in layout.others:
            x[:, layout.spans[index]] = self.features[index].expand(values[:, index])
        if self.standardized:
            with np.errstate(over="ignore"):
                x -= layout.centre
                x /= layout.scale
            x.clip(-_FARTHEST, _FARTHEST, out=x)
        return x

    def encode(self, values: Values) -> tuple[Array, Array, Array]:
        """x, with conditional means for what is unknown; the incomplete and extrapolating rows."""
        x = np.empty((values.rows, len(self.inputs)))
        incomplete, outside = np.empty((2, values.rows), dtype=bool)
        step = _CHUNK_VALUES // max(len(self.inputs), 1) + 1
        for start in range(0, values.rows, step):
            rows = slice(start, start + step)
            part = values.take(rows)
            own = self._own_inputs(part)
            outside[rows] = self._extrapolating(part, own)
            incomplete[rows] = lacking = np.isnan(own).any(axis=1)
            if lacking.any():
                own[lacking] = self._filled(own[lacking], part[lacking])
            x[rows, : own.shape[1]] = own
            if self.often_missing:
                x[rows, own.shape[1] :] = np.isnan(part[:, self.often_missing])
        return x, incomplete, outside

    def _filled(self, own: Array, values: Array) -> Array:
        filled = np.where(np.isnan(own), self.joint.fill(own).clip(*self._limits), own)
        for index in self._layout.others:
            feature, span = self.features[index], self._layout.spans[index]
            if feature.kind == "category" and (rows := ~(values[:, index] >= 0)).any():
                chances = _chances(feature, filled[rows, span])
                chances = (1 - _BASE_WEIGHT) * chances + _BASE_WEIGHT * np.array(feature.shares)
                # The other features say nothing of how a new level behaves.
                chances[values[rows, index] < 0] = feature.shares
                filled[rows, span] = chances[:, feature.first_level :]
        return filled

    def _extrapolating(self, values: Array, own: Array) -> Array:
        layout = self._layout
        outside = np.asarray(((values < layout.lowest) | (values > layout.highest)).any(axis=1))
        if self.cloud is not None:
            outside |= self.cloud.distance(own[:, layout.plain]) > self.reach
        return outside

    def out_of_range(self, values: Values) -> Iterator[tuple[Feature, Array]]:
        """Each feature that makes some rows extrapolate by itself, with a mask of those rows."""
        ends = self._layout.lowest, self._layout.highest
        for feature, cells, low, high in zip(self.features, values.columns, *ends, strict=True):
            if (rows := (cells < low) | (cells > high)).any():
                yield feature, rows

    def completions(self, values: Array, x: Array) -> Array:
        """Spread each row's unknown inputs over their conditional distribution."""
        layout = self._layout
        completed = np.repeat(x[:, None, :], COMPLETIONS, axis=1)
        holes = np.isnan(self._own_inputs(values))
        patterns: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(holes.any(axis=1)).tolist():
            patterns.setdefault(holes[row].tobytes(), []).append(row)
        for rows in patterns.values():
            unknown = np.flatnonzero(holes[rows[0]])
            # Numbers take the first columns of the points, which are the most evenly spread.
            unknown = unknown[np.argsort(~np.isin(unknown, layout.plain), kind="stable")]
            normals = normal_points(len(layout.centre))[:, : len(unknown)]
            block = completed[rows]
            shifted = block[:, :, unknown] + self.joint.spread(unknown, normals)
            block[:, :, unknown] = shifted.clip(*self._limits[:, unknown])
            for index in layout.others:
                span = layout.spans[index]
                if span.stop > span.start and holes[rows[0], span.start]:
                    ranks = normals[:, np.argmax(unknown == span.start)].argsort().argsort()
                    self._redraw(index, block, x[rows], (ranks + 0.5) / COMPLETIONS)
            completed[rows] = block
        return completed

    def _redraw(self, index: int, block: Array, x: Array, uniforms: Array) -> None:
        """Make a category's inputs those of real levels, and a date's cycles those of its trend."""
        feature, span = self.features[index], self._layout.spans[index]
        if feature.kind == "date":
            trend = self.inputs[span.start]
            seconds = (block[:, :, span.start] * trend.scale + trend.centre) * DAY
            block[:, :, span.start + 1 : span.stop] = feature.expand(seconds)[:, :, 1:]
        elif feature.kind == "category":
            edges = _chances(feature, x[:, span]).cumsum(axis=1)[:, None, :-1]
            block[:, :, span] = feature.expand((uniforms[None, :, None] > edges).sum(axis=2))

    def to_json(self) -> dict[str, Any]:
        return {
            "features": [feature.to_json() for feature in self.features],
            "inputs": [each._asdict() for each in self.inputs],
            "often_missing": list(self.often_missing),
            "standardized": self.standardized,
            "joint": self.joint.to_json(),
            "margin": self.margin,
            "cloud": self.cloud and self.cloud.to_json(),
            "reach": self.reach,
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(
            tuple(map(Feature.from_json, fields["features"])),
            tuple(Input(**each) for each in fields["inputs"]),
            tuple(fields["often_missing"]),
            fields["standardized"],
            InputGaussian.from_json(fields["joint"]),
            fields["margin"],
            fields["cloud"] and InputGaussian.from_json(fields["cloud"]),
            fields["reach"],
        )


def sample_rows(count: int, width: int) -> Array:
    """All rows of a small table, or a fixed random choice from a large one."""
    most = max(_SAMPLE_VALUES // max(width, 1), 2000)
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _often_missing(values: Values) -> tuple[int, ...]:
    """The features whose absence is common enough to learn from; one of any that go together."""
    patterns: dict[bytes, int] = {}
    for index, missing in enumerate(map(np.isnan, values.columns)):
        if missing.sum() >= max(3, 0.01 * values.rows):
            patterns.setdefault(np.packbits(missing).tobytes(), index)
    return tuple(patterns.values())


def _chances(feature: Feature, inputs: Array) -> Array:
    """The probability of every level, the dropped one included, from a category's inputs."""
    if feature.first_level:
        inputs = np.column_stack([np.maximum(1 - inputs.sum(axis=1), 0.0), inputs])
    inputs = inputs + 1e-12
    return np.asarray(inputs / inputs.sum(axis=1, keepdims=True))
