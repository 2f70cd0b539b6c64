"""Which columns a model uses as features."""

import re

import numpy as np

from app.encoding.request import EncodingRequest
from app.tables.options import bad_option
from app.tables.table import Column, Table
from app.tables.text import quote, quoted, words
from core.preprocessing.scaling import is_constant
from core.values import Array, Note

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
        raise bad_option(
            roles[target.name], f"{quote(target.name)} is the target. Name another column."
        )
    if len(roles) < len(request.roles):
        raise bad_option(list(request.roles)[-1], "One column cannot play two parts. Name another.")
    time = _time(table, request.time, {target.name, *roles, *categorical}) if request.time else None
    if request.features is not None:
        chosen = _named(table, target, request, roles)
        return [*chosen, time] if time and time.name not in [c.name for c in chosen] else chosen
    others = [c for c in table.columns if c.name != target.name and c.name not in roles]
    reasons = {column.name: _unusable(column, column.name in categorical) for column in others}
    usable = [column for column in others if reasons[column.name] is None]
    identifiers = [
        column.name
        for column in usable
        if column.name not in categorical and _is_identifier(column, table)
    ]
    if len(identifiers) < len(usable):
        reasons |= dict.fromkeys(identifiers, "identifier_column")
    reasons |= {time.name: None} if time else {}
    for code, reason in _REASONS.items():
        if names := [name for name, found in reasons.items() if found == code]:
            advice = "" if code == "empty_column" else " To use one, list it in `features`."
            notes.append(Note(code, f"Left out {reason}: {quoted(names, 30)}.{advice}"))
    chosen = [column for column in others if reasons[column.name] is None]
    if not chosen and not request.group:
        message = "No column can serve as a feature, so every row gets the same prediction."
        notes.append(Note("no_features", message))
    return chosen


def _time(table: Table, name: str, taken: set[str]) -> Column:
    column = table.column(name, "/time")
    if column.name in taken or column.kind not in ("number", "date"):
        raise bad_option(
            "time", f"`time` takes a feature of dates or numbers, and {quote(name)} is none."
        )
    if np.isnan(column.values).any() or len(np.unique(column.values)) < 4:
        raise bad_option(
            "time",
            f"Column {quote(name)} must have a time in every row, and at least 4 different ones. "
            "Correct it, or leave out `time`.",
        )
    return column


def _named(
    table: Table, target: Column, request: EncodingRequest, roles: dict[str, str]
) -> list[Column]:
    chosen: dict[str, Column] = {}
    for index, name in enumerate(request.features or ()):
        field = f"features/{index}"
        column = table.column(name, f"/{field}")
        if column.name == target.name:
            raise bad_option(field, f"{quote(name)} is the target. Take it out of `features`.")
        if roles.get(column.name) == "group":
            continue
        if column.name in roles:
            role = roles[column.name].replace("/", ".")
            raise bad_option(
                field, f"{quote(name)} is `{role}`, and no feature. Take it out of `features`."
            )
        if column.name in chosen:
            raise bad_option(field, f"`features` lists {quote(column.name)} twice. List it once.")
        if np.isnan(column.values).all() and (table.row_count or column.kind != "number"):
            raise bad_option(
                field,
                f"Column {quote(name)} has no values to learn from. Take it out of `features`.",
            )
        chosen[column.name] = column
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
