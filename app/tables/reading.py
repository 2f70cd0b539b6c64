"""From a file or JSON rows to a typed table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from app.errors import InvalidError
from app.tables.cells import RawColumn, Reading
from app.tables.columns.bounds import bound_notes
from app.tables.columns.data_warnings import ends_in_totals, lone_column_notes, sentinel_notes
from app.tables.columns.forms import as_shown, with_table_mark
from app.tables.columns.kinds import MOST_FAULTS, read_column, read_expected
from app.tables.formats.delimited import TextFile, text_file
from app.tables.formats.parquet import parquet_columns
from app.tables.formats.records import Record, record_columns
from app.tables.formats.workbook import XLS_START, ZIP_START, workbook_rows
from app.tables.layout.grid import read_grid
from app.tables.layout.shapes import Rows
from app.tables.options import ReadOptions, TableLimits, refusal
from app.tables.table import Expected, Table
from app.tables.text import match_names, quote
from core.values import Action, Note

__all__ = ["File", "ReadOptions", "TableLimits", "read_file", "read_table", "table_from_rows"]

_NO_OPTIONS = ReadOptions()
_MOST_NOTES_PER_CODE = 10
_OTHER_FORMATS = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed. Send it unpacked",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture or a PDF. Send CSV, xlsx or Parquet",
    rb"\x89HDF|\x93NUMPY|ARROW1|SQLite format": "in another format. Send CSV, xlsx or Parquet",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "HTML or XML. Send CSV, xlsx or Parquet",
}
_SEND_BYTES = Action(
    "upload_again", "use `curl --data-binary @file`", "to send the file's own bytes"
)
_SEND_JSON = Action(
    "send_as_json", 'send {"rows": [...]} with Content-Type: application/json', "to have it read"
)


class File(NamedTuple):
    """A table with what it was read from. Parquet has no `rows`, and a workbook no `text`."""

    table: Table
    body: bytes
    reading: Reading
    rows: Rows | None = None
    text: TextFile | None = None


def read_table(
    body: bytes,
    content_type: str | None,
    options: ReadOptions,
    limits: TableLimits,
    expected: Sequence[Expected] | None = None,
) -> Table:
    return read_file(body, content_type, options, limits, expected).table


def read_file(
    body: bytes,
    content_type: str | None,
    options: ReadOptions,
    limits: TableLimits,
    expected: Sequence[Expected] | None = None,
) -> File:
    """Read a file. Its first bytes decide the format, since clients often send the wrong type.

    With `expected`, the columns that a model reads get the kinds they had in training.
    """
    reading = Reading(options)
    try:
        return _read_file(body, content_type, reading, limits, expected)
    except InvalidError as error:
        if reading.sheets:  # Another sheet may be the remedy, whatever is wrong with this one.
            facts = {**error.note.facts, "sheet": reading.sheet, "sheets": reading.sheets}
            error.note = error.note._replace(facts=facts)
        raise


def _read_file(
    body: bytes,
    content_type: str | None,
    reading: Reading,
    limits: TableLimits,
    expected: Sequence[Expected] | None,
) -> File:
    if body.startswith(b"PAR1") and (body.endswith(b"PAR1") or b"\0" in body[:1000]):
        with parquet_columns(body, reading, limits) as (columns, count):
            return File(_typed_table(columns, count, reading, expected), body, reading)
    text = None
    if body.startswith((ZIP_START, XLS_START)):
        rows = workbook_rows(body, reading, limits)
    else:
        _check_is_text(body, content_type or "", reading.options)
        limits.check_lines(body.count(b"\n"))
        text = text_file(body, reading)
        rows = text.rows
    columns = read_grid(rows, reading, limits, expected)
    table = _typed_table(columns, len(reading.lines), reading, expected)
    return File(_checked(table, reading) if expected is None else table, body, reading, rows, text)


def _checked(table: Table, reading: Reading) -> Table:
    """With a warning if its lines did not split, and without a last row of totals."""
    table = replace(table, warnings=(*lone_column_notes(table.columns), *table.warnings))
    if ends_in_totals(table):
        note = Note(
            "totals_row",
            f"Line {reading.lines[-1]} is the sum of the rows above it, so it was left out as a "
            "row of totals. If it is data, move it up.",
            {"line": reading.lines[-1]},
        )
        table = replace(table.take(slice(-1)), warnings=(*table.warnings, note))
    return table


def table_from_rows(
    rows: Sequence[Record],
    limits: TableLimits,
    expected: Sequence[Expected] | None = None,
    options: ReadOptions = _NO_OPTIONS,
    sure: bool = False,
) -> Table:
    """Read JSON rows. Strings are read as the cells of a file would be. `sure` is `Reading`'s."""
    reading = Reading(options, sure=sure)
    return _typed_table(
        record_columns(rows, reading, limits, expected), len(rows), reading, expected
    )


