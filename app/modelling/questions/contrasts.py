"""The changes of features whose effects a request asks for."""

from typing import NamedTuple

import numpy as np

from app.encoding.features import Feature
from app.errors import InvalidError, refuse
from app.modelling.stored import StoredModel
from app.schemas.effects import EffectRequest
from app.tables.cells import Reading
from app.tables.columns.kinds import read_expected
from app.tables.options import ReadOptions
from app.tables.table import Column, Table, iso_date
from app.tables.text import Cell, match_names, plain, quote, quoted
from core.values import ASK, Remedy


class Contrast(NamedTuple):
    """A feature's value before and after, as a request would give them."""

    feature: str
    start: Cell
    end: Cell


def features_of(model: StoredModel) -> dict[str, Feature]:
    """By name, each as the weightiest part that has it reads it."""
    found: dict[str, Feature] = {}
    for part in model.parts:
        found |= {f.name: f for f in part.encoder.features if f.name not in found}
    return found


def named_feature(model: StoredModel, request: EffectRequest) -> Feature | None:
    features = features_of(model)
    if request.feature is None:
        if request.start is not None or request.to is not None:
            remedy = Remedy("question", "feature", ASK, "to name it")
            refuse("/feature", "A change from one value to another is of one feature.", remedy)
        return None
    (index,) = match_names([request.feature], list(features))
    if index is None:
        known = f"Its features are {quoted(features, 30)}." if features else "It has none."
        statement = f"{quote(request.feature)} is no feature of this model. {known}"
        refuse("/feature", statement, code="unknown_feature", features=list(features))
    return list(features.values())[index]


def code(feature: Feature, cell: Cell) -> float:
    """The value's number, seconds or level; NaN if it is missing and negative for a new level."""
    expected = feature.expected()
    reading = Reading(ReadOptions(), sure=True)
    column = read_expected(feature.name, [cell], reading, expected)
    return np.nan if reading.faults else float(feature.read(column)[0])


def contrasts(
    model: StoredModel, request: EffectRequest, training: Table, rows: Table | None
) -> list[Contrast]:
    if (feature := named_feature(model, request)) is None:
        return [c for f in features_of(model).values() for c in _filled(f, None, None, training)]
    start, end = _given(feature, request.start, "from"), _given(feature, request.to, "to")
    one_row = rows is not None and rows.row_count == 1 and rows.find(feature.name)
    if start is None and end is not None and one_row and (own := one_row.cells()[0]) is not None:
        start = _given(feature, own, "rows")
    return _filled(feature, start, end, training)


def _given(feature: Feature, cell: Cell, field: str) -> Cell:
    """The value as the answer spells it."""
    if cell is None:
        return None
    try:
        value = code(feature, cell)
    except (InvalidError, OverflowError):
        value = np.nan
    if feature.kind != "category":
        if not np.isfinite(value):
            refuse(f"/{field}", f"A value of {quote(feature.name)} must be a {feature.kind}.")
        return _spelled(feature, value)
    levels = _levels(feature)
    if not value >= 0:
        refuse(
            f"/{field}",
            f"{quote(str(cell))} is no level of {quote(feature.name)} that the model has seen. "
            f"Use one of {quoted(levels, 30)}.",
            code="unseen_category",
            column=feature.name,
        )
    return levels[int(value)] if value < len(levels) else cell


def _levels(feature: Feature) -> tuple[str, ...]:
    """Without the one that stands for all the rare ones."""
    return feature.levels[:-1] if feature.pooled or feature.catch_all else feature.levels


def _spelled(feature: Feature, value: float) -> Cell:
    return iso_date(value, feature.style.offset) if feature.kind == "date" else plain(value)


def _filled(feature: Feature, start: Cell, end: Cell, training: Table) -> list[Contrast]:
    if start is not None and end is not None:
        return [Contrast(feature.name, start, end)]
    if feature.kind == "category":
        levels = _levels(feature)
        if start is None:
            commonest = [
                levels[k]
                for k in np.argsort(-np.array(feature.shares[: len(levels)]), kind="stable")
            ]
            start = next((level for level in commonest or levels if level != end), end)
        ends = [level for level in levels if level != start] if end is None else [end]
        return [Contrast(feature.name, start, each) for each in ends]
    lower, upper = (_spelled(feature, v) for v in _quartiles(feature, training.find(feature.name)))
    return [
        Contrast(feature.name, lower if start is None else start, upper if end is None else end)
    ]


def _quartiles(feature: Feature, column: Column | None) -> tuple[float, float]:
    """Of two values, those. Where the quartiles are one value, that and the others' median."""
    values = np.empty(0) if column is None else column.values[~np.isnan(column.values)]
    if not len(values):
        refuse(
            "/feature",
            f"No training rows give the quartiles of {quote(feature.name)}.",
            Remedy("question", "feature", feature.name, "to ask about it alone"),
            Remedy("question", "from", ASK, "to give its first value"),
            Remedy("question", "to", ASK, "to give its second"),
            code="no_rows",
        )
    if len(np.unique(values)) <= 2:
        return float(values.min()), float(values.max())
    lower, upper = np.quantile(
        values, [0.25, 0.75], method="nearest" if feature.kind == "date" else "linear"
    )
    if lower == upper:
        other = np.quantile(values[values != lower], 0.5, method="nearest")
        lower, upper = sorted([lower, other])
    return float(lower), float(upper)
