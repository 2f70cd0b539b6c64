"""Rows of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time, timedelta
from functools import lru_cache, reduce
from typing import TYPE_CHECKING
from xml.parsers import expat

from app.errors import InvalidError
from app.tables.cells import Reading, is_value
from app.tables.layout.header import Row
from app.tables.options import TableLimits, bad_option, too_large
from app.tables.text import Cell, label, match_names, quote, quoted, tidy

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_ERROR_TYPE = re.compile(rb' t="e"(?=[^<>]{0,200}>\s*<)')
_XML = ".xml", ".rels"
_REFERENCE = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]{1,10})")
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    expat.ExpatError,
    EOFError,
    RuntimeError,
    ValueError,
)
_DAMAGED = "The workbook is damaged or incomplete. Open it and save it again, as xlsx or CSV."


def workbook_rows(body: bytes, reading: Reading, limits: TableLimits) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(_repacked(body, limits)) as workbook:
            sheet = _choose_sheet(workbook, reading)
    except (CalamineError, *_ARCHIVE_ERRORS):
        raise InvalidError(_DAMAGED) from None
    return _sheet_rows(sheet, reading) if sheet.start else iter(())


def _sheet_rows(sheet: "CalamineSheet", reading: Reading) -> Iterator[Row]:
    """A cell that is merged down a column is saved in its first row, and is read into each."""
    first_column = sheet.start[1] if sheet.start else 0
    starting: dict[int, dict[int, int]] = {}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and 0 <= left - first_column < sheet.width:
            starting.setdefault(top + 1, {})[left - first_column] = bottom + 1
    merged: dict[int, tuple[int, Cell]] = {}
    warned = False
    for line, raw in enumerate(sheet.iter_rows(), 1):
        cells = [cell if type(cell) is float else _cell(cell) for cell in raw]
        # Fill only rows of data, so that a two-row header or an empty row stays as it is.
        is_data = bool(merged) and any(map(is_value, cells))
        for index, (last_line, cell) in merged.items():
            if is_data and line <= last_line and cells[index] == "" != cell:
                cells[index] = cell
                if not warned:
                    warned = True
                    reading.warn(
                        "merged_cells",
                        f"A merged cell was read into each of its rows, as {quote(label(cell))} "
                        f"into line {line}. If those rows have no value there, unmerge the cells.",
                    )
        merged |= {index: (last, cells[index]) for index, last in starting.get(line, {}).items()}
        yield Row(line, cells)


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


def _is_notes(sheet: "CalamineSheet", other_cells: int) -> bool:
    """Whether a sheet is tiny beside another, or has hardly any numbers."""
    if 10 * sheet.height * sheet.width < other_cells and sheet.height < 10:
        return True
    rows = sheet.to_python(nrows=50)
    return sum(any(type(cell) in (int, float) for cell in row) for row in rows) < 2


def _repacked(body: bytes, limits: TableLimits) -> io.BytesIO:
    """A copy of the workbook's XML that is within the limits, for calamine to read.

    Errors such as #DIV/0! are retyped as text in the copy, since calamine reads them as empty.
    """
    copy = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(body)) as source,
        zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        parts = {p.filename: p for p in source.infolist() if p.filename.lower().endswith(_XML)}
        if not any(name.lower().endswith("workbook.xml") for name in parts):
            raise InvalidError(
                "The body is a zip archive, but not an xlsx workbook. "
                "Unpack it, or save the table as xlsx or CSV."
            )
        cap = _SizeCap(limits, sum(part.file_size for part in parts.values()))
        for name in sorted(parts, key=lambda name: "sharedstrings" not in name.lower()):
            # Only with these methods does zipfile stop unpacking at the size asked for.
            if parts[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InvalidError(_DAMAGED)
            with source.open(name) as stream:
                xml = stream.read(parts[name].file_size)
            cap.check(xml)
            target.writestr(name, _ERROR_TYPE.sub(b' t="str"', xml))
    copy.seek(0)
    return copy


class _SizeCap:
    """Refuses a workbook that would be too large once calamine has loaded it.

    Calamine holds a sheet as a full rectangle, and copies a shared string into each cell that
    uses it. Either lets a few kilobytes take gigabytes, and a failed allocation ends the process.
    """

    def __init__(self, limits: TableLimits, unpacked_bytes: int) -> None:
        limits.check_decompressed(unpacked_bytes)
        self.limits = limits
        self.bytes = unpacked_bytes
        self.cells = 0
        self.string_lengths: list[int] = []

    def check(self, xml: bytes) -> None:
        """Count one more part of the workbook. The shared strings must come first."""
        row = column = height = width = 0
        in_string = is_shared = False
        lengths = self.string_lengths

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, height, width, in_string, is_shared
            tag = tag.rpartition(":")[2]
            if tag == "c":
                column, is_shared = column + 1, attributes.get("t") == "s"
                if reference := _REFERENCE.fullmatch(attributes.get("r", "")):
                    column, row = _column_number(reference[1]), int(reference[2])
            elif tag in ("v", "is"):
                height, width = max(height, row), max(width, column)
            elif tag == "row":
                row, column = int(attributes.get("r", row + 1)), 0
            elif tag == "si":
                in_string = True
                lengths.append(0)

        def text(content: str) -> None:
            if is_shared and content.strip().isdecimal() and int(content) < len(lengths):
                self.bytes += lengths[int(content)]
            elif in_string:
                lengths[-1] += len(content)

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = start, text
        parser.Parse(xml)
        self.limits.check_decompressed(self.bytes)
        self.cells += height * width
        if self.cells > self.limits.cells:
            raise too_large(
                f"{self.limits.cells:,} cells, counting the empty ones before the last",
                "ERRORBAR_MAX_CELLS",
            )


@lru_cache(2**14)
def _column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters.upper(), 0)
