"""Rows of a CSV or TSV file, or of columns aligned with spaces."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from app.errors import TooLargeError
from app.tables.cells import Reading, is_value
from app.tables.formats.dialect import Dialect, declared_delimiter, find_dialect
from app.tables.layout.shapes import Row, Run
from app.tables.options import bad_option, option, refusal
from core.stages import pulse
from core.values import ASK, Note

_LONGEST_ROW = 2**21
_FIRST_BLOCK, _LARGEST_BLOCK = 2**12, 2**17
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NAMES_LABEL = re.compile(r"^(columns?|data|fields|names|units|variables):\s*", re.IGNORECASE)
# Python lists these as text encodings, but no table is saved in one.
_NOT_FOR_FILES = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7"}
_ENCODING = option("encoding", ASK, "if its character set is shift_jis, gbk, cp1251 or another")


class TextFile(NamedTuple):
    body: bytes
    encoding: str
    dialect: Dialect
    mark: str

    def rows(self) -> Iterator[Row | Run]:
        return _rows(*self)


def text_file(body: bytes, reading: Reading) -> TextFile:
    encoding = _encoding(body, reading)
    lines = (line for block in _blocks(body, encoding) for line in _lines(block))
    dialect = find_dialect(lines, reading.options)
    reading.continental, reading.spaced = dialect.delimiter == ";", dialect.delimiter == " "
    return TextFile(body, encoding, dialect, reading.options.mark)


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


def _lines(block: str) -> Iterator[str]:
    for line in io.StringIO(block):
        _check_length(len(line))
        yield line


def _blocks(body: bytes, encoding: str) -> Iterator[str]:
    """Whole lines, each ended by \\n. The first blocks are small, since often no more is read."""
    stream, size = io.TextIOWrapper(io.BytesIO(body), encoding), _FIRST_BLOCK
    try:
        while block := stream.read(size):
            pulse()
            rest = stream.readline(_LONGEST_ROW + 1)
            _check_length(len(rest))
            block = (block + rest).replace("\0", "")
            yield block.removeprefix("\ufeff") if size == _FIRST_BLOCK else block
            size = min(2 * size, _LARGEST_BLOCK)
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


def _rows(body: bytes, encoding: str, dialect: Dialect, mark: str) -> Iterator[Row | Run]:
    delimiter, quote = dialect.delimiter, dialect.quote
    blocks, waiting = _blocks(body, encoding), deque[str]()
    text, row_length = "", 0

    def source() -> Iterator[str]:
        nonlocal text, row_length
        while True:
            while not waiting:  # A quoted cell goes on into the next block.
                if (block := next(blocks, None)) is None:
                    return
                waiting.extend(io.StringIO(block))
            text = waiting.popleft()
            # A quotation mark in a comment opens no cell.
            if mark and not row_length and text.startswith(mark) and text.count(quote) % 2:
                text = _without_open_quote(text, dialect, mark)
            # A quoted cell can span lines.
            row_length += len(text)
            _check_length(row_length)
            yield _unaligned(text) + "\n" if delimiter == " " else text

    reader, line = dialect.reader(source()), 1
    try:
        for block in blocks:
            if line > 1 and (columns := _even_columns(block, dialect, mark)):
                yield Run(line, columns)
                line += len(columns[0])
                continue
            waiting.extend(io.StringIO(block))
            while waiting:
                before, row_length = reader.line_num, 0
                cells = next(reader)
                if reader.line_num > before + 1:
                    _check_quotes(cells, line, delimiter)
                elif 0 < dialect.columns < len(cells) and quote not in text:
                    cells = _aligned_cells(text.strip(), dialect.columns, mark) or cells
                # A spreadsheet that expects commas pads a semicolon file with them when it saves.
                if cells and delimiter != "," and not cells[-1].strip(","):
                    cells[-1] = ""
                if not (line == 1 and declared_delimiter(delimiter.join(cells))):
                    yield Row(line, cells)
                line += reader.line_num - before
    except csv.Error:
        raise refusal(
            "cell_too_long",
            f"Line {line} starts a cell of more than {csv.field_size_limit():,} characters. "
            "Close its quotation mark, or shorten it.",
            line=line,
        ) from None


def _unaligned(line: str) -> str:
    """Columns that are aligned with spaces have any number of them in between and around."""
    return line.replace("\t", " ").strip()


def _even_columns(block: str, dialect: Dialect, mark: str) -> Sequence[Sequence[str]]:
    """A block's columns in one step, or none if some row needs the care that `_rows` takes."""
    delimiter, quoted = dialect.delimiter, dialect.quote in block
    lines = block.removesuffix("\n").split("\n")
    long = max(map(len, lines)) > csv.field_size_limit()
    if long or dialect.escape or (quoted and mark and mark in block):
        return ()
    columns: Sequence[Sequence[str]]
    if quoted or delimiter == " ":
        # An empty line at the end shows whether a quotation mark was left open.
        lines = [*(map(_unaligned, lines) if delimiter == " " else lines), ""]
        try:
            *rows, last = dialect.reader(lines)
        except csv.Error:
            return ()
        even = not last and len(rows) == len(lines) - 1 and len(set(map(len, rows))) == 1
        columns = list(zip(*rows, strict=True)) if even else ()
    elif len(counts := set(map(str.count, lines, repeat(delimiter)))) == 1:
        text, width = delimiter.join(lines), counts.pop() + 1
        cells = text.split(delimiter)
        if " " in text and (text.startswith(" ") or f"{delimiter} " in text):
            cells = list(map(str.lstrip, cells, repeat(" ")))
        columns = [cells[index::width] for index in range(width)]
    else:
        return ()
    padded = columns and delimiter != "," and ",\n" in "\n".join([*columns[-1], ""])
    return () if padded or 0 < dialect.columns < len(columns) else columns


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
