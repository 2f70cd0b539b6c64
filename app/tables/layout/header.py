"""Finding the column names: they stand just above the longest run of lines of one shape."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from app.tables.cells import Reading
from app.tables.columns.bounds import is_bound
from app.tables.layout.comments import is_marked, without_comments, without_mark
from app.tables.layout.shapes import Line, Row, Shape, line_of, line_spacing, longest_run, shape_of
from app.tables.table import Expected
from app.tables.text import Cell, fold, label, name_key, quote, quoted

_ROWS_JUDGED = 100
_MOST_UNITS_ROWS = 2
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°²³^$€£].*|[kmcµμndMG]?(m|g|s|l|L|N|Pa|V|A|W|Wh|J|Hz|K|mol|bar)[23]?"
    r"|h|min|sec|days?|years?|ppm|ppb|rpm|psi|deg ?[CF]?|C|F|t|in|ft|lbs?|USD|EUR|units?"
)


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
    run = longest_run(plain) if options.skip is None else plain[:_ROWS_JUDGED]
    if not any(line.values for line in run):
        # Names and units may stand apart from a few rows of data.
        run += [line for line in _below(run[-1], plain) if line.length == run[0].length]
    shape = shape_of(run[1:] or run)
    lines = without_comments(every, shape, reading) or every
    top = lines[0] if options.skip is not None else _top(lines, run, shape, reading)
    header = None
    if options.header is not False:
        top = _commented_header(every, top, lines, shape, reading) or top
        named = _with_names(top, lines, expected) if expected and options.skip is None else None
        if named is not None and named is not top:
            top, shape = named, shape_of(_below(named, plain)[:_ROWS_JUDGED] or [named])
        said = options.header or options.skip_below is not None or named is not None
        header = top if said or _is_header(top, _below(top, lines), shape, reading) else None
    above = [line for line in every if line.number < top.number]
    _warn_of_title(above, reading)
    rows_above = sum(len(line.values) > 1 for line in above)
    if header is None:
        return Header(None, top.number, shape, rows_above)
    if not any(header is line for line in every):
        reading.warn(
            "header_comment",
            f"Line {header.number} is a comment that names the columns, so it was read as the "
            f"header, without its {quote(options.mark)}. To keep that, pass an empty `comment=`.",
        )
    start = _first_data_line(header, _below(header, lines), shape, reading)
    return Header(header.row.cells, start, shape, rows_above)


def _may_be_comment(line: Line, reading: Reading) -> bool:
    """Before the table's shape is known, only a line such as `#ff0000,1` is taken for none."""
    if not is_marked(line.row, reading.options.mark):
        return False
    values = len(line.values) >= (len(line.words) - 1 if reading.spaced else 0) and line.values
    return not (reading.options.comment is None and values and re.fullmatch(r"#\S+", line.texts[0]))


def _below(top: Line, lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.number > top.number]


def _top(lines: list[Line], run: list[Line], shape: Shape, reading: Reading) -> Line:
    """The line of names above the run's data, or else the table's first row."""
    if not shape.numeric:
        # Among words alone, only its place tells a header.
        full = (n for n in lines if shape.spans(n) and n.filled >= max(2, shape.filled - 1))
        return next(full, next(filter(shape.is_wide, lines), lines[0]))
    data = [shape.is_data(line) for line in run]
    first = next((line for i, line in enumerate(run) if all(data[i : i + 3])), run[-1])
    above = [line for line in lines if line.number < first.number]
    for index, line in reversed(list(enumerate(above))):
        if _could_name(line, shape, reading) and reading.options.header is not False:
            header = _first_of_header(lines, index, shape, reading)
            among_data = header is line and index > 0 and shape.is_data(lines[index - 1])
            if not (among_data and not lines[index - 1].is_setting and _is_doubtful(line, lines)):
                return header
        if shape.is_data(line) or (shape.is_wide(line) and shape.spans(line)):
            first = line
        elif reading.spaced and line.reach > shape.length:
            break
    # A header that is too short is taken all the same, so that the mismatch is reported.
    short = next((line for line in above if line.number == first.number - 1), None)
    if short and len(short.words) == short.length > 1 and not reading.spaced:
        return first if reading.options.header is False else short
    return first


