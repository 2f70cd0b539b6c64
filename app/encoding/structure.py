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


def _looks_like_group(column: Column, y: Array) -> bool:
    known = ~np.isnan(column.values)
    values, named = column.values[known], not _GROUP_WORDS.isdisjoint(words(column.name))
    if column.kind == "date" or (values % 1).any():
        return False
    distinct, levels = np.unique(values, return_inverse=True)
    if not (3 if named else MANY_LEVELS) <= len(distinct) <= len(values) / 2:
        return False
    # Numbers that are labels come in one run each, where a measurement's values are scattered.
    in_runs = np.count_nonzero(np.diff(values)) < len(distinct) and np.ptp(distinct) < 1.2 * len(
        distinct
    )
    measured = column.kind == "number" and (
        not in_runs or not _TIME_WORDS.isdisjoint(words(column.name))
    )
    if measured and not named:
        return False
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
