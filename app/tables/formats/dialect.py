"""How the lines of a text file split into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable
from itertools import dropwhile, groupby
from typing import TYPE_CHECKING, NamedTuple

from app.tables.cells import is_missing, is_value
from app.tables.columns.numbers import is_number
from app.tables.options import ReadOptions, bad_option
from core.stages import pulse

if TYPE_CHECKING:
    from _csv import Reader

# Ties go to the first, so the comma, which is the likeliest to be part of a cell, comes last.
_DELIMITERS = ["\t", "|", ";", ","]
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
# The ASCII unit separator, which no text holds, leaves each line whole.
NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 60
_SAMPLE_WIDTH = 1_000
_SAMPLE_CHARACTERS = 10_000
_HEAD_LINES = 1_000
_HEAD_CHARACTERS = 2**18


class Dialect(NamedTuple):
    """`columns` is the number of them in a table that is aligned with spaces, and otherwise 0."""

    delimiter: str
    quote: str = '"'
    escape: str | None = None
    columns: int = 0

    def reader(self, lines: Iterable[str]) -> "Reader":
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )


def declared_delimiter(line: str) -> str | None:
    """The separator that a first line such as `sep=;` gives to Excel."""
    match = re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n?', line, re.IGNORECASE)
    return match[1] if match else None


def find_dialect(lines: Iterable[str], options: ReadOptions) -> Dialect:
    """The dialect that suits the table's own lines, whatever stands above and below them."""
    head, declared = _head(lines, options)
    given = _given_delimiter(options) or declared
    if not head:
        return Dialect(given or ",")
    sample, columns = _table_lines(head, [given] if given else [*_DELIMITERS, " "])
    best = _most_consistent(sample, [given] if given else _DELIMITERS)
    if given or _is_delimited(sample, best.delimiter):
        return best._replace(columns=columns if given == " " else 0)
    if columns and _is_aligned(sample, columns):
        return Dialect(" ", columns=columns)
    return Dialect(NO_DELIMITER)


def _given_delimiter(options: ReadOptions) -> str | None:
    if options.delimiter is None:
        return None
    given = _DELIMITER_NAMES.get(options.delimiter.lower(), options.delimiter)
    if len(given) != 1 or given in '"\r\n\0':
        raise bad_option(
            "delimiter", "The separator must be one character, such as ',' or ';', or 'tab'."
        )
    return given


def _head(lines: Iterable[str], options: ReadOptions) -> tuple[list[str], str | None]:
    """The first lines that are no comments, and the separator that the file declares."""
    head: list[str] = []
    marked: deque[str] = deque(maxlen=_SAMPLE_LINES)
    declared, size = None, 0
    for number, line in enumerate(lines):
        if number == 0:
            declared = declared_delimiter(line)
        if number < (options.skip or 0) or not line.strip():
            continue
        if options.mark and line.lstrip(" ").startswith(options.mark):
            # Below a header, or with no other line in the file, #ff0000,1 is likely data.
            if options.comment is None and re.match(r"#[^\s#]", line):
                marked.append(line[:_SAMPLE_WIDTH])
            continue
        head += [*marked, line] if head else [line]
        marked.clear()
        size += len(line)
        if len(head) >= (_SAMPLE_LINES if size > _HEAD_CHARACTERS else _HEAD_LINES):
            break
    return [*head, *marked], declared