def _check_is_text(body: bytes, content_type: str, options: ReadOptions) -> None:
    start = body[:1000].removeprefix(b"\xef\xbb\xbf")
    for signature, advice in _OTHER_FORMATS.items():
        if re.match(signature, start):
            raise refusal("unknown_format", f"The file is {advice}.")
    if re.match(rb'\s*(\[\s*)?\{\s*"', start):
        statement = "The file is JSON, but was sent as another type."
        raise InvalidError(Note("unknown_format", statement, {}, (_SEND_JSON,)))
    if body and re.search("parquet|spreadsheetml", content_type) and b"\0" in start[::2][1:]:
        statement = "What was sent is not the xlsx or Parquet file that its type says."
        raise InvalidError(Note("unknown_format", statement, {}, (_SEND_BYTES,)))
    if re.fullmatch(rb"@?[^\s,;]+\.(csv|tsv|txt|dat|xlsx?|ods|parquet)\s*", start, re.IGNORECASE):
        statement = "What was sent is a file's name."
        raise InvalidError(Note("unknown_format", statement, {}, (_SEND_BYTES,)))
    declared = options.encoding is not None or start[:2] in (b"\xff\xfe", b"\xfe\xff")
    if len(re.findall(rb"[\x01-\x08]", start)) > 10 and not declared:
        raise refusal(
            "unknown_format", "The file is binary, in no known format. Send CSV, xlsx or Parquet."
        )


def _typed_table(
    raw: list[RawColumn], count: int, reading: Reading, expected: Sequence[Expected] | None
) -> Table:
    names = _unique_names([column.name for column in raw], reading)
    if expected is None:
        columns = [read_column(n, c.load(), reading) for n, c in zip(names, raw, strict=True)]
        columns = [as_shown(c, each.percentages) for c, each in zip(columns, raw, strict=True)]
        columns = with_table_mark(columns, reading)
        reading.notes += bound_notes(columns) + sentinel_notes(columns)
    else:
        found = match_names([column.name for column in expected], names)
        wanted = dict(zip(found, expected, strict=True))
        columns = [
            read_expected(names[index], column.load(), reading, wanted.get(index))
            for index, column in enumerate(raw)
        ]
    if reading.faults:
        raise InvalidError(reading.faults[0].note, reading.faults[:MOST_FAULTS])
    return Table(tuple(columns), count, capped(reading.notes), reading.sheets, reading.sheet)


def _unique_names(names: list[str], reading: Reading) -> list[str]:
    taken = set(names)
    copies: Counter[str] = Counter()
    distinct = []
    for name in names:
        copies[name] += 1
        if copies[name] > 1:
            while (renamed := f"{name}_{copies[name]}") in taken:
                copies[name] += 1
            taken.add(renamed)
            reading.warn(
                "duplicate_name",
                f"Another column named {quote(name)} became {quote(renamed)}.",
                column=renamed,
                name=name,
            )
            name = renamed
        distinct.append(name)
    return distinct


def capped(notes: list[Note]) -> tuple[Note, ...]:
    """The first few warnings of each code, then a count: a wide table can have one per column."""
    counts: Counter[str] = Counter()
    kept = []
    for note in notes:
        counts[note.code] += 1
        if counts[note.code] <= _MOST_NOTES_PER_CODE:
            kept.append(note)
    extra = counts - Counter(note.code for note in kept)
    kept += [
        Note(code, f"The same holds in {n:,} more columns.", {"more_columns": n})
        for code, n in extra.items()
    ]
    return tuple(kept)