def _could_name(line: Line, shape: Shape, reading: Reading) -> bool:
    """Spaces split prose too, so there a header needs a word for each column but R's row names."""
    if reading.spaced and line.length not in (shape.length, shape.length - 1):
        return False
    return shape.is_names(line)


def _first_of_header(lines: list[Line], index: int, shape: Shape, reading: Reading) -> Line:
    """The nearest words may be units, a row of remarks or a repeat. The header is then higher."""
    spacing, nearest = line_spacing(lines), lines[index]
    doubtful = _is_doubtful(nearest, lines)
    # What lies between `nearest` and the line in question: a gap just above it, rows, titles.
    gap = rows = titles = False
    for place in reversed(range(index)):
        line, lower = lines[place : place + 2]
        gap = gap or (not rows and lower.number > line.number + spacing)
        if not _could_name(line, shape, reading):
            is_row = shape.is_data(line) or _is_sparse_row(line, shape)
            rows, titles = rows or is_row, titles or not is_row
            # One word among numbers does not start a new table.
            lone = len(nearest.words & shape.numeric) == 1
            doubtful = doubtful or (lone and shape.is_data(line) and not line.is_setting)
            continue
        fits = line.reach <= max(shape.length, nearest.reach)
        if _names(line) < _names(nearest):
            higher = False
        elif list(map(fold, line.texts)) == list(map(fold, nearest.texts)):
            higher = True
        elif rows:
            higher = fits and (doubtful or not gap)
        elif gap or titles:
            higher = doubtful and _names(line) > _names(nearest)
        else:
            prose = _may_be_prose(lines[: place + 1], nearest, reading)
            higher = doubtful or (fits and bool(reading.options.skip_below or not prose))
        if higher:
            nearest, doubtful = line, _is_doubtful(line, lines)
            gap = rows = titles = False
        else:
            titles = titles or not _is_doubtful(line, [])
    return nearest


def _is_sparse_row(line: Line, shape: Shape) -> bool:
    return shape.spans(line) and 2 * line.filled >= shape.filled and not line.words & shape.numeric


def _may_be_prose(lines: list[Line], lower: Line, reading: Reading) -> bool:
    """Whether the last of `lines` could have as many cells as the one below it by chance."""
    line = lines[-1]
    longer = line.filled == 1 and len(" ".join(line.texts).split()) > len(lower.texts[0].split())
    listed = [
        n for n in lines[-2:] if n.is_setting and n.filled == 2 and n.number >= line.number - 1
    ]
    setting = len(listed) == 2 or line.texts[0].endswith(":")
    return longer or setting or reading.spaced or is_marked(line.row, reading.options.mark)


def _names(line: Line) -> int:
    return len({line.texts[column] for column in line.words})


def _is_doubtful(line: Line, lines: list[Line]) -> bool:
    """Whether words are unlike names: mostly units, or found again in their line or columns."""
    units = sum(bool(_UNIT.fullmatch(line.texts[column])) for column in line.words)
    return 2 * units > len(line.words) or _names(line) < len(line.words) or any(_recur(line, lines))


def _recur(line: Line, lines: list[Line]) -> list[bool]:
    """Whether each of a line's words is in the same column further down, as a level would be."""
    below = [other for other in _below(line, lines)[:_ROWS_JUDGED] if other.texts != line.texts]
    return [
        any(other.texts[column : column + 1] == [line.texts[column]] for other in below)
        for column in line.words
    ]


