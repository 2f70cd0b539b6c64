"""Rows of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from app.errors import InvalidError, TooLargeError
from app.tables.cells import Reading
from app.tables.columns.numbers import is_number
from app.tables.layout.header import Row
from app.tables.options import bad_option

# In order of preference: nearly any bytes are valid in the last.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|"]
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 10_000
_LONGEST_ROW = 2**21


class _Dialect(NamedTuple):
    delimiter: str
    quotechar: str = '"'
    escapechar: str | None = None


def delimited_rows(body: bytes, reading: Reading) -> Iterator[Row]:
    encoding = _encoding(body)
    if encoding == "cp1252":
        reading.warn(
            "encoding_guessed",
            "The file is not UTF-8, so it was read as Windows-1252. "
            "If names or labels look garbled, save it as CSV UTF-8.",
        )
    dialect = _dialect(_Lines(body, encoding), reading)
    reading.continental = dialect.delimiter == ";"
    lines = _Lines(body, encoding)
    # Columns that are aligned with spaces have any number of them in between and around.
    source = (line.strip() + "\n" for line in lines) if dialect.delimiter == " " else lines
    reader = csv.reader(source, skipinitialspace=True, **dialect._asdict())
    line = 1
    try:
        for cells in reader:
            lines.row_length = 0
            if reader.line_num > line:
                _check_quotes(cells, line, dialect.delimiter)
            # A spreadsheet that expects commas pads a semicolon file with them when it saves.
            if cells and dialect.delimiter != "," and not cells[-1].strip(","):
                cells[-1] = ""
            if not (line == 1 and _declared(dialect.delimiter.join(cells))):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise InvalidError(
            f"Line {line} starts a cell of more than {csv.field_size_limit():,} characters. "
            "Close its quotation mark, or shorten it."
        ) from None


def _encoding(body: bytes) -> str:
    from charset_normalizer import from_bytes

    # The threshold turns off its judgement of prose, which a table of symbols does not pass.
    matches = from_bytes(body, cp_isolation=_ENCODINGS, threshold=1e3, preemptive_behaviour=False)
    if not matches:
        raise InvalidError(
            "The body is not text in UTF-8, UTF-16 or Windows-1252. "
            "Send the table as CSV UTF-8, xlsx or Parquet."
        )
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


class _Lines:
    """The file's lines. The caller sets `row_length` to 0 wherever a row ends."""

    def __init__(self, body: bytes, encoding: str) -> None:
        codec = "utf_8_sig" if encoding == "utf_8" else encoding
        self.stream = io.TextIOWrapper(io.BytesIO(body), codec, errors="replace")
        self.row_length = 0

    def __iter__(self) -> Iterator[str]:
        while line := self.stream.readline(_LONGEST_ROW + 1):
            self.row_length += len(line)
            if self.row_length > _LONGEST_ROW:
                raise TooLargeError(
                    f"A row is past the limit of {_LONGEST_ROW:,} characters. "
                    "Send a table with one row a line."
                )
            yield line.replace("\0", "")


def _declared(line: str) -> str | None:
    """The separator that a first line such as `sep=;` gives to Excel."""
    match = re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n?', line, re.IGNORECASE)
    return match[1] if match else None


def _dialect(lines: _Lines, reading: Reading) -> _Dialect:
    given = reading.options.delimiter
    if given is not None:
        given = _DELIMITER_NAMES.get(given.lower(), given)
        if len(given) != 1 or given in '"\r\n\0':
            raise bad_option(
                "delimiter", "`delimiter` must be one character, such as ',' or ';', or 'tab'."
            )
    sample = []
    for number, line in enumerate(islice(lines, 2**20)):
        lines.row_length = 0
        given = given or (_declared(line) if number == 0 else None)
        if number >= (reading.options.skip or 0) and line.strip():
            sample.append(line)
            if len(sample) == _SAMPLE_LINES:
                break
    candidates = [given] if given else _candidates(sample)
    if not candidates:
        # The unit separator, which no text holds, leaves each line whole.
        return _Dialect("\x1f")
    # The last lines are the likeliest to be the table's own, below any title.
    width = _SAMPLE_CHARACTERS // 10
    text = "".join(line if len(line) <= width else line[:width] + "\n" for line in sample)
    text = text[-_SAMPLE_CHARACTERS:].partition("\n")[2] if len(text) > _SAMPLE_CHARACTERS else text
    if len(candidates) == 1 and "'" not in text and '\\"' not in text:
        return _Dialect(candidates[0])
    from clevercsv import Detector

    found = Detector().detect(text, delimiters=candidates)
    if found is None or found.delimiter not in candidates:
        return _Dialect(candidates[-1])
    single = found.quotechar == "'" and '"' not in text and found.delimiter != "'"
    escaped = found.escapechar == "\\" and '\\"' in text and found.delimiter != "\\"
    return _Dialect(found.delimiter, "'" if single else '"', "\\" if escaped else None)


def _candidates(sample: list[str]) -> list[str]:
    """The separators that most lines hold: none, in a table of one column."""
    unquoted = [re.sub(r'"[^"]*"', "q", line).strip(" \n") for line in sample]
    if not unquoted:
        return []
    header, *rest = unquoted
    if not re.search("[,;\t| ]", header) and all(is_number(line) for line in rest):
        return []
    counts = {mark: sum(mark in line for line in unquoted) for mark in _DELIMITERS}
    most = max(counts.values())
    if 2 * most >= len(unquoted) or (most > 2 and "," in unquoted[-1]):
        return [mark for mark in _DELIMITERS if counts[mark] >= 0.8 * most]
    table = [line.split() for line in unquoted if not line.startswith("#")]
    lower = table[len(table) // 2 :]
    aligned = len({len(cells) for cells in lower}) == 1 and len(table[0]) > 1 and len(lower[0]) > 1
    return [" "] if aligned and all(any(map(is_number, cells)) for cells in lower) else []


def _check_quotes(cells: list[str], line: int, delimiter: str) -> None:
    """A cell may hold line breaks, but not whole rows: that is a quotation mark left open."""
    needed = max(1, len(cells) - 1)
    for cell in cells:
        rows = [part.count(delimiter) for part in cell.split("\n")[1:] if part]
        if rows and min(rows[:-1] or rows) >= needed and (len(rows) > 1 or cell.endswith("\n")):
            raise InvalidError(
                f"A quotation mark in line {line} is not closed, so its cell swallows the rows "
                "below. Close it, or double it if it is part of the text."
            )
