"""Rows of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time, timedelta
from typing import IO, TYPE_CHECKING
from xml.parsers import expat

from app.errors import InvalidError
from app.tables.cells import Reading, is_value
from app.tables.layout.header import Row
from app.tables.options import TableLimits, bad_option, too_large
from app.tables.text import Cell, label, match_names, quote, quoted, tidy

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_BLOCK = 2**16
_MOST_ERRORS = 100_000
_REFERENCE = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]{1,10})")
_DAMAGED = "The workbook is damaged or incomplete. Open it and save it again, as xlsx or CSV."


def workbook_rows(body: bytes, reading: Reading, limits: TableLimits) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    survey = _survey(body, limits)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(body)) as workbook:
            sheet = _choose_sheet(workbook, reading)
    except CalamineError:
        raise InvalidError(_DAMAGED) from None
    if sheet.start is None or sheet.end is None:
        return
    errors = survey.errors.get((sheet.end[0] + 1, sheet.end[1] + 1), {})
    merged = _MergedCells(sheet, reading)
    for line, raw in enumerate(sheet.iter_rows(), 1):
        cells = [cell if type(cell) is float else _cell(cell) for cell in raw]
        for column, error in errors.get(line, ()):
            if 0 <= (index := column - 1 - sheet.start[1]) < len(cells) and cells[index] == "":
                cells[index] = error
        merged.fill(line, cells)
        yield Row(line, cells)


class _MergedCells:
    """A cell that is merged down a column holds for each of its rows, but is saved in the first."""

    def __init__(self, sheet: "CalamineSheet", reading: Reading) -> None:
        self.reading = reading
        self.starting: dict[int, dict[int, int]] = {}
        self.open: dict[int, tuple[int, Cell]] = {}
        self.warned = False
        first_column = sheet.start[1] if sheet.start else 0
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            if left == right >= first_column:
                self.starting.setdefault(top + 1, {})[left - first_column] = bottom + 1

    def fill(self, line: int, cells: list[Cell]) -> None:
        # Only rows of data: a header of two rows must not become two headers, or a gap a row.
        if self.open and any(map(is_value, cells)):
            for index, (last_line, cell) in self.open.items():
                if line <= last_line and cells[index] == "" != cell:
                    cells[index] = cell
                    self._warn(line, cell)
        for index, last_line in self.starting.get(line, {}).items():
            if index < len(cells):
                self.open[index] = last_line, cells[index]

    def _warn(self, line: int, cell: Cell) -> None:
        if not self.warned:
            self.warned = True
            self.reading.warn(
                "merged_cells",
                f"A merged cell was read into each of its rows, as {quote(label(cell))} into line "
                f"{line}. If those rows have no value there, unmerge the cells.",
            )


def _cell(cell: object) -> Cell:
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell if isinstance(cell, int | float) else tidy(str(cell))


def _choose_sheet(workbook: "CalamineWorkbook", reading: Reading) -> "CalamineSheet":
    """The sheet asked for, else the first visible one that is more than a page of notes."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names, asked = workbook.sheet_names, reading.options.sheet
    if asked is not None:
        (index,) = match_names([asked], names)
        if index is None and re.fullmatch("[0-9]{1,6}", asked) and 1 <= int(asked) <= len(names):
            index = int(asked) - 1
        if index is None:
            raise bad_option(
                "sheet",
                f"The workbook has no sheet {quote(asked)}. Pass one of {quoted(names, 30)}, "
                "or its position counted from 1.",
            )
        return workbook.get_sheet_by_index(index)
    sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    visible = [s for s in sheets if s.visible == SheetVisibleEnum.Visible] or sheets
    chosen, size, filled = None, 0, []
    for name in (s.name for s in visible):
        sheet = workbook.get_sheet_by_name(name)
        cells = sheet.height * sheet.width
        filled += [name] if cells else []
        if cells > size and (chosen is None or _is_notes(chosen, cells)):
            chosen, size = sheet, cells
    if chosen is None:
        raise InvalidError("The workbook is empty. Send one with a header and rows.")
    if len(filled) > 1:
        others = quoted(name for name in filled if name != chosen.name)
        reading.warn(
            "sheet_chosen",
            f"Sheet {quote(chosen.name)} was read. To read {others} instead, pass `sheet`.",
        )
    return chosen


