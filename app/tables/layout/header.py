"""Finding the column names: they stand just above the longest run of lines of one shape."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from app.tables.cells import Reading
from app.tables.columns.bounds import is_bound
from app.tables.layout.comments import is_marked, without_comments
from app.tables.layout.names import (
    ROWS_JUDGED,
    UNIT,
    commented_header,
    lines_below,
    recurring,
    top_line,
)
from app.tables.layout.shapes import Line, Row, Shape, line_of, longest_run, shape_of
from app.tables.options import option
from app.tables.table import Expected
from app.tables.text import Cell, label, name_key, quote, quoted
from core.values import ASK

_MOST_UNITS_ROWS = 2


class Header(NamedTuple):
    """`cells` is None where there is no header. The data start at line `start`.

    `rows_above` counts the lines of several values that were left out above it.
    """

    cells: Sequence[Cell] | None
    start: int
    shape: Shape
    rows_above: int


def find_header(head: list[Row], reading: Reading, expected: Sequence[Expected] | None) -> Header:
    """`head` holds the first rows that are not empty. Whatever is passed over gets a warning."""
    options = reading.options
    every = [line_of(row) for row in head]
    plain = [line for line in every if not _may_be_comment(line, reading)] or every
    run = longest_run(plain) if options.skip is None else plain[:ROWS_JUDGED]
    if not any(line.values for line in run):
        # Names and units may stand apart from a few rows of data.
        run += [line for line in lines_below(run[-1], plain) if line.length == run[0].length]
    shape = shape_of(run[1:] or run)
    lines = without_comments(every, shape, reading) or every
    top = lines[0] if options.skip is not None else top_line(lines, run, shape, reading)
    header = None
    if options.header is not False:
        top = commented_header(every, top, lines, shape, reading) or top
        named = _with_names(top, lines, expected) if expected and options.skip is None else None
        if named is not None and named is not top:
            top, shape = named, shape_of(lines_below(named, plain)[:ROWS_JUDGED] or [named])
        said = options.header or options.skip_below is not None or named is not None
        header = top if said or _is_header(top, lines_below(top, lines), shape, reading) else None
    above = [line for line in every if line.number < top.number]
    _warn_of_title(above, reading)
    rows_above = sum(len(line.values) > 1 for line in above)
    if header is None:
        return Header(None, top.number, shape, rows_above)
    if not any(header is line for line in every):
        reading.warn(
            "header_comment",
            f"Line {header.number} is a comment that names the columns, so it was read as the "
            f"header, without its {quote(options.mark)}.",
            option("comment", "", "to keep that"),
            line=header.number,
        )
    reading.header_lines = [header.number]
    start = _first_data_line(header, lines_below(header, lines), shape, reading)
    return Header(header.row.cells, start, shape, rows_above)


def _may_be_comment(line: Line, reading: Reading) -> bool:
    """Before the table's shape is known, only a line such as `#ff0000,1` is taken for none."""
    if not is_marked(line.row, reading.options.mark):
        return False
    valued = len(line.values) >= (max(1, len(line.words) - 1) if reading.spaced else 1)
    return not (reading.options.comment is None and valued and re.fullmatch(r"#\S+", line.texts[0]))


def _with_names(top: Line, lines: list[Line], expected: Sequence[Expected]) -> Line | None:
    """The line with the most of the names that a model needs: `top`, unless another has more."""
    wanted = {name_key(column.name) for column in expected}

    def count(line: Line) -> int:
        return len(wanted.intersection(name_key(label(cell)) for cell in line.row.cells))

    if count(top) >= max(1, sum(column.required for column in expected)):
        return top
    best = max([top, *lines[:ROWS_JUDGED]], key=count)
    return best if count(best) else None


