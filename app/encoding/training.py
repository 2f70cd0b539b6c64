"""From a table and a model's request to the arrays that the core fits."""

from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from app.encoding.encoder import Encoder
from app.encoding.features import Feature, category_feature, number_feature
from app.encoding.inputs import Inputs, Values, sample_rows
from app.encoding.leaks import leak_notes
from app.encoding.observations import OTHER_FLAG, censoring_notes, first_of, observations, recorded
from app.encoding.request import EncodingRequest
from app.encoding.selection import choose_features
from app.encoding.structure import structure_notes
from app.encoding.target import fit_target, rows_id, rows_with_target
from app.errors import InvalidError, refuse
from app.tables.columns.data_warnings import far_notes, sentinel_notes
from app.tables.table import Column, Table
from app.tables.text import counted, fold, listing, place, quote
from core.data import Observations
from core.preprocessing.scaling import log_knee
from core.values import ASK, Array, Note, Remedy

MOST_LEVELS = 64
LEAST_GROUPS = 3
# All categories together get no more inputs than this, nor more values than this in x.
_CATEGORY_INPUTS = 1000
_CATEGORY_VALUES = 20_000_000
# Sums of squares of larger numbers overflow.
_LARGEST = 1e150
# Predictions hold variances in the target's units, and far from the data they grow.
_TARGET_RANGE = 1e-100, 1e100


class Training(NamedTuple):
    """`rows` are the table's rows that have a target. `doubts` are reasons for the verdict."""

    x: Array
    target: Observations
    warnings: tuple[Note, ...]
    rows_id: str
    rows: Array
    doubts: tuple[Note, ...] = ()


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
    target, y = fit_target(outcome, request, outcome.name in categorical, rows, notes)
    observed = _observed(table, outcome, y, rows, request, notes)
    features = _features(columns, categorical, request, notes)
    group = _group(table.column(request.group)) if request.group else None
    pairs = zip(features, columns, strict=True)
    values = Values([feature.read(column) for feature, column in pairs], len(rows))
    space = Inputs.fit(features, values, request)
    sample = sample_rows(len(rows), 4 * len(features))
    notes += _missing_notes(columns)
    notes += sentinel_notes(measured) + far_notes(measured, rows)
    leaks = leak_notes(features, list(values.take(sample).T), y[sample], bool(target.classes))
    notes += leaks + structure_notes(table, outcome, y, request)
    encoder = Encoder(target, space, group)
    training = Training(
        encoder.with_groups(space.encode(values)[0], table.find(group.name) if group else None),
        observed,
        tuple(notes),
        rows_id(target, y),
        rows,
    )
    doubts = leaks + (sentinel_notes([outcome]) if not target.classes else [])
    return encoder, training._replace(doubts=tuple(doubts))


def _observed(
    table: Table, column: Column, y: Array, rows: Array, request: EncodingRequest, notes: list[Note]
) -> Observations:
    if y.dtype.kind == "i":
        return Observations(y)
    status = table.column(request.censoring.column) if request.censoring else None
    errors = table.column(request.known_error) if request.known_error else None
    if errors and (faulty := ~(errors.values > 0) | (errors.kind != "number")).any():
        found = (
            first_of(faulty, errors.values, lambda row: place(rows[row]))
            if errors.kind == "number"
            else "no numbers"
        )
        refuse(
            "/noise/column",
            f"Column {quote(errors.name)} has {found}, but a known error is a standard deviation "
            "above 0. Correct it, or leave those rows out.",
            Remedy("model", "noise", None, "to have the noise learned instead"),
            code="bad_known_error",
            column=errors.name,
            count=faulty.sum(),
        )
    target = observations(column, y, request.censoring, status, errors)
    lower, upper = target.range
    if len(y) and (np.isinf(lower).all() or np.isinf(upper).all()):
        refuse(
            "/censored" if status else "/target",
            f"Every row of {quote(column.name)} is a bound on the same side, so nothing says where "
            "it lies. Add measured rows.",
            *[OTHER_FLAG] * bool(status),
            code="all_censored",
            column=column.name,
        )
    if status and (unknown := np.isnan(status.values) & target.exact).any():
        count = int(unknown.sum())
        statement = (
            f"Column {quote(status.name)} is empty in {counted(count, 'row')}, which were taken as "
            "measured."
        )
        notes.append(Note("censoring_unknown", statement, {"column": status.name, "count": count}))
    notes += censoring_notes(column.name, target, request.censoring)
    return target


