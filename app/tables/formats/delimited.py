"""Rows of a CSV or TSV file, or of columns aligned with spaces."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from functools import partial

from app.errors import TooLargeError
from app.tables.cells import Reading, is_value
from app.tables.formats.dialect import Dialect, declared_delimiter, find_dialect
from app.tables.layout.shapes import Row, Rows
from app.tables.options import bad_option, option, refusal
from core.stages import pulse
from core.values import ASK, Note

_LONGEST_ROW = 2**21
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NAMES_LABEL = re.compile(r"^(columns?|data|fields|names|units|variables):\s*", re.IGNORECASE)
# Python lists these as text encodings, but no table is saved in one.
_NOT_FOR_FILES = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7"}
_ENCODING = option("encoding", ASK, "if its character set is shift_jis, gbk, cp1251 or another")


def delimited_rows(body: bytes, reading: Reading) -> Rows:
    encoding = _encoding(body, reading)
    dialect = find_dialect(_lines(body, encoding), reading.options)
    reading.continental, reading.spaced = dialect.delimiter == ";", dialect.delimiter == " "
    return partial(_rows, body, encoding, dialect, reading.options.mark)


def _encoding(body: bytes, reading: Reading) -> str:
    from charset_normalizer import from_bytes

    if reading.options.encoding is not None:
        return _known_encoding(reading.options.encoding)
    # With no chunk to judge, the first that decodes is taken. Scores made for prose would
    # prefer Windows-1252 to valid UTF-8 that is rich in £ or °.
    match = from_bytes(
        body, steps=1, chunk_size=0, cp_isolation=_USUAL_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise refusal(
            "unknown_encoding",
            "The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.",
            _ENCODING,
        )
    if match.encoding == "cp1252":
        reading.warn(
            "encoding_guessed",
            "The file is not UTF-8, so it was read as Windows-1252. If names "
            "or labels look garbled, that was wrong.",
            _ENCODING,
            encoding="cp1252",
        )
    return match.encoding


def _known_encoding(name: str) -> str:
    try:
        if codecs.lookup(name).name not in _NOT_FOR_FILES and "a".encode(name):
            return name
    except (LookupError, ValueError):
        pass
    raise bad_option(
        "encoding", "The encoding must be a character set, such as utf-8, shift_jis, gbk or cp1251."
    )


def _lines(body: bytes, encoding: str) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(body), encoding)
    try:
        for number, line in enumerate(iter(partial(stream.readline, _LONGEST_ROW + 1), "")):
            if number % 1024 == 0:
                pulse()
                line = line.removeprefix("\ufeff")
            _check_length(len(line))
            yield line.replace("\0", "")
    except UnicodeError:
        statement = f"The file is not text in {encoding}."
        note = Note("unknown_encoding", statement, {"encoding": encoding}, (_ENCODING,))
        raise bad_option("encoding", note) from None


def _check_length(characters: int) -> None:
    if characters > _LONGEST_ROW:
        statement = (
            f"A row is past the limit of {_LONGEST_ROW:,} characters. "
            "Send a table with one row a line."
        )
        raise TooLargeError(Note("row_too_long", statement, {"limit": _LONGEST_ROW}))


def _rows(body: bytes, encoding: str, dialect: Dialect, mark: str) -> Iterator[Row]:
    delimiter, quote = dialect.delimiter, dialect.quote
    text, row_length = "", 0

    def source() -> Iterator[str]:
        nonlocal text, row_length
        for text in _lines(body, encoding):
            # A quotation mark in a comment opens no cell.
            if mark and not row_length and text.startswith(mark) and text.count(quote) % 2:
                text = _without_open_quote(text, dialect, mark)
            # A quoted cell can span lines.
            row_length += len(text)
            _check_length(row_length)
            # Columns that are aligned with spaces have any number of them in between and around.
            yield text.replace("\t", " ").strip() + "\n" if delimiter == " " else text

    reader = csv.reader(
        source(),
        delimiter=delimiter,
        quotechar=quote,
        escapechar=dialect.escape,
        skipinitialspace=True,
    )
    line = 1
    try:
        for cells in reader:
            row_length = 0
            if reader.line_num > line:
                _check_quotes(cells, line, delimiter)
            elif 0 < dialect.columns < len(cells) and quote not in text:
                cells = _aligned_cells(text.strip(), dialect.columns, mark) or cells
            # A spreadsheet that expects commas pads a semicolon file with them when it saves.
            if cells and delimiter != "," and not cells[-1].strip(","):
                cells[-1] = ""
            if not (line == 1 and declared_delimiter(delimiter.join(cells))):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise refusal(
            "cell_too_long",
            f"Line {line} starts a cell of more than {csv.field_size_limit():,} characters. "
            "Close its quotation mark, or shorten it.",
            line=line,
        ) from None


def _without_open_quote(text: str, dialect: Dialect, mark: str) -> str:
    """`#12,"two lines` may start a row of data; `# a,"b` and `#set by,"me` do not."""
    first = text.partition(dialect.delimiter)[0]
    return text if re.fullmatch(r"#\w+", first) and mark == "#" else text.replace(dialect.quote, "")


def _aligned_cells(text: str, columns: int, mark: str) -> list[str] | None:
    """A line of too many words, split another way that gives one cell for each column.

    Names may hold single spaces, have a unit in brackets, follow `Columns:` or be a list.
    """
    marks = [mark] if mark and text.startswith(f"{mark} ") else []
    text = _NAMES_LABEL.sub("", text.removeprefix("".join(marks)).strip())
    for separator in (r"\s*,\s+",) * len(marks) + (r"\s{2,}|\t", r"\s+(?![\s(\[])"):
        cells = re.split(separator, text[:10_000])
        if len(cells) == columns and not any(_holds_several_values(cell) for cell in cells):
            return [*marks, *cells]
    return None


def _holds_several_values(cell: str) -> bool:
    return " " in cell and all(map(is_value, cell.split()))


def _check_quotes(cells: list[str], line: int, delimiter: str) -> None:
    """A cell may hold line breaks, but not whole rows: that is a quotation mark left open."""
    needed = max(1, len(cells) - 1)
    for cell in cells:
        rows = [part.count(delimiter) for part in cell.split("\n")[1:] if part]
        if rows and min(rows[:-1] or rows) >= needed and (len(rows) > 1 or cell.endswith("\n")):
            raise refusal(
                "open_quote",
                f"A quotation mark in line {line} is not closed, so its cell swallows the rows "
                "below. Close it, or double it if it is part of the text.",
                line=line,
            )