def _commented_header(
    every: list[Line], top: Line, lines: list[Line], shape: Shape, reading: Reading
) -> Line | None:
    """The comment just above the data, if it has a name for each column and `top` has fewer."""
    has_names = shape.is_names(top) if shape.numeric else not any(_recur(top, lines))
    if has_names and top.reach >= shape.reach:
        return None
    end = next(filter(shape.is_data, [top, *_below(top, lines)]), top).number
    shown, found = {line.number for line in lines}, None
    lengths = {line.length for line in _below(top, lines)}
    for line in reversed([line for line in every if line.number < end]):
        if line.number in shown:
            break
        names = line_of(without_mark(line.row, reading.options.mark))
        if not names.texts[0] and names.length > (1 if reading.spaced else shape.length):
            names = line_of(Row(names.number, names.row.cells[1:]))
        if not any(map(str.isalnum, "".join(names.texts))):
            continue
        worded = len(names.words) > len(names.values) or (names.words and len(names.values) > 1)
        spans = shape.spans(names) or (names.length in lengths and not reading.spaced)
        if worded and spans and shape.is_wide(names):
            found = names
            if not _is_doubtful(names, []):
                break
        elif reading.spaced or found:
            break
    return found


def _with_names(top: Line, lines: list[Line], expected: Sequence[Expected]) -> Line | None:
    """The line with the most of the names that a model needs: `top`, unless another has more."""
    wanted = {name_key(column.name) for column in expected}

    def count(line: Line) -> int:
        return len(wanted.intersection(name_key(label(cell)) for cell in line.row.cells))

    if count(top) >= max(1, sum(column.required for column in expected)):
        return top
    best = max([top, *lines[:_ROWS_JUDGED]], key=count)
    return best if count(best) else None


def _is_header(top: Line, below: list[Line], shape: Shape, reading: Reading) -> bool:
    """Whether the table's first line holds names. If that is in doubt, a warning says so."""
    if all(is_bound(top.texts[index]) for index in top.values):
        # In a line that holds no other value, <18 and >65 name columns.
        top = top._replace(values=set(), words=top.words | top.values)
    if top.words & shape.numeric or all(line.texts == top.texts for line in below):
        is_data = not top.words
    else:
        recur = _recur(top, below)
        is_data = bool(top.values & shape.numeric) or (len(recur) > 1 and all(recur))
    if not is_data:
        return True
    if _is_series(top, below[:_ROWS_JUDGED]):
        reading.warn(
            "numeric_header",
            f"Line {top.number} was read as the header although it holds numbers. "
            "If it is data, pass `header=false`.",
        )
        return True
    reading.warn(
        "no_header",
        f"Line {top.number} looks like data, not a header, so the columns were "
        "named column_1, column_2 and so on. If it does hold names, pass `header=true`; "
        "`header=false` confirms that it does not.",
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
            "second header row, and was left out. If it holds the column names, pass "
            f"`skip={line.number - 1}`; if it is data, `skip_below={start - header.number - 1}`.",
        )
        start = line.number + 1
    return start


def _is_units(line: Line, below: list[Line], shape: Shape) -> bool:
    words = [line.texts[column] for column in line.words & shape.numeric]
    units = [word for word in words if _UNIT.fullmatch(word)]
    if line.values:
        # "1" is the unit of a pure number.
        ones = all(line.texts[column] == "1" for column in line.values)
        sure = len(words) > len(line.values) or (units == words and not any(_recur(line, below)))
        return ones and bool(units) and sure
    rules = {i for i, text in enumerate(line.texts) if re.fullmatch("[-–—:=_]+", text)}
    return bool(units) or len(set(words)) > 1 or (len(rules) > 1 and line.words <= rules)


def _warn_of_title(lines: list[Line], reading: Reading) -> None:
    if lines:
        first, last = lines[0].number, lines[-1].number
        span = f"Lines {first} to {last}" if lines[1:] else f"Line {first}"
        reading.warn(
            "title_skipped",
            f"{span} ({quote(' '.join(lines[0].texts))}) above the table: left out as a title. "
            "If the table starts elsewhere, pass the number of lines above it as `skip`.",
        )