def _is_notes(sheet: "CalamineSheet", rival_cells: int) -> bool:
    if 10 * sheet.height * sheet.width < rival_cells and sheet.height < 10:
        return True
    rows = sheet.to_python(nrows=50)
    return sum(any(type(cell) in (int, float) for cell in row) for row in rows) < 2


def _survey(body: bytes, limits: TableLimits) -> "_Survey":
    """Measure what the reader would allocate, which a small file can make enormous."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            members = archive.infolist()
            if not any(m.filename.lower().endswith("workbook.xml") for m in members):
                raise InvalidError(
                    "The body is a zip archive, but not an xlsx workbook. "
                    "Unpack it, or save the table as xlsx or CSV."
                )
            limits.check_decompressed(sum(member.file_size for member in members))
            survey = _Survey(limits)
            for member in sorted(members, key=lambda m: "sharedstrings" not in m.filename.lower()):
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InvalidError(_DAMAGED)
                # The size that an archive declares is only a claim.
                member.file_size = limits.decompressed_bytes + _BLOCK
                with archive.open(member) as stream:
                    survey.read(member.filename.lower(), stream)
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError, ValueError):
        raise InvalidError(_DAMAGED) from None
    return survey


class _Survey:
    """Adds up a workbook's bytes, with shared strings counted at each use, and its sheets' areas.

    The reader holds a sheet as a full rectangle, so one far cell costs as much as a full sheet.
    It also blanks cells such as #DIV/0!, so `errors` keeps them by sheet (its last row and column)
    and row.
    """

    def __init__(self, limits: TableLimits) -> None:
        self.limits = limits
        self.size = self.area = 0
        self.strings: list[int] = []
        self.columns: dict[str, int] = {}
        self.row = self.column = self.last_row = self.last_column = 0
        self.cell_type = self.kind = ""
        self.errors: dict[tuple[int, int], dict[int, list[tuple[int, str]]]] = {}
        self.sheet_errors: dict[int, list[tuple[int, str]]] = {}
        self.error_count = 0

    def read(self, name: str, stream: IO[bytes]) -> None:
        self.row = self.column = self.last_row = self.last_column = 0
        parser = expat.ParserCreate()
        parser.buffer_text = True
        is_strings = "sharedstrings" in name
        parser.StartElementHandler = self._start_string if is_strings else self._start
        parser.CharacterDataHandler = self._string_text if is_strings else self._text
        is_xml = name.endswith(".xml") or ("sheets/" in name and not name.endswith("/"))
        while block := stream.read(_BLOCK):
            self.size += len(block)
            if is_xml:
                parser.Parse(block)
            self.limits.check_decompressed(self.size)
            if self.area + self.last_row * self.last_column > self.limits.cells:
                raise too_large(
                    f"{self.limits.cells:,} cells, counting the empty ones before the last",
                    "ERRORBAR_MAX_CELLS",
                )
        self.area += self.last_row * self.last_column
        # Sheets of one shape cannot be told apart here, so neither keeps its errors.
        end = self.last_row, self.last_column
        self.errors[end], self.sheet_errors = {} if end in self.errors else self.sheet_errors, {}

    def _start_string(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "si":
            self.strings.append(0)

    def _string_text(self, text: str) -> None:
        if self.strings:
            self.strings[-1] += len(text)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self.cell_type, self.kind = attributes.get("t", ""), ""
            self.column += 1
            if reference := _REFERENCE.fullmatch(attributes.get("r", "")):
                self.column, self.row = self._column(reference[1]), int(reference[2])
        elif tag in ("v", "is"):
            self.kind = self.cell_type
            self.last_row = max(self.last_row, self.row)
            self.last_column = max(self.last_column, self.column)
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0

    def _text(self, text: str) -> None:
        if self.kind == "s" and text.strip().isdigit():
            index = int(text)
            self.size += self.strings[index] if index < len(self.strings) else 0
        elif self.kind == "e" and self.error_count < _MOST_ERRORS:
            self.sheet_errors.setdefault(self.row, []).append((self.column, text[:20]))
            self.error_count += 1
        self.kind = ""

    def _column(self, letters: str) -> int:
        if letters not in self.columns:
            digits = [ord(letter) - ord("A") + 1 for letter in reversed(letters.upper())]
            self.columns[letters] = sum(digit * 26**power for power, digit in enumerate(digits))
        return self.columns[letters]
