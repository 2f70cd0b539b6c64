"""Rows added to a table, so that the result is what reading them all at once would give."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.errors import InvalidError
from app.tables.cells import Reading
from app.tables.columns.bounds import bound_notes
from app.tables.columns.data_warnings import sentinel_notes
from app.tables.columns.kinds import read_column
from app.tables.options import ReadOptions, TableLimits
from app.tables.reading import capped
from app.tables.table import Column, Expected, Kind, Table
from app.tables.text import match_names, pointer, quoted
from core.values import Action, Array, Note

Read = Callable[[tuple[Expected, ...]], Table]

_UPLOAD = Action("upload_again", "send them to POST /v1/datasets", "to store the rows")


def appended(table: Table, read: Read, limits: TableLimits) -> Table:
    """`read` gives the new rows, with these columns read by these kinds.

    Numbers and dates are read as the table's were, so 03/04 keeps its meaning among a few rows.
    Labels are read again with the old ones, whose order and spellings they can change.
    """

    def read_as(kind: Callable[[Column], Kind]) -> tuple[Table, list[Column | None]]:
        rows = read(tuple(Expected(c.name, kind(c), c.style, False) for c in table.columns))
        found = match_names(table.names, rows.names)
        return rows, [None if index is None else rows.columns[index] for index in found]

    rows, added = read_as(lambda column: column.kind if _is_typed(column) else "category")
    if not rows.row_count:
        return replace(table, warnings=rows.warnings)
    if not table.columns:
        raise InvalidError(Note("no_columns", "This dataset has no columns.", {}, (_UPLOAD,)))
    _refuse_other_columns(table, rows, added)
    limits.check_shape(table.row_count + rows.row_count, len(table.columns))
    notes, columns, spelled = list(rows.warnings), [], added
    if any(note.code == "unreadable_cells" for note in notes):
        _, spelled = read_as(lambda _: "category")
    for old, new, raw in zip(table.columns, added, spelled, strict=True):
        if new is None or raw is None:
            new = raw = replace(old.take(slice(0)), values=np.full(rows.row_count, np.nan))
        column = None
        # Cells that could not be read may be so many that the whole column is one of labels.
        if raw is not new or not _is_typed(old):
            options = ReadOptions(missing=raw.style.missing, date_format=raw.style.date_format)
            reading = Reading(options, decimal=_decimal(table, rows))
            pairs = zip(new.cells(), raw.cells(), strict=True)
            cells = [text if cell is None else cell for cell, text in pairs]
            column = read_column(old.name, old.cells() + cells, reading)
        if column is None or (_is_typed(old) and column.kind == old.kind):
            column = _joined(old, new)
        else:
            notes += reading.notes
        columns.append(column)
    if absent := [old.name for old, new in zip(table.columns, added, strict=True) if new is None]:
        message = f"The added rows lack {quoted(absent)}, so those cells are missing."
        notes.append(Note("missing_columns", message, {"columns": absent}))
    notes += bound_notes(columns) + sentinel_notes(columns)
    return Table(tuple(columns), table.row_count + rows.row_count, capped(notes))


def _is_typed(column: Column) -> bool:
    """An empty column has yet to show its kind."""
    return column.kind in ("number", "date") and column.missing < len(column.values)


def _decimal(*tables: Table) -> str | None:
    marks = (column.style.decimal for table in reversed(tables) for column in table.columns)
    return next(filter(None, marks), None)


def _refuse_other_columns(table: Table, rows: Table, added: list[Column | None]) -> None:
    if others := [column.name for column in rows.columns if column not in added]:
        detail = (
            f"The dataset has no column {quoted(others)}. Its columns are "
            f"{quoted(table.names, 30)}. Rename or remove the others, or upload the whole table."
        )
        raise InvalidError.at(
            pointer(0, others[0]), Note("other_columns", detail, {"columns": others})
        )


def _joined(old: Column, new: Column) -> Column:
    style = old.style._replace(missing=tuple(dict.fromkeys(old.style.missing + new.style.missing)))
    column = replace(old, values=np.concatenate([old.values, new.values]), style=style)
    if old.bounds is None and new.bounds is None:
        return column
    bounds, strict = zip(_bounds(old), _bounds(new), strict=True)
    return replace(column, bounds=np.hstack(bounds), strict=np.concatenate(strict))


def _bounds(column: Column) -> tuple[Array, Array]:
    if column.bounds is None or column.strict is None:
        return np.full((2, len(column.values)), np.nan), np.zeros(len(column.values), bool)
    return column.bounds, column.strict