def _table_lines(head: list[str], delimiters: list[str]) -> tuple[list[str], int]:
    """The longest run of lines that split alike, under the line above it.

    With them comes their number of cells if it is spaces that split them, and otherwise 0.
    """
    bare = [_unquoted(line) for line in head]
    size, start, stop, columns = 0.0, 0, len(head), 0
    for delimiter in delimiters:
        pulse()
        counts = [len(t.split()) - 1 if delimiter == " " else t.count(delimiter) for t in bare]
        end = 0
        for count, run in groupby(counts):
            length = len(list(run))
            end += length
            if not count:
                continue
            some = bare[end - length : end][:: -(length // 4 + 1)]
            values = max(_values(line, delimiter) for line in some)
            if length < (2 if values > 1 else 3) and 2 * length < len(head) - 1:
                continue
            # Prose and settings have a number here and there.
            weight = length * (0.1 * values if delimiter == " " and values < 2 else values + 0.2)
            if weight > size:
                size, columns = weight, (count + 1) * (delimiter == " ")
                start, stop = counts.index(count), len(counts) - counts[::-1].index(count)
                if not values:
                    start, stop = 0, len(head)
                elif columns and values > 1:
                    # Past settings such as `Gain: 2`, which have as many words as a row.
                    start = next(i for i in range(start, stop) if _values(bare[i], " ") > 1)
    return head[max(start - 1, 0) : stop][:_SAMPLE_LINES], columns


def _values(line: str, delimiter: str) -> int:
    return sum(map(is_value, line[:_SAMPLE_WIDTH].split(None if delimiter == " " else delimiter)))


def _most_consistent(sample: list[str], delimiters: list[str]) -> Dialect:
    """The delimiter, quotation mark and escape character that CleverCSV scores highest."""
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # CleverCSV is slow, so it gets the sample's last lines, which are below any title.
    lines = [line[:_SAMPLE_WIDTH].rstrip("\n") + "\n" for line in sample]
    text = "".join(lines)
    text = text[-_SAMPLE_CHARACTERS:].partition("\n")[2] if len(text) > _SAMPLE_CHARACTERS else text
    dialects = []
    for delimiter in delimiters:
        dialects += [SimpleDialect(delimiter, '"', "\\")] if '\\"' in text else []
        dialects.append(SimpleDialect(delimiter, '"', ""))
        if '"' not in text and "'" in text and _apostrophes_quote(lines, delimiter):
            dialects.append(SimpleDialect(delimiter, "'", ""))
    scores = ConsistencyDetector().compute_consistency_scores(text, dialects)
    best = max(dialects, key=lambda dialect: scores[dialect].Q or 0)
    return Dialect(best.delimiter, best.quotechar, best.escapechar or None)


def _apostrophes_quote(lines: list[str], delimiter: str) -> bool:
    """They may if they join no cells, or even out the rows. In `'90s,5',0.5` they do neither."""
    if delimiter == "'":
        return False
    plain, quoted = (
        [len(cells) for cells in csv.reader(lines, delimiter=delimiter, quotechar=quote)]
        for quote in "\"'"
    )
    return plain == quoted or len(set(quoted)) < len(set(plain))


def _is_delimited(sample: list[str], delimiter: str) -> bool:
    """Whether the delimiter separates columns, rather than only occurs in a title or in 1,5."""
    top, *rest = lines = [_unquoted(line).strip(" \n") for line in sample]
    names = len(top.split())
    cells = ([line] if names == 1 else line.split() for line in rest)
    if delimiter not in top and all(len(c) == names and all(map(is_number, c)) for c in cells):
        return False
    count = sum(delimiter in line for line in lines)
    # Most lines hold it, or a short table stands below a long preamble.
    return 2 * count >= len(lines) or (count > 2 and "," in lines[-1])


def _is_aligned(sample: list[str], columns: int) -> bool:
    """Whether runs of spaces separate columns, rather than the words of `12 kg` or `1 234`."""
    rows = [_unquoted(line).split() for line in sample]
    below = list(dropwhile(lambda c: len(c) != columns or not any(map(is_number, c)), rows))
    table = [cells for cells in below if len(cells) == columns]
    valued = sum(any(is_number(cell) or is_missing(cell) for cell in cells) for cells in table)
    if not table or 3 * valued < 2 * len(table) or 2 * len(table) < len(below):
        return False
    if len(rows[0]) > 1 or (len(rows[1]) == columns and not any(map(is_value, rows[1]))):
        return True
    apart = sum(all(map(is_value, cells)) and not is_value(" ".join(cells)) for cells in table)
    return 2 * apart > len(table)


def _unquoted(line: str) -> str:
    """The line with a letter in place of each quoted cell."""
    return re.sub(r'"[^"]*"', "q", line)
