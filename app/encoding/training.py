"""From a table and a model's request to the arrays that the core fits."""

from typing import NamedTuple

import numpy as np

from app.encoding.encoder import Encoder
from app.encoding.features import Feature, category_feature, number_feature
from app.encoding.inputs import Inputs, Values, sample_rows
from app.encoding.leaks import leak_notes
from app.encoding.request import EncodingRequest
from app.encoding.selection import choose_features
from app.encoding.target import fit_target, rows_id, rows_with_target
from app.errors import InvalidError
from app.tables.columns.data_warnings import far_notes, sentinel_notes
from app.tables.options import bad_option
from app.tables.table import Column, Table
from app.tables.text import counted, listing, quote
from core.values import Array, Note

MOST_LEVELS = 64
# All categories together get no more inputs than this, nor more values than this in x.
_CATEGORY_INPUTS = 1000
_CATEGORY_VALUES = 20_000_000
# Sums of squares of larger numbers overflow.
_LARGEST = 1e150
# Predictions hold variances in the target's units, and far from the data they grow.
_TARGET_RANGE = 1e-100, 1e100


class Training(NamedTuple):
    """`y` is in the user's units, or a class index. `rows` are the table's rows that have a
    target."""

    x: Array
    y: Array
    warnings: tuple[Note, ...]
    rows_id: str
    rows: Array


def fit_encoder(table: Table, request: EncodingRequest) -> tuple[Encoder, Training]:
    """The same table and request always give the same result."""
    notes: list[Note] = []
    if not table.row_count:
        table = _without_rows(request)
    rows = rows_with_target(table.column(request.target, "/target"), notes)
    if len(rows) < table.row_count:
        table = table.take(rows)
    outcome = table.column(request.target)
    categorical = {
        table.column(name, f"/categorical/{index}").name
        for index, name in enumerate(request.categorical)
    }
    columns = choose_features(table, outcome, request, categorical, notes)
    measured = [c for c in (*columns, outcome) if c.kind == "number" and c.name not in categorical]
    _check_magnitudes(measured, request.standardize)
    _check_target_range(outcome)
    target, y = fit_target(outcome, request, outcome.name in categorical, notes)
    features = _features(columns, categorical, request, notes)
    pairs = zip(features, columns, strict=True)
    values = Values([feature.read(column) for feature, column in pairs], len(rows))
    space = Inputs.fit(features, values, request)
    sample = sample_rows(len(rows), 4 * len(features))
    notes += _missing_notes(columns)
    notes += sentinel_notes(measured) + far_notes(measured, rows)
    notes += leak_notes(features, list(values.take(sample).T), y[sample], bool(target.classes))
    training = Training(space.encode(values)[0], y, tuple(notes), rows_id(target, y), rows)
    return Encoder(target, space), training


def _without_rows(request: EncodingRequest) -> Table:
    """The table of a prior, whose features are all numbers."""
    if request.features is None:
        raise bad_option(
            "features", "There are no rows. Send some, or list `features` for a prior."
        )
    if set(request.categorical) - {request.target}:
        raise bad_option("categorical", "Without rows a category has no levels. Send some rows.")
    names = dict.fromkeys([*request.features, request.target])
    return Table(tuple(Column(name, "number", np.empty(0)) for name in names), 0)


def _check_magnitudes(columns: list[Column], standardize: bool) -> None:
    largest = _LARGEST**2 if standardize else _LARGEST
    for column in columns:
        if (np.abs(column.values) > largest).any():
            raise InvalidError(
                f"Column {quote(column.name)} holds numbers beyond {largest:.0e}, too large to "
                "compute with. Use a larger unit, or name them with `missing` if they are codes."
            )


def _check_target_range(column: Column) -> None:
    least, most = _TARGET_RANGE
    size = float(np.abs(column.values).max(initial=0))
    if size and not least <= size <= most:
        raise InvalidError(
            f"The target {quote(column.name)} reaches {size:.0e}, too "
            f"{'large' if size > most else 'small'} to compute with. Use a unit that puts it "
            f"between {least:.0e} and {most:.0e}, or name codes with `missing`."
        )


def _features(
    columns: list[Column], categorical: set[str], request: EncodingRequest, notes: list[Note]
) -> list[Feature]:
    sizes = {
        column.name: len(np.unique(column.values))
        for column in columns
        if column.name in categorical or column.kind in ("category", "text")
    }
    budget = min(_CATEGORY_INPUTS, _CATEGORY_VALUES // max([1, *(len(c.values) for c in columns)]))
    most = MOST_LEVELS
    while most > 3 and sum(min(size, most) for size in sizes.values()) > budget:
        most -= 1
    features = [
        category_feature(column, most, request.drop_first_level)
        if column.name in sizes
        else number_feature(column)
        for column in columns
    ]
    pooled = [
        f"{counted(len(feature.pooled), 'level')} of {quote(feature.name)}"
        for feature in features
        if feature.pooled
    ]
    if pooled:
        message = (
            f"A category keeps at most {most} levels here, so the rarest were pooled into one: "
            f"{listing(pooled)}."
        )
        notes.append(Note("levels_pooled", message))
    return features


def _missing_notes(columns: list[Column]) -> list[Note]:
    counts = [f"{quote(column.name)} ({column.missing:,})" for column in columns if column.missing]
    message = (
        f"Missing cells were filled with their likeliest values given the other features: "
        f"{listing(counts, 15)}."
    )
    return [Note("missing_features", message)] if counts else []
