"""Rows of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from app.errors import InvalidError, TooLargeError
from app.tables.cells import Reading
from app.tables.columns.numbers import is_number
from app.tables.layout.header import Row
from app.tables.options import ReadOptions, bad_option

# Ties go to the first, so the comma, which is the likeliest to be part of a cell, comes last.
_DELIMITERS = ["\t", "|", ";", ","]
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
# The ASCII unit separator, which no text holds, leaves each line whole.
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 60
_SAMPLE_WIDTH = 1_000
_SAMPLE_CHARACTERS = 10_000
_LONGEST_ROW = 2**21


def delimited_rows(body: bytes, reading: Reading) -> Iterator[Row]:
    encoding = _encoding(body, reading)
    delimiter, quote, escape = _dialect(_Lines(body, encoding), reading.options)
    reading.continental = delimiter == ";"
    lines = _Lines(body, encoding)
    # Columns that are aligned with spaces have any number of them in between and around.
    source = (line.strip() + "\n" for line in lines) if delimiter == " " else lines
    reader = csv.reader(
        source, delimiter=delimiter, quotechar=quote, escapechar=escape, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            lines.row_length = 0
            if reader.line_num > line:
                _check_quotes(cells, line, delimiter)
            # A spreadsheet that expects commas pads a semicolon file with them when it saves.
            if cells and delimiter != "," and not cells[-1].strip(","):
                cells[-1] = ""
            if not (line == 1 and _declared_delimiter(delimiter.join(cells))):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise InvalidError(
            f"Line {line} starts a cell of more than {csv.field_size_limit():,} characters. "
            "Close its quotation mark, or shorten it."
        ) from None


def _encoding(body: bytes, reading: Reading) -> str:
    from charset_normalizer import from_bytes

    # Windows-1252 is no candidate, or it would win over valid UTF-8 that is rich in £ or °.
    match = from_bytes(body, cp_isolation=["utf_8", "utf_16"]).best()
    if match is not None:
        return match.encoding
    reading.warn(
        "encoding_guessed",
        "The file is not UTF-8, so it was read as Windows-1252. "
        "If names or labels look garbled, save it as CSV UTF-8.",
    )
    return "cp1252"


class _Lines:
    """The file's lines, refusing a row that is too long to split safely.

    A quoted cell can span lines, so the caller sets `row_length` to 0 wherever a row ends.
    """

    def __init__(self, body: bytes, encoding: str) -> None:
        codec = "utf_8_sig" if encoding == "utf_8" else encoding
        self.stream = io.TextIOWrapper(io.BytesIO(body), codec)
        self.row_length = 0

    def __iter__(self) -> Iterator[str]:
        try:
            while line := self.stream.readline(_LONGEST_ROW + 1):
                self.row_length += len(line)
                if self.row_length > _LONGEST_ROW:
                    raise TooLargeError(
                        f"A row is past the limit of {_LONGEST_ROW:,} characters. "
                        "Send a table with one row a line."
                    )
                yield line.replace("\0", "")
        except UnicodeError:
            raise InvalidError(
                "The body is not text in UTF-8, UTF-16 or Windows-1252. "
                "Send the table as CSV UTF-8, xlsx or Parquet."
            ) from None


def _declared_delimiter(line: str) -> str | None:
    """The separator that a first line such as `sep=;` gives to Excel."""
    match = re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n?', line, re.IGNORECASE)
    return match[1] if match else None


def _dialect(lines: _Lines, options: ReadOptions) -> tuple[str, str, str | None]:
    """The delimiter, quotation mark and escape character that CleverCSV scores highest."""
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    given = options.delimiter
    if given is not None:
        given = _DELIMITER_NAMES.get(given.lower(), given)
        if len(given) != 1 or given in '"\r\n\0':
            raise bad_option(
                "delimiter", "`delimiter` must be one character, such as ',' or ';', or 'tab'."
            )
    sample = []
    for number, line in enumerate(islice(lines, 2**20)):
        lines.row_length = 0
        given = given or (_declared_delimiter(line) if number == 0 else None)
        if number >= (options.skip or 0) and line.strip():
            sample.append(line)
            if len(sample) == _SAMPLE_LINES:
                break
    # CleverCSV is slow, so it gets the sample's last lines, which are below any title.
    text = "".join(line[:_SAMPLE_WIDTH].rstrip("\n") + "\n" for line in sample)
    text = text[-_SAMPLE_CHARACTERS:].partition("\n")[2] if len(text) > _SAMPLE_CHARACTERS else text
    quotings = [('"', "\\")] if '\\"' in text else []
    quotings += [('"', "")] if '"' in text else [('"', ""), ("'", "")]
    dialects = [SimpleDialect(d, *quoting) for d in given or _DELIMITERS for quoting in quotings]
    scores = ConsistencyDetector().compute_consistency_scores(text, dialects)
    best = max(dialects, key=lambda dialect: scores[dialect].Q or 0)
    if given or not sample or _is_delimited(sample, best.delimiter):
        return best.delimiter, best.quotechar, best.escapechar or None
    return " " if _is_aligned(sample) else _NO_DELIMITER, '"', None


def _is_delimited(sample: list[str], delimiter: str) -> bool:
    """Whether the delimiter separates columns, rather than only occurs in a title or in 1,5."""
    lines = [_unquoted(line).strip(" \n") for line in sample]
    if " " not in lines[0] and delimiter not in lines[0] and all(map(is_number, lines[1:])):
        return False
    count = sum(delimiter in line for line in lines)
    # Most lines hold it, or a short table stands below a long preamble.
    return 2 * count >= len(lines) or (count > 2 and "," in lines[-1])


def _is_aligned(sample: list[str]) -> bool:
    """Whether runs of spaces separate columns of numbers, which CleverCSV cannot detect."""
    rows = [_unquoted(line).split() for line in sample if not line.lstrip().startswith("#")]
    lower = rows[len(rows) // 2 :]
    aligned = len({len(cells) for cells in lower}) == 1 and len(rows[0]) > 1 and len(lower[0]) > 1
    return aligned and all(any(map(is_number, cells)) for cells in lower)


def _unquoted(line: str) -> str:
    """The line with a letter in place of each quoted cell."""
    return re.sub(r'"[^"]*"', "q", line)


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