def _group(column: Column) -> Feature:
    levels = len(np.unique(column.values[~np.isnan(column.values)]))
    if not LEAST_GROUPS <= levels < len(column.values) - column.missing:
        refuse(
            "/group",
            f"Column {quote(column.name)} has {counted(levels, 'level')} in "
            f"{len(column.values):,} rows. "
            f"The spread between groups needs {LEAST_GROUPS} or more, and several rows in some.",
            Remedy("model", "group", None, "to fit without groups"),
            code="unusable_group",
            column=column.name,
            count=levels,
        )
    return category_feature(column, levels, drop_first_level=False)


def _without_rows(request: EncodingRequest) -> Table:
    """The table of a prior, whose features are all numbers."""
    if request.features is None:
        remedy = Remedy("model", "features", ASK, "to get a prior instead")
        refuse("/features", "There are no rows. Send some.", remedy, code="no_rows")
    if set(request.categorical) - {request.target}:
        refuse("/categorical", "Without rows a category has no levels. Send some.", code="no_rows")
    names = dict.fromkeys([*request.features, request.target, *request.roles.values()])
    return Table(tuple(Column(name, "number", np.empty(0)) for name in names), 0)


def _check_magnitudes(columns: list[Column], standardize: bool) -> None:
    largest = _LARGEST**2 if standardize else _LARGEST
    for column in columns:
        if (np.abs(column.values) > largest).any():
            _refuse_size(
                column,
                f"Column {quote(column.name)} holds numbers beyond {largest:.0e}, too large to "
                "compute with. Use a larger unit.",
            )


def _check_target_range(column: Column) -> None:
    least, most = _TARGET_RANGE
    size = float(np.abs(recorded(column)).max(initial=0))
    if size and not least <= size <= most:
        _refuse_size(
            column,
            f"The target {quote(column.name)} reaches {size:.0e}, too "
            f"{'large' if size > most else 'small'} to compute with. Use a unit that puts it "
            f"between {least:.0e} and {most:.0e}.",
        )


def _refuse_size(column: Column, statement: str) -> NoReturn:
    remedy = Remedy("reading", "missing", ASK, "if they are codes for no value", "add")
    raise InvalidError(Note("extreme_values", statement, {"column": column.name}, (remedy,)))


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
    if request.log_features:
        pairs = zip(features, columns, strict=True)
        features = [
            replace(f, knee=log_knee(c.values))
            if f.kind == "number" and fold(f.name) != fold(request.time or "")
            else f
            for f, c in pairs
        ]
    if pooled := {feature.name: len(feature.pooled) for feature in features if feature.pooled}:
        each = (f"{counted(count, 'level')} of {quote(name)}" for name, count in pooled.items())
        statement = (
            f"A category keeps at most {most} levels here, so the rarest were pooled into one: "
            f"{listing(each)}."
        )
        notes.append(Note("levels_pooled", statement, _by_column(pooled) | {"limit": most}))
    return features


def _by_column(counts: dict[str, int]) -> dict[str, Any]:
    return {"columns": list(counts), "counts": list(counts.values())}


def _missing_notes(columns: list[Column]) -> list[Note]:
    def told(code: str, start: str, counts: dict[str, int]) -> list[Note]:
        each = listing((f"{quote(name)} ({count:,})" for name, count in counts.items()), 15)
        return [Note(code, f"{start}: {each}.", _by_column(counts))] * bool(counts)

    return told(
        "missing_features",
        "Missing cells were filled with their likeliest values given the other features",
        {column.name: column.missing for column in columns if column.missing},
    ) + told(
        "bounds_in_features",
        "A bound in a feature counts as missing, and was filled in",
        {column.name: column.censored for column in columns if column.censored},
    )
