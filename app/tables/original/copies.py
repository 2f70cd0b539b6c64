"""Choosing the form in which rows go back with their added columns."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from app.tables.formats.parquet import with_columns
from app.tables.formats.workbook import ZIP_START
from app.tables.layout.shapes import Rows, each_row
from app.tables.options import TableLimits
from app.tables.original.added import Added, blocks
from app.tables.original.text import TextCopy
from app.tables.original.xlsx import xlsx_copy
from app.tables.reading import File
from app.tables.table import Table
from app.tables.text import label, quoted
from app.tables.writing import as_text, csv_chunks, csv_lines
from core.values import Note

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PARQUET = "application/vnd.apache.parquet"
_CSV = "text/csv; charset=utf-8"
_CHUNK_BYTES = 2**17
_CHARSETS = {"cp125": "windows-125", "-le": "le", "-be": "be"}


class Copy(NamedTuple):
    """`size` counts the bytes that are held until the last chunk has been taken."""

    chunks: Iterator[bytes]
    media_type: str
    extension: str
    size: int = 0
    notes: tuple[Note, ...] = ()


def file_copy(file: File, added: Sequence[Added], decimal: str, limits: TableLimits) -> Copy:
    """`decimal` is the mark for a text file that suggests none."""
    if file.rows is None:
        columns = {each.name: each.cells(slice(None)) for each in added}
        return _whole(with_columns(file.body, columns, limits), PARQUET, "parquet")
    copy = _in_own_form(file, added, decimal, limits)
    if copy is None:
        statement = (
            "This kind of file cannot be written, so its table comes back as CSV, without formats "
            "or other sheets. To keep those, save it as xlsx."
        )
        note = Note("layout_not_kept", statement)
        copy = Copy(_grid_chunks(file.rows, file, added), _CSV, "csv", notes=(note,))
    if not file.reading.header_lines:
        names = [each.name for each in added]
        statement = f"The file has no header. The added columns are {quoted(names, 12)}."
        note = Note("columns_added", statement, {"columns": names})
        copy = copy._replace(notes=(*copy.notes, note))
    return copy


def table_copy(table: Table, added: Sequence[Added]) -> Copy:
    """CSV of a table that has no file."""
    columns = ({each.name: each.texts(rows, ".") for each in added} for rows in blocks(added))
    none: dict[str, list[str]] = {each.name: [] for each in added}
    return Copy(csv_chunks(table, chain([none], columns)), _CSV, "csv")


def _in_own_form(
    file: File, added: Sequence[Added], decimal: str, limits: TableLimits
) -> Copy | None:
    if file.text is not None:
        text = TextCopy(file.text, file.reading, decimal)
        charset = text.encoding
        for ours, registered in _CHARSETS.items():
            charset = charset.replace(ours, registered)
        kind, extension = {"\t": ("tab-separated-values", "tsv"), " ": ("plain", "txt")}.get(
            text.delimiter, ("csv", "csv")
        )
        copy = Copy(text.chunks(added), f"text/{kind}; charset={charset}", extension)
        return copy if text.is_possible else None
    # A part that was not needed for the table, such as a picture, may be damaged.
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        if file.body.startswith(ZIP_START) and (
            book := xlsx_copy(file.body, file.reading, added, limits)
        ):
            return _whole(book, XLSX, "xlsx")
    return None


def _whole(content: bytes, media_type: str, extension: str) -> Copy:
    chunks = (content[at : at + _CHUNK_BYTES] for at in range(0, len(content), _CHUNK_BYTES))
    return Copy(chunks, media_type, extension, len(content))


def _grid_chunks(rows: Rows, file: File, added: Sequence[Added]) -> Iterator[bytes]:
    """Each cell's value in its place. The byte-order mark tells a spreadsheet that it is UTF-8."""
    reading, headers = file.reading, set(file.reading.header_lines)

    def records() -> Iterator[list[str]]:
        texts = (
            zip(*(each.texts(part, ".") for each in added), strict=True) for part in blocks(added)
        )
        tails, data, done = chain.from_iterable(texts), set(reading.lines), 0
        for row in each_row(rows):
            yield from ([] for _ in range(row.line - 1 - done))
            cells, done = list(map(label, row.cells)), row.line
            if row.line in headers or row.line in data:
                cells += [""] * (reading.width - len(cells))
                names = (each.name for each in added)
                cells[reading.width :] = names if row.line in headers else next(tails)
            yield list(map(as_text, cells))

    yield b"\xef\xbb\xbf"
    every = records()
    while some := list(islice(every, 500)):
        yield csv_lines(some)
