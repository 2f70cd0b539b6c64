"""An xlsx workbook with cells added to the right of one sheet's table.

They are put into the sheet's XML as it stands. A library that loads and saves the workbook, such as
openpyxl, drops its charts, its pictures and the saved value of every formula.
"""

import io
import re
import zipfile
from array import array
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape

import numpy as np

from app.tables.cells import Reading
from app.tables.formats.archives import read_part
from app.tables.formats.parts import REFERENCE, column_letters, column_number, parts_of
from app.tables.options import TableLimits
from app.tables.original.added import Added, blocks
from app.tables.table import HOURS
from app.tables.text import Cell
from core.stages import pulse

_BLOCK = 2**20
_LAST_COLUMN = 16_384
# The built-in number formats 0%, 0.00% and [h]:mm:ss.
_FORMATS = 9, 10, 46
_NO_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _UnusualError(Exception):
    """Cells cannot safely be put into this XML."""


class _Row(NamedTuple):
    """`end` is where its cells end in the XML, and `prefix` that of its tag. `blanks` index the
    sheet's empty cells after its last value. `style` is that of the value."""

    end: int
    prefix: str
    blanks: range
    style: str


class _Sheet:
    """The rows of a sheet at the sorted `lines`, and the last column that is filled or merged.

    A sheet may hold millions of empty rows and cells, at a few bytes each. So other rows are not
    kept, and of an empty cell only its column and where it starts.
    """

    def __init__(self, xml: bytes, lines: list[int]) -> None:
        self.rows: dict[int, _Row] = {}
        self.blank_columns, self.blank_starts = array("H"), array("Q")
        self.width, self.data_start, self.prefix = 0, 0, ""
        parser, wanted = expat.ParserCreate(), set(lines)
        row = column = first_blank = 0
        style = last_style = ""

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, first_blank, style, last_style
            name = tag.rpartition(":")[2]
            if name == "c":
                reference = REFERENCE.fullmatch(attributes.get("r", ""))
                column = column_number(reference[1]) if reference else column + 1
                style = attributes.get("s", "")
                if row in wanted and column <= _LAST_COLUMN:
                    self.blank_columns.append(column)
                    self.blank_starts.append(parser.CurrentByteIndex)
            elif name in ("v", "is", "f") and column:
                self.width, last_style = max(self.width, column), style
                del self.blank_columns[first_blank:], self.blank_starts[first_blank:]
            elif name == "row":
                row, column = int(attributes.get("r", row + 1)), 0
                first_blank = len(self.blank_starts)
            elif name == "sheetData" and not self.data_start:
                self.data_start, self.prefix = parser.CurrentByteIndex, tag.removesuffix(name)
            elif name == "mergeCell":
                corner = REFERENCE.fullmatch(attributes.get("ref", "").rpartition(":")[2])
                if corner and int(corner[2]) >= lines[0]:
                    self.width = max(self.width, column_number(corner[1]))

        def end(tag: str) -> None:
            nonlocal column
            if tag.rpartition(":")[2] == "row":
                column, blanks = 0, range(first_blank, len(self.blank_starts))
                if row in wanted:
                    prefix = tag.removesuffix("row")
                    self.rows[row] = _Row(parser.CurrentByteIndex, prefix, blanks, last_style)

        def doctype(*_: object) -> None:
            raise _UnusualError  # What an entity stands for has no place among the bytes.

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.StartDoctypeDeclHandler = doctype
        for offset in range(0, len(xml), _BLOCK):
            pulse()
            parser.Parse(xml[offset : offset + _BLOCK])

    def cell_start(self, line: int, column: int) -> int:
        """Where a row's empty cells from this column on start, or else where its cells end."""
        row = self.rows[line]
        later = (self.blank_starts[k] for k in row.blanks if self.blank_columns[k] >= column)
        return next(later, row.end)


