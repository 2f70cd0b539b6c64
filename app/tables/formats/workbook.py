"""Rows of an xlsx, xls or ods workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from xml.parsers import expat

from app.tables.cells import Reading, is_value
from app.tables.formats.isolated import isolated_sheets, ods_sheets
from app.tables.formats.sheets import Grid, Sheet, is_panic, open_sheets
from app.tables.formats.xlsx import UNSAVED, percent_columns, repacked
from app.tables.layout.shapes import Row, Rows
from app.tables.options import TableLimits, bad_option, option, refusal
from app.tables.text import Cell, label, match_names, quote, quoted, tidy
from core.values import ASK, Note

ZIP_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    expat.ExpatError,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
)


def workbook_rows(body: bytes, reading: Reading, limits: TableLimits) -> Rows:
    from python_calamine import CalamineError

    try:
        grid = _choose_sheet(_sheets(body, reading, limits), reading)
        if body.startswith(ZIP_START):
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                shown = percent_columns(archive, reading.sheet)
            reading.percentages = {column - grid.first_column: n for column, n in shown.items()}
    except BaseException as error:
        if not (isinstance(error, (CalamineError, *_ARCHIVE_ERRORS)) or is_panic(error)):
            raise
        raise refusal(
            "damaged_file",
            "The workbook is damaged or incomplete. Open it and save it again, as xlsx or CSV.",
        ) from None
    return partial(_rows, grid, reading)


def _sheets(body: bytes, reading: Reading, limits: TableLimits) -> list[Sheet]:
    if body.startswith(XLS_START):
        return isolated_sheets(body, limits)
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
            return open_sheets(repacked(archive, limits))
        if "content.xml" in archive.namelist():
            return ods_sheets(archive, reading, limits)
    raise refusal(
        "unknown_format",
        "The file is a zip archive, but not an xlsx or ods workbook. "
        "Unpack it, or save the table as xlsx or CSV.",
    )


def _rows(grid: Grid, reading: Reading) -> Iterator[Row]:
    """A cell that is merged down a column is saved in its first row, and is read into each."""
    starting: dict[int, dict[int, int]] = {}
    for column, first, last in grid.merged:
        starting.setdefault(first, {})[column] = last
    merged: dict[int, tuple[int, Cell]] = {}
    for line, raw in enumerate(grid.rows(), 1):
        if raw is None:
            raise refusal(
                "date_too_large",
                f"Line {line} has a cell that is formatted as a date or a time, but whose number "
                "is too large for one. Correct it, or format it as a number.",
                line=line,
            )
        if not raw:
            continue
        cells: list[Cell] = [tidy(cell) if isinstance(cell, str) else cell for cell in raw]
        if UNSAVED in cells:
            cells = ["" if cell == UNSAVED else cell for cell in cells]
            reading.warn_once(
                "unsaved_formulas",
                f"Formulas have no saved value, first in line {line}, so their cells were read as "
                "missing. Open the workbook in a spreadsheet, recalculate it and save it.",
                line=line,
            )
        # Fill only rows of data, so that a two-row header or an empty row stays as it is.
        is_data = bool(merged) and any(map(is_value, cells))
        for index, (last_line, cell) in merged.items():
            if is_data and line <= last_line and cells[index] == "" != cell:
                cells[index] = cell
                reading.warn_once(
                    "merged_cells",
                    f"A merged cell was read into each of its rows, as {quote(label(cell))} "
                    f"into line {line}. If those rows have no value there, unmerge the cells.",
                    line=line,
                )
        merged |= {index: (last, cells[index]) for index, last in starting.get(line, {}).items()}
        yield Row(line, cells)


def _choose_sheet(sheets: list[Sheet], reading: Reading) -> Grid:
    """The sheet asked for, else the first visible one that is more than a page of notes."""
    names, asked = [sheet.name for sheet in sheets], reading.options.sheet
    reading.sheets = tuple(sheet.name for sheet in sheets if sheet.is_table)
    if asked is not None:
        (index,) = match_names([asked], names)
        if index is None and re.fullmatch("[0-9]{1,6}", asked) and 1 <= int(asked) <= len(names):
            index = int(asked) - 1
        if index is None:
            statement = f"The workbook has no sheet {quote(asked)}. It has {quoted(names, 30)}."
            remedy = option("sheet", ASK, "to choose one by its name, or its position from 1")
            raise bad_option("sheet", Note("unknown_sheet", statement, {}, (remedy,)))
        reading.sheet = names[index]
        return sheets[index].load()
    tables = [sheet for sheet in sheets if sheet.is_table]
    chosen, name, filled = None, "", []
    for sheet in [sheet for sheet in tables if sheet.visible] or tables:
        grid = sheet.load()
        cells = grid.height * grid.width
        filled += [sheet.name] if cells else []
        if cells and (chosen is None or _is_notes(chosen, cells)):
            chosen, name = grid, sheet.name
    if chosen is None:
        raise refusal("empty_file", "The workbook is empty. Send one with a header and rows.")
    reading.sheet = name
    if others := [other for other in filled if other != name]:
        reading.warn(
            "sheet_chosen",
            f"Sheet {quote(name)} was read, and not {quoted(others)}.",
            option("sheet", ASK if others[1:] else others[0], "to read another"),
            sheet=name,
            sheets=reading.sheets,
        )
    return chosen


def _is_notes(grid: Grid, other_cells: int) -> bool:
    """Whether a sheet is smaller than another, and either tiny beside it or bare of numbers."""
    cells = grid.height * grid.width
    if cells >= other_cells:
        return False
    if 10 * cells < other_cells and grid.height < 10:
        return True
    rows = islice(filter(None, grid.rows()), 50)
    return sum(any(type(cell) in (int, float) for cell in row) for row in rows) < 2
