"""Columns of JSON rows."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from app.errors import Fault, InvalidError
from app.tables.cells import RawColumn, Reading
from app.tables.columns.kinds import MOST_FAULTS
from app.tables.options import TableLimits
from app.tables.table import Expected
from app.tables.text import Cell, fold, label, match_names, pointer, quote
from core.values import Note

Record = Mapping[str, Any]

_CELL_TYPES = {str, int, float, bool, type(None)}


def record_columns(
    rows: Sequence[Record],
    reading: Reading,
    limits: TableLimits,
    expected: Sequence[Expected] | None,
) -> list[RawColumn]:
    """Columns in the order in which their keys first appear. An absent key is a missing cell."""
    limits.check_shape(len(rows), 0)
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    limits.check_shape(len(rows), len(keys))
    uniform = all(len(row) == len(keys) for row in rows)
    groups = [[key] for key in keys] if uniform else _group_spellings(rows, keys)
    names = [label(group[0]) or f"unnamed_{i}" for i, group in enumerate(groups, 1)]
    used = set(range(len(groups)))
    if expected is not None:
        found = match_names([column.name for column in expected], names)
        used = {index for index in found if index is not None}
        for column, index in zip(expected, found, strict=True):
            if column.required and (index is None or not uniform):
                _report_absent(rows, column.name, [] if index is None else groups[index], reading)
    return [
        RawColumn(name, partial(_cells, rows, group, reading, index in used))
        for index, (name, group) in enumerate(zip(names, groups, strict=True))
    ]


def _group_spellings(rows: Sequence[Record], keys: list[str]) -> list[list[str]]:
    """`Age` in some rows and `age` in others are one column; in one row they are two."""
    spellings: dict[str, list[str]] = {}
    for key in keys:
        spellings.setdefault(fold(key), []).append(key)
    groups = []
    for group in spellings.values():
        apart = len(group) > 1 and any(sum(key in row for key in group) > 1 for row in rows)
        groups += [[key] for key in group] if apart else [group]
    position = {key: index for index, key in enumerate(keys)}
    return sorted(groups, key=lambda group: position[group[0]])


def _report_absent(rows: Sequence[Record], name: str, keys: list[str], reading: Reading) -> None:
    lacking = [index for index, row in enumerate(rows) if not any(key in row for key in keys)]
    reading.faults += [
        Fault(
            Note(
                "missing_column",
                f"Column {quote(name)}, which the model needs, is missing from "
                f"{reading.place(index)}. Add it, as null if the value is unknown.",
                {"column": name, **reading.where(index)},
            ),
            pointer(index, name),
        )
        for index in lacking[:MOST_FAULTS]
    ]


def _cells(rows: Sequence[Record], keys: list[str], reading: Reading, used: bool) -> list[Cell]:
    first, *others = keys
    cells = [row.get(first) for row in rows]
    for key in others:
        cells = [row.get(key, cell) for row, cell in zip(rows, cells, strict=True)]
    if _CELL_TYPES.issuperset(map(type, cells)):
        return cells
    nested = [index for index, cell in enumerate(cells) if type(cell) not in _CELL_TYPES]
    if not used:
        return [cell if type(cell) in _CELL_TYPES else json.dumps(cell) for cell in cells]
    faults = [
        Fault(
            Note(
                "nested_cell",
                f"The cell in {reading.place(index)}, column {quote(first)}, is a list or an "
                "object. Send a number, a string, a boolean or null.",
                {"column": first, **reading.where(index)},
            ),
            pointer(index, first),
        )
        for index in nested[:MOST_FAULTS]
    ]
    raise InvalidError(faults[0].note, faults)