def xlsx_copy(
    body: bytes, reading: Reading, added: Sequence[Added], limits: TableLimits
) -> bytes | None:
    """None for a workbook that is not laid out as usual, or has no room."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if (parts := parts_of(archive, reading.sheet)) is None:
            return None
        limits.check_decompressed(sum(part.file_size for part in archive.infolist()))
        xml = read_part(archive, parts.sheet)
        lines = sorted([*reading.header_lines, *reading.lines])
        try:
            sheet = _Sheet(xml, lines)
        except _UnusualError:
            return None
        first = 1 + sheet.width
        ends = [sheet.rows[line].end if line in sheet.rows else -1 for line in lines]
        usual = b"\0" not in xml[:4] and 0 < sheet.data_start < min(ends) and ends == sorted(ends)
        if not usual or first + len(added) - 1 > _LAST_COLUMN:
            return None
        styles, numbers = _with_formats(
            read_part(archive, parts.styles) if parts.styles else b"", added
        )
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as target:
            for name in dict.fromkeys(archive.namelist()):
                with target.open(name, "w") as part:
                    if name == parts.sheet:
                        cells = _cells(
                            sheet, lines, set(reading.header_lines), added, numbers, first
                        )
                        part.writelines(_spliced(xml, sheet, cells, added, first))
                    elif name == parts.styles:
                        part.write(styles)
                    else:
                        part.write(read_part(archive, name))
    return copy.getvalue()


def _with_formats(styles: bytes, added: Sequence[Added]) -> tuple[bytes, list[str]]:
    """The workbook's styles with those that the columns need, and each column's among them."""
    found = re.search(rb"<(\w+:|)cellXfs\b[^<>]*>", styles)
    end = styles.find(b"</%bcellXfs>" % found[1], found.end()) if found else -1
    if found is None or end < 0 or not any(each.unit for each in added):
        return styles, [""] * len(added)
    prefix, own = found[1], styles[found.end() : end]
    known = sum(1 for _ in re.finditer(rb"<(?:\w+:)?xf\b", own))
    template = b'<%bxf numFmtId="%d" fontId="0" fillId="0" borderId="0" applyNumberFormat="1"/>'
    new = b"".join(template % (prefix, number) for number in _FORMATS)
    listing = b'<%bcellXfs count="%d">%b%b' % (prefix, known + len(_FORMATS), own, new)

    def style(each: Added) -> str:
        if each.places is None or not each.unit:
            return ""
        return str(known + (2 if each.unit == HOURS else int(np.max(each.places) > 2)))

    return styles[: found.start()] + listing + styles[end:], list(map(style, added))


def _cells(
    sheet: _Sheet,
    lines: list[int],
    headers: set[int],
    added: Sequence[Added],
    styles: list[str],
    first: int,
) -> Iterator[tuple[int, bytes]]:
    """Each line with the XML of its new cells. Text is inline, and so is never a formula."""
    letters = [column_letters(first + index) for index in range(len(added))]

    def written(p: str, cell: Cell, place: str, style: str) -> str:
        start = f'<{p}c r="{place}"' + f' s="{style}"' * style.isdecimal()
        if isinstance(cell, str):
            text = escape(_NO_XML.sub(lambda odd: f"_x{ord(odd[0]):04X}_", cell))
            return f'{start} t="inlineStr"><{p}is><{p}t>{text}</{p}t></{p}is></{p}c>'
        return "" if cell is None else f"{start}><{p}v>{cell}</{p}v></{p}c>"

    def column(each: Added, style: str, rows: slice) -> Sequence[Cell]:
        cells = each.cells(rows)
        if each.unit != HOURS or not style:
            return cells
        # A workbook counts time in days, and cannot show a negative one.
        pairs = zip(cells, each.texts(rows, "."), strict=True)
        return [c / 24 if isinstance(c, float) and c >= 0 else text or None for c, text in pairs]

    data = (
        cells
        for rows in blocks(added)
        for cells in zip(
            *(column(*pair, rows) for pair in zip(added, styles, strict=True)), strict=True
        )
    )
    names = [each.name for each in added]
    for line in lines:
        row, places = sheet.rows[line], (f"{letter}{line}" for letter in letters)
        cells, looks = (
            (names, [row.style] * len(added)) if line in headers else (next(data), styles)
        )
        xml = "".join(map(written, repeat(row.prefix), cells, places, looks))
        yield line, xml.encode("ascii", "xmlcharrefreplace")


def _spliced(
    xml: bytes,
    sheet: _Sheet,
    cells: Iterator[tuple[int, bytes]],
    added: Sequence[Added],
    first: int,
) -> Iterator[bytes]:
    """Empty cells that stand where the new ones go are dropped."""
    done = sheet.data_start
    yield _widened(xml[:done], sheet.prefix, added, first)
    for line, new in cells:
        yield xml[done : sheet.cell_start(line, first)] + new
        done = sheet.cell_start(line, first + len(added))
    yield xml[done:]


def _widened(head: bytes, prefix: str, added: Sequence[Added], first: int) -> bytes:
    """A sheet's opening, with its extent and, unless it gives them, the new columns' widths."""

    def extent(old: re.Match[bytes]) -> bytes:
        last = max(column_number(old[2].decode()), first + len(added) - 1)
        return old[1] + column_letters(last).encode()

    head = re.sub(rb'(dimension ref="[A-Z]+[0-9]+:)([A-Z]{1,3})', extent, head, count=1)
    if any(int(last) >= first for last in re.findall(rb' max="([0-9]{1,9})"', head)):
        return head
    widths = "".join(
        f'<{prefix}col min="{at}" max="{at}" width="{min(len(each.name) + 3, 60)}"/>'
        for at, each in enumerate(added, first)
    ).encode()
    opening, closing = f"<{prefix}cols>".encode(), f"</{prefix}cols>".encode()
    if closing in head:
        return head.replace(closing, widths + closing, 1)
    return head if opening[:-1] in head else head + opening + widths + closing