def _is_header(top: Line, below: list[Line], shape: Shape, reading: Reading) -> bool:
    """Whether the table's first line holds names. If that is in doubt, a warning says so."""
    if all(is_bound(top.texts[index]) for index in top.values):
        # In a line that holds no other value, <18 and >65 name columns.
        top = top._replace(values=set(), words=top.words | top.values)
    if top.words & shape.numeric or all(line.texts == top.texts for line in below):
        is_data = not top.words
    else:
        recur = recurring(top, below)
        is_data = bool(top.values & shape.numeric) or (len(recur) > 1 and all(recur))
    if not is_data:
        return True
    if _is_series(top, below[:ROWS_JUDGED]):
        reading.warn(
            "numeric_header",
            f"Line {top.number} was read as the header although it holds numbers.",
            option("header", False, "if it is data"),
            line=top.number,
        )
        return True
    reading.warn(
        "no_header",
        f"Line {top.number} looks like data, not a header, so the columns were "
        "named column_1, column_2 and so on.",
        option("header", True, "if it does hold names"),
        option("header", False, "to confirm that it does not"),
        line=top.number,
    )
    return False


def _is_series(row: Line, below: list[Line]) -> bool:
    """Whether a row's numbers are names: years, wavelengths, or 0, 1, 2 from a data frame."""
    steps = _steps(row)
    if not steps or min(steps) <= 0 or not below:
        return False

    def years(other: Line) -> bool:
        return all(re.fullmatch(r"(19|20)\d\d", other.texts[column]) for column in other.values)

    if years(row):
        return not any(map(years, below[:3]))
    if any(_steps(other) == steps for other in below[:3]):
        return False
    counting = set(steps) == {1} and row.texts[min(row.values)] == "0"
    even = max(steps) < 1.001 * min(steps)
    # A word above a column of categories is its name if it does not recur as a level.
    columns = [{t for other in below for t in other.texts[c : c + 1]} for c in row.words]
    named = bool(row.words) and all(
        2 * len(levels) <= len(below) and row.texts[column] not in levels
        for column, levels in zip(row.words, columns, strict=True)
    )
    return named or (even and len(steps) > (1 if counting else 3))


def _steps(row: Line) -> list[float]:
    try:
        return [b - a for a, b in pairwise(float(row.texts[i]) for i in sorted(row.values))]
    except ValueError:
        return []


def _first_data_line(header: Line, below: list[Line], shape: Shape, reading: Reading) -> int:
    """Past the lines that `skip_below` counts, or else past rows of units."""
    start = header.number + 1
    if reading.options.skip_below is not None:
        return start + reading.options.skip_below
    for line in below[:-1][:_MOST_UNITS_ROWS]:
        if not _is_units(line, below, shape):
            break
        reading.warn(
            "units_row",
            f"Line {line.number} ({quoted(filter(None, line.texts), 4)}) looks like units or a "
            "second header row, and was left out.",
            option("skip", line.number - 1, "if it holds the column names"),
            option("skip_below", start - header.number - 1, "if it is data"),
            line=line.number,
        )
        start = line.number + 1
    return start


def _is_units(line: Line, below: list[Line], shape: Shape) -> bool:
    words = [line.texts[column] for column in line.words & shape.numeric]
    units = [word for word in words if UNIT.fullmatch(word)]
    if line.values:
        # "1" is the unit of a pure number.
        ones = all(line.texts[column] == "1" for column in line.values)
        sure = len(words) > len(line.values) or (units == words and not any(recurring(line, below)))
        return ones and bool(units) and sure
    rules = {i for i, text in enumerate(line.texts) if re.fullmatch("[-–—:=_]+", text)}
    return bool(units) or len(set(words)) > 1 or (len(rules) > 1 and line.words <= rules)


def _warn_of_title(lines: list[Line], reading: Reading) -> None:
    if lines:
        first, last = lines[0].number, lines[-1].number
        span = f"Lines {first} to {last}" if lines[1:] else f"Line {first}"
        reading.warn(
            "title_skipped",
            f"{span} ({quote(' '.join(lines[0].texts))}) above the table: left out as a title.",
            option("skip", ASK, "if the table has another number of lines above it"),
            line=first,
            last_line=last,
        )
