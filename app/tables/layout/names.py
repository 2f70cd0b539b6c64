"""Which line above a table's data holds the names, when titles and units stand there too."""

import re

from app.tables.cells import Reading
from app.tables.layout.comments import is_marked, without_mark
from app.tables.layout.shapes import Line, Row, Shape, line_of, line_spacing
from app.tables.text import fold

ROWS_JUDGED = 100
UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°²³^$€£].*|[kmcµμndMG]?(m|g|s|l|L|N|Pa|V|A|W|Wh|J|Hz|K|mol|bar)[23]?"
    r"|h|min|sec|days?|years?|ppm|ppb|rpm|psi|deg ?[CF]?|C|F|t|in|ft|lbs?|USD|EUR|units?"
)


def lines_below(top: Line, lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.number > top.number]


def top_line(lines: list[Line], run: list[Line], shape: Shape, reading: Reading) -> Line:
    """The line of names above the run's data, or else the table's first row."""
    if not shape.numeric:
        # Among words alone, only its place tells a header.
        least = max(2, shape.filled - 1)
        full = (line for line in lines if line.length >= shape.reach and line.filled >= least)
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
    units = sum(bool(UNIT.fullmatch(line.texts[column])) for column in line.words)
    return (
        2 * units > len(line.words) or _names(line) < len(line.words) or any(recurring(line, lines))
    )


def recurring(line: Line, lines: list[Line]) -> list[bool]:
    """Whether each of a line's words is in the same column further down, as a level would be."""
    below = [other for other in lines_below(line, lines)[:ROWS_JUDGED] if other.texts != line.texts]
    return [
        any(other.texts[column : column + 1] == [line.texts[column]] for other in below)
        for column in line.words
    ]


def commented_header(
    every: list[Line], top: Line, lines: list[Line], shape: Shape, reading: Reading
) -> Line | None:
    """The comment just above the data, if it has a name for each column and `top` has fewer."""
    has_names = shape.is_names(top) if shape.numeric else not any(recurring(top, lines))
    if has_names and top.reach >= shape.reach:
        return None
    end = next(filter(shape.is_data, [top, *lines_below(top, lines)]), top).number
    shown, found = {line.number for line in lines}, None
    lengths = {line.length for line in lines_below(top, lines)}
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
