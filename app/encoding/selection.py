"""Which columns a model uses as features."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

import numpy as np

from app.encoding.request import ROLES, EncodingRequest
from app.encoding.structure import design_columns
from app.encoding.target import fit_target, rows_with_target
from app.errors import InvalidError, refuse
from app.tables.table import Column, Table
from app.tables.text import quote, quoted, words
from core.preprocessing.scaling import is_constant
from core.values import ASK, Array, Note, Remedy

_ID_WORDS = {"id", "uid", "uuid", "idx", "identifier", "key", "pk", "rowid", "rownames", "#"}
_NUMBER_WORDS = {"number", "no", "nr", "num", "index", "code"}
# A customer number names something; a Reynolds number or a refractive index measures it.
_NUMBERED = {"account", "case", "client", "customer", "employee", "entry", "invoice", "item"}
_NUMBERED |= {"line", "member", "observation", "order", "part", "participant", "patient"}
_NUMBERED |= {"phone", "policy", "record", "ref", "reference", "row", "s", "sample", "serial"}
_NUMBERED |= {"sl", "specimen", "sr", "student", "subject", "ticket", "transaction", "user"}
# What R, pandas and other readers call a first column that had no name.
_ROW_INDEX = re.compile(
    r"\.\.\.\d|unnamed(_1|: ?0(\.\d)?|\.\.0)|level_0|_*index_level_\d_*|row[._ ]?names?|_n_?",
    re.IGNORECASE,
)
# These may also name a measurement, most likely if a column of the second name is there too.
_FIRST_NAMES = {"X": "Y", "X.1": "Y", "X1": "X2", "V1": "V2", "Var1": "Var2", "H1": "H2"}
_FIRST_NAMES |= {"Obs": "Pred", "obs": "pred"}
_FIRST_NAMES |= {"Column1": "Column2", "column0": "column1", "_c0": "_c1", "field1": "field2"}

_REASONS = {
    "empty_column": "for having no values",
    "constant_column": "for being the same in every row",
    "text_column": "as identifiers or free text, whose values hardly repeat",
    "identifier_column": "as identifiers",
}


def choose_features(
    table: Table, target: Column, request: EncodingRequest, categorical: set[str], notes: list[Note]
) -> list[Column]:
    """`table` holds the rows used in training."""
    roles = {table.column(name, f"/{field}").name: field for field, name in request.roles.items()}
    if target.name in roles:
        _refuse_two_parts(roles[target.name], f"{quote(target.name)} is the target.")
    if len(roles) < len(request.roles):
        _refuse_two_parts(list(request.roles)[-1], "One column cannot play two parts.")
    time = _time(table, request.time, {target.name, *roles, *categorical}) if request.time else None
    unwanted = {
        table.column(name, f"/leave_out/{index}").name
        for index, name in enumerate(request.leave_out)
    } - {time and time.name}
    if request.features is not None:
        chosen = _named(table, target, request, roles, unwanted)
        return [*chosen, time] if time and time.name not in [c.name for c in chosen] else chosen
    others = [c for c in table.columns if c.name != target.name and c.name not in roles]
    reasons = left_out_by_default(table, others, categorical)
    if len(reasons) == len(others):  # Identifiers are better than no feature at all.
        reasons = {name: code for name, code in reasons.items() if code != "identifier_column"}
    reasons.pop(time.name if time else "", None)
    chosen = [c for c in others if c.name not in reasons and c.name not in unwanted]
    for code in _REASONS:
        if names := [name for name, own in reasons.items() if own == code and name not in unwanted]:
            notes.append(_left_out(code, names))
    if not chosen and not request.group:
        statement = "No column can serve as a feature, so every row gets the same prediction."
        notes.append(Note("no_features", statement))
    return chosen


def left_out_by_default(
    table: Table, columns: list[Column], categorical: set[str]
) -> dict[str, str]:
    """Those that are of no use as features, each with the code of its warning."""
    reasons = {}
    for column in columns:
        declared = column.name in categorical
        if code := _unusable(column, declared):
            reasons[column.name] = code
        elif not declared and _is_identifier(column, table):
            reasons[column.name] = "identifier_column"
    return reasons


def possible_targets(table: Table, request: EncodingRequest) -> Iterator[str]:
    """The columns that could be predicted, from the last.

    Those that lay out a study come after the others, and those that are mostly empty after all.
    """
    named = [*request.roles.values(), *(request.features or ()), *request.leave_out, request.time]
    taken = {column.name for name in named if name and (column := table.find(name))}
    free = [column for column in reversed(table.columns) if column.name not in taken]
    categorical = {column.name for name in request.categorical if (column := table.find(name))}
    design = design_columns(table)
    for column in sorted(free, key=lambda c: (c.missing > table.row_count / 2, c.name in design)):
        if left_out_by_default(table, [column], categorical):
            continue
        with suppress(InvalidError):
            rows = rows_with_target(column, [])
            fit_target(column.take(rows), request, column.name in categorical, rows, [])
            yield column.name


def _left_out(code: str, names: list[str]) -> Note:
    statement = f"Left out {_REASONS[code]}: {quoted(names, 30)}."
    remedies = (Remedy("model", "features", ASK, "to choose the features yourself"),) * (
        code != "empty_column"
    )
    return Note(code, statement, {"columns": names}, remedies)


def _refuse_two_parts(field: str, statement: str) -> NoReturn:
    remedy = Remedy("model", field.replace("/", "."), ASK, "to name another column")
    refuse(f"/{field}", statement, remedy, code="column_in_two_roles")


def _time(table: Table, name: str, taken: set[str]) -> Column:
    column, statement = table.column(name, "/time"), ""
    if column.name in taken or column.kind not in ("number", "date"):
        statement = f"The time must be a feature of dates or numbers, and {quote(name)} is none."
    elif np.isnan(column.values).any() or len(np.unique(column.values)) < 4:
        statement = (
            f"Column {quote(name)} must have a time in every row, and at least 4 different ones."
        )
    if statement:
        remedy = Remedy("model", "time", None, "to fit without an order in time")
        refuse("/time", statement, remedy, code="unusable_time", column=column.name)
    return column


def _named(
    table: Table,
    target: Column,
    request: EncodingRequest,
    roles: dict[str, str],
    unwanted: set[str],
) -> list[Column]:
    chosen: dict[str, Column] = {}
    for index, name in enumerate(request.features or ()):
        pointer = f"/features/{index}"
        column = table.column(name, pointer)
        if roles.get(column.name) == "group" or column.name in unwanted:
            continue
        if column.name in chosen:
            refuse(pointer, f"The features include {quote(column.name)} twice. List it once.")
        if column.name == target.name:
            fault = "is the target"
        elif column.name in roles:
            fault = f"is {ROLES[roles[column.name]]}"
        elif np.isnan(column.values).all() and (table.row_count or column.kind != "number"):
            fault = "has no values to learn from"
        else:
            chosen[column.name] = column
            continue
        refuse(
            pointer,
            f"Column {quote(name)} {fault}, so it cannot be a feature.",
            Remedy("model", "features", [name], "to fit without it", "remove"),
            code="unusable_feature",
            column=column.name,
        )
    return list(chosen.values())


def _unusable(column: Column, categorical: bool) -> str | None:
    values = column.values[~np.isnan(column.values)]
    if not len(values):
        return "empty_column"
    # A column that is either "x" or blank says something by being blank.
    ticked = column.kind == "category" and min(len(values), column.missing) >= 3
    if is_constant(values) and not ticked:
        return "constant_column"
    return "text_column" if column.kind == "text" and not categorical else None


def _is_identifier(column: Column, table: Table) -> bool:
    values = column.values[~np.isnan(column.values)]
    named = _names_an_identifier(column.name)
    if column.kind != "number" or not (named or _counts_rows(column.name, values, table)):
        return False
    return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)


def _counts_rows(name: str, values: Array, table: Table) -> bool:
    """Whether a column such as R's `X` comes first and runs from about 1 to the number of rows.

    Some numbers may be absent, since rows are filtered.
    """
    if name not in _FIRST_NAMES or _FIRST_NAMES[name] in table.names:
        return False
    first = set(table.names[: table.names.index(name)]) <= {"X", "X.1"}
    return first and bool(values.min() >= 0 and values.max() < 1.5 * len(values))


def _names_an_identifier(name: str) -> bool:
    if _ROW_INDEX.fullmatch(name):
        return True
    parts = words(name)
    if not parts:
        return False
    if parts[-1] in _ID_WORDS or parts[0] == "id" or parts in (["row"], ["serial"], ["record"]):
        return True
    if len(parts) == 1:
        stem = parts[0].removesuffix("id").removesuffix("number").removesuffix("no")
        return parts[0] in _NUMBER_WORDS or (stem != parts[0] and stem in _NUMBERED)
    return parts[-1] in _NUMBER_WORDS and not _NUMBERED.isdisjoint(parts[:-1])
