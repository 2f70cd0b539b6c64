"""The settings that a search may try, from a request's `bounds` and the models' features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.encoding.features import DAY, UNSEEN, Feature
from app.errors import refuse
from app.modelling.asking import read_cells, token
from app.modelling.stored import StoredModel
from app.schemas.bounds import Bound
from app.tables.table import Column, Expected, Table
from app.tables.text import Cell, label, match_names, quote, quoted
from core.analysis.axes import Axis
from core.preprocessing.imputation import COMPLETIONS
from core.values import ASK, Array, Note, Remedy

# Past this, the width of a range or its square overflows.
LARGEST = 1e150
# With more steps than this, a range is as good as continuous, and their count loses digits.
_MOST_STEPS = 1e12


@dataclass(frozen=True, eq=False)
class Setting:
    """One column of the rows that are tried. For choices, `column` holds a row for each.

    `known` is the range that every model which reads a number or a date was trained on.
    """

    column: Column
    axis: Axis
    known: tuple[float, float] | None = None

    @property
    def name(self) -> str:
        return self.column.name

    def at(self, places: Array) -> Column:
        if self.axis.ordered:
            return replace(self.column, values=self.axis.values(places))
        return replace(self.column, values=self.column.values[self.axis.indices(places)])


@dataclass(frozen=True, eq=False)
class Space:
    settings: tuple[Setting, ...]
    notes: tuple[Note, ...]

    @property
    def axes(self) -> list[Axis]:
        return [setting.axis for setting in self.settings]

    @property
    def completions(self) -> int:
        """How many rows a model is asked for at each point."""
        unknown = any(np.isnan(setting.column.values).any() for setting in self.settings)
        return COMPLETIONS if unknown else 1

    def table(self, points: Array) -> Table:
        """From (rows, settings) places along the axes."""
        return Table(tuple(s.at(points[:, k]) for k, s in enumerate(self.settings)), len(points))

    def rows(self, points: Array) -> list[dict[str, Cell]]:
        return self.table(points).preview(len(points))


def space(models: Sequence[StoredModel], bounds: Mapping[str, Bound]) -> Space:
    """Every feature of any model, and any group or known error that `bounds` names."""
    readers: dict[str, list[Feature]] = {}
    optional: dict[str, Expected] = {}
    for encoder in (part.encoder for model in models for part in model.parts):
        names = list(readers)
        for feature, index in zip(
            encoder.features, match_names(encoder.feature_names, names), strict=True
        ):
            readers.setdefault(feature.name if index is None else names[index], []).append(feature)
        own = encoder.group and encoder.group.name, encoder.outcome.known_error
        optional |= {column.name: column for column in encoder.expected if column.name in own}
    if not readers:
        refuse("/bounds", "The model has no features, so there is nothing to set.")

    names = list(readers | optional)
    given: dict[str, tuple[Bound, str]] = {}
    for (key, bound), index in zip(bounds.items(), match_names(list(bounds), names), strict=True):
        pointer = f"/bounds/{token(key)}"
        if index is None:
            refuse(
                pointer,
                f"{quote(key)} is no feature. There are {quoted(names, 30)}.",
                code="unknown_feature",
                features=names,
            )
        if names[index] in given:
            refuse(pointer, f"The bounds name {quote(names[index])} twice. Give it once.")
        given[names[index]] = bound, pointer

    notes: list[Note] = []
    settings = [
        _setting(name, features, *given.get(name, (Bound(), f"/bounds/{token(name)}")), notes)
        for name, features in readers.items()
    ]
    for name, (bound, pointer) in given.items():
        if name not in readers:
            if not bound.choices:
                refuse(
                    pointer,
                    f"{quote(name)} has no range.",
                    *_give(name, "to try some", "value", "levels"),
                )
            settings.append(_choices(optional[name], bound.choices, pointer))
    return Space(tuple(settings), tuple(notes))


def _setting(
    name: str, features: list[Feature], bound: Bound, pointer: str, notes: list[Note]
) -> Setting:
    categories = [feature for feature in features if feature.kind == "category"]
    first = (categories or features)[0]
    expected = Expected(name, first.read_as or first.kind, first.style, True)
    if len({feature.kind for feature in features} - {"category"}) > 1:
        refuse(pointer, f"{quote(name)} is a date to one model and a number to another. Refit one.")
    if categories:
        if bound.is_range:
            refuse(
                pointer,
                f"{quote(name)} is a category, and has no range.",
                *_give(name, "to try some", "value", "levels"),
            )
        return _levels(expected, categories, bound.choices, pointer)

    ranges = [(f.lower, f.upper) for f in features if f.lower is not None and f.upper is not None]
    known = (max(r[0] for r in ranges), min(r[1] for r in ranges)) if ranges else None
    if bound.choices:
        return replace(_choices(expected, bound.choices, pointer), known=known)
    if not bound.is_range and known == (0, 1) and first.typical in (0, 1):
        statement = f"{quote(name)} looks like a switch, so only 0 and 1 were tried."
        field, value = (
            ("bounds", ASK) if "." in name else (f"bounds.{name}", {"lower": 0, "upper": 1})
        )
        remedy = Remedy("question", field, value, "to try the values between")
        notes.append(Note("taken_as_switch", statement, {"column": name}, (remedy,)))
        return _choices(expected, [0, 1], pointer)
    axis = _range(expected, bound, known, pointer)
    if first.kind == "number" and first.lower is not None and first.upper is not None:
        axis = axis.like(first.lower, first.typical, first.upper)
    return Setting(Column(name, first.kind, np.empty(0), style=first.style), axis, known)


def _give(name: str, purpose: str, *fields: str) -> list[Remedy]:
    """A name with a dot in it cannot be part of a dotted field."""
    dotted = ["bounds"] if "." in name else [f"bounds.{name}.{field}" for field in fields]
    return [Remedy("question", field, ASK, purpose) for field in dotted]


def _read(expected: Expected, cells: Sequence[Cell], pointer: str) -> Column:
    rows = [{expected.name: cell} for cell in cells]
    (column,) = read_cells(rows, (expected,), lambda row, name: pointer).columns
    for cell, value in zip(cells, column.values, strict=True):
        if cell is not None and not abs(value) <= LARGEST:
            refuse(pointer, f"{quote(label(cell))} is no value that {quote(column.name)} can take.")
    return column


def _choices(expected: Expected, cells: Sequence[Cell], pointer: str) -> Setting:
    column = _read(expected, cells, pointer)
    column = column.take(np.sort(np.unique(column.values, return_index=True)[1]))
    return Setting(column, Axis.choices(len(column.values)))


def _levels(
    expected: Expected, features: list[Feature], asked: Sequence[Cell] | None, pointer: str
) -> Setting:
    """By default, the levels that every model knows."""
    levels = features[0].describe()["levels"]
    assert isinstance(levels, list)
    column = _choices(expected, asked or levels, pointer).column
    unseen = np.any([feature.read(column) == UNSEEN for feature in features], axis=0)
    if unseen.all() or (asked and unseen.any()):
        refuse(
            pointer,
            f"Not every model has seen {quoted(map(label, column.take(unseen).cells()))} in "
            f"{quote(column.name)}. Choose levels that all have; one has {quoted(levels, 30)}.",
        )
    return Setting(column.take(~unseen), Axis.choices(int((~unseen).sum())))


def _range(
    expected: Expected, bound: Bound, known: tuple[float, float] | None, pointer: str
) -> Axis:
    name, ends = quote(expected.name), []
    for side, (field, cell) in enumerate({"lower": bound.lower, "upper": bound.upper}.items()):
        if cell is not None:
            ends.append(float(_read(expected, [cell], f"{pointer}/{field}").values[0]))
        elif known is None:
            refuse(
                pointer,
                f"{name} has no training rows.",
                *_give(expected.name, "to give it a range", field),
            )
        else:
            ends.append(known[side])
    (lower, upper), step = ends, bound.step or 0.0
    if expected.kind == "date":
        step = step * DAY or (1.0 if lower % DAY or upper % DAY else DAY)
    if step and not (upper - lower) / _MOST_STEPS <= step >= 1 / LARGEST:
        refuse(
            f"{pointer}/step",
            f"The step of {name} is too fine.",
            *_give(expected.name, "to make it coarser", "step"),
        )
    step = min(step, LARGEST)
    if bound.step and bound.lower is None and expected.kind == "number":
        lower = math.ceil(lower / step - 1e-9) * step
    if lower > upper:
        low, high = (label(c) for c in Column("", expected.kind, np.array([lower, upper])).cells())
        refuse(
            pointer,
            f"No value of {name} is at least {low} and at most {high}. Its bounds default to "
            "the range that all the models were trained on.",
            *_give(expected.name, "to give it a range", "lower", "upper"),
        )
    return Axis(lower, upper, step)
