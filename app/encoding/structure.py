"""Columns that look like groups or like time, where the request named neither."""

import numpy as np

from app.encoding.request import EncodingRequest
from app.tables.table import Column, Table
from app.tables.text import quote, quoted, words
from core.preprocessing.dependence import autocorrelation, share_between_groups
from core.values import Array, Note, Remedy

_GROUP_WORDS = {"animal", "batch", "block", "clinic", "cluster", "cohort", "family", "hospital"}
_GROUP_WORDS |= {"id", "individual", "lot", "machine", "operator", "participant", "patient"}
_GROUP_WORDS |= {"person", "plate", "plot", "run", "school", "site", "specimen", "station"}
_GROUP_WORDS |= {"subject", "wafer"}
_TIME_WORDS = {"date", "datetime", "day", "month", "period", "quarter", "timestamp", "week", "year"}
# Without a telling name, a group has this many levels, which differ by this share of the variance.
MANY_LEVELS, LEAST_SHARE = 12, 0.05
LEAST_AUTOCORRELATION = 0.3


def structure_notes(table: Table, target: Column, y: Array, request: EncodingRequest) -> list[Note]:
    """`table` and `y` hold the rows that are used in training."""
    taken = {target.name, *(table.column(name).name for name in request.roles.values())}
    others = [column for column in table.columns if column.name not in taken]
    notes = []
    if (
        len(y) >= 12
        and not request.group
        and (groups := [c.name for c in others if _looks_like_group(c, y)])
    ):
        statement = (
            f"Rows seem to belong together by {quoted(groups, 3)}. The error bars and held-out "
            "scores hold for the groups in this table."
        )
        remedies = [
            Remedy("model", "group", g, "to predict new groups as well") for g in groups[:3]
        ]
        notes.append(Note("possible_groups", statement, {"columns": groups}, tuple(remedies)))
    if (
        len(y) >= 20
        and not request.time
        and (times := [c.name for c in others if _looks_like_time(c, y)])
    ):
        statement = (
            f"Along {quote(times[0])}, each row follows the one before. The error bars and "
            "held-out scores hold for rows between these."
        )
        remedy = Remedy("model", "time", times[0], "to forecast later ones")
        notes.append(Note("possible_time_order", statement, {"column": times[0]}, (remedy,)))
    return notes


def design_columns(table: Table) -> set[str]:
    """The columns that lay out a study of groups, and so are unlikely targets.

    They are the groups' labels, what is the same within each group, such as its treatment, and what
    rises from one start in each, such as the day.
    """
    labels = [c for c in table.columns if _could_be_group(c) and (_is_named(c) or _is_in_runs(c))]
    found = {column.name for column in labels}
    if finest := max(labels, key=lambda column: len(np.unique(column.values)), default=None):
        order = np.argsort(finest.values, kind="stable")
        within = np.diff(finest.values[order]) == 0
        firsts = np.append(True, ~within)
        for column in table.columns:
            values = column.values[order]
            with np.errstate(over="ignore"):
                steps = np.diff(values)[within]
            if (steps == 0).all() or ((steps > 0).all() and (values[firsts] == values[0]).all()):
                found.add(column.name)
    return found


def _is_named(column: Column) -> bool:
    return not _GROUP_WORDS.isdisjoint(words(column.name))


def _is_in_runs(column: Column) -> bool:
    """Numbers that are labels come in one run each, where a measurement's values are scattered."""
    values = column.values[~np.isnan(column.values)]
    distinct = np.unique(values)
    together = np.count_nonzero(np.diff(values)) < len(distinct)
    return bool(together and np.ptp(distinct) < 1.2 * len(distinct))


def _could_be_group(column: Column) -> bool:
    values, named = column.values[~np.isnan(column.values)], _is_named(column)
    if column.kind == "date" or (values % 1).any():
        return False
    if not (3 if named else MANY_LEVELS) <= len(np.unique(values)) <= len(values) / 2:
        return False
    if named or column.kind != "number":
        return True
    return _is_in_runs(column) and _TIME_WORDS.isdisjoint(words(column.name))


def _looks_like_group(column: Column, y: Array) -> bool:
    if not _could_be_group(column):
        return False
    known, named = ~np.isnan(column.values), _is_named(column)
    distinct, levels = np.unique(column.values[known], return_inverse=True)
    numbers = distinct if column.kind == "number" and not named else None
    return share_between_groups(levels, y[known], numbers) > LEAST_SHARE * (not named)


def _looks_like_time(column: Column, y: Array) -> bool:
    named = column.kind == "number" and not _TIME_WORDS.isdisjoint(words(column.name))
    if (
        not (named or column.kind == "date")
        or len(np.unique(column.values)) < 0.8 * len(y)
        or column.missing
    ):
        return False
    order = np.argsort(column.values, kind="stable")
    place = np.linspace(-1, 1, len(y))
    detrended = y[order] - place * (place @ y[order]) / (place @ place)
    return autocorrelation(detrended) > max(LEAST_AUTOCORRELATION, 3 / len(y) ** 0.5)
