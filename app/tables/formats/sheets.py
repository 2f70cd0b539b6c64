"""A workbook's sheets as plain cells, from calamine.

This file also runs as a program, so it imports nothing from the project: see `isolated.py`.
"""

import io
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

Value = str | float | int | bool
# The program's exit codes.
UNREADABLE, TOO_MANY_CELLS, TOO_MANY_BYTES = 3, 4, 5
_DAY_ZERO = datetime(1899, 12, 31)


class Grid(NamedTuple):
    """`rows` start at the sheet's first row, and at its first column that is used.

    `merged` holds the column, first line and last line of each cell that is merged downwards.
    An empty row has no cells. One that calamine cannot convert is None, and is the last.
    """

    height: int
    width: int
    merged: Sequence[Sequence[int]]
    rows: Callable[[], Iterator[list[Value] | None]]
    first_column: int = 0


class Sheet(NamedTuple):
    name: str
    is_table: bool
    visible: bool
    load: Callable[[], Grid]


def open_sheets(source: io.BytesIO, is_xls: bool = False) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(source)

    def load(index: int) -> Grid:
        sheet = workbook.get_sheet_by_index(index)
        first = sheet.start[1] if sheet.start else 0
        merged = [
            (left - first, top + 1, bottom + 1)
            for (top, left), (bottom, right) in sheet.merged_cell_ranges or ()
            if left == right and 0 <= left - first < sheet.width
        ]
        return Grid(sheet.height, sheet.width, merged, partial(_rows, sheet, is_xls), first)

    return [
        Sheet(
            sheet.name,
            sheet.typ == SheetTypeEnum.WorkSheet,
            sheet.visible == SheetVisibleEnum.Visible,
            partial(load, index),
        )
        for index, sheet in enumerate(workbook.sheets_metadata)
    ]


def is_panic(error: BaseException) -> bool:
    """Rust's panics arrive as a class that cannot be imported, and is no Exception."""
    return type(error).__name__ == "PanicException"


def _rows(sheet: "CalamineSheet", is_xls: bool) -> Iterator[list[Value] | None]:
    try:
        for raw in sheet.iter_rows() if sheet.start else ():
            if raw.count("") == len(raw):
                yield []
                continue
            yield [cell if type(cell) is float else _cell(cell, is_xls) for cell in raw]
    except BaseException as error:
        if not (isinstance(error, OverflowError | ValueError) or is_panic(error)):
            raise
        yield None


def _cell(cell: object, is_xls: bool) -> Value:
    # Calamine gives 30:00 as a date in 1900, and only in xlsx can the cell's format be seen.
    if is_xls and isinstance(cell, date) and (cell.year, cell.month) in ((1900, 1), (1900, 2)):
        cell = datetime.fromisoformat(cell.isoformat()) - _DAY_ZERO
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        return duration(cell.total_seconds())
    return cell if isinstance(cell, int | float) else str(cell)


def duration(seconds: float) -> str:
    """As -30:00:00.000."""
    minutes, milliseconds = divmod(round(abs(seconds) * 1000), 60_000)
    return f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _dump(most_cells: int, most_bytes: int, most_memory: int, most_seconds: int) -> int:
    """Write the workbook on standard input as JSON lines: each sheet's facts, then its rows."""
    import resource

    for kind, most in [
        (resource.RLIMIT_AS, most_memory),
        (resource.RLIMIT_CPU, most_seconds),
        (resource.RLIMIT_CORE, 0),
    ]:
        # The system may have a lower limit already, or lack this kind.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    body = sys.stdin.buffer.read()
    for sheet in open_sheets(io.BytesIO(body), is_xls=not body.startswith(b"PK")):
        grid = sheet.load()
        if (most_cells := most_cells - grid.height * grid.width) < 0:
            return TOO_MANY_CELLS
        print(json.dumps({"sheet": sheet[:3], "grid": grid[:3]}))
        for row in grid.rows():
            line = json.dumps(row, separators=(",", ":"))
            if (most_bytes := most_bytes - len(line)) < 0:
                return TOO_MANY_BYTES
            print(line)
    return 0


if __name__ == "__main__":
    from python_calamine import CalamineError

    try:
        sys.exit(_dump(*map(int, sys.argv[1:])))
    except MemoryError:
        sys.exit(TOO_MANY_BYTES)
    except CalamineError:
        sys.exit(UNREADABLE)
