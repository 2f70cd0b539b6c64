"""Lines that start with `#`: comments, a header written as one, or data after all."""

import re
from itertools import zip_longest

from app.tables.cells import Reading
from app.tables.layout.shapes import Line, Row, Shape, line_of
from app.tables.text import label

_SPREADSHEET_ERROR = re.compile(r"#(N/?A|NAME\?|[A-Z/0]+!)")
# `#items` and `# of units` count something.
_COUNT_NAME = re.compile(r"#([^\s#]|\s+of\s)", re.IGNORECASE)


def is_marked(row: Row, mark: str) -> bool:
    first = row.cells[0]
    if not (mark and isinstance(first, str) and first.lstrip().startswith(mark)):
        return False
    return not _SPREADSHEET_ERROR.fullmatch(first.strip())


def without_comments(lines: list[Line], shape: Shape, reading: Reading) -> list[Line]:
    """The first lines of a file, less their comments. `#items` and a lone `#` name a column."""

    def is_comment(line: Line, following: Line | None) -> bool:
        if not is_marked(line.row, reading.options.mark):
            return False
        if reading.options.comment is not None or not shape.spans(line):
            return True
        if line.texts[0] != "#":
            return not _COUNT_NAME.match(line.texts[0])
        # Where spaces split, every comment starts with a lone #.
        last = following is not None and not is_marked(following.row, "#")
        return reading.spaced and not (last and shape.numbered)

    return [line for line, after in zip_longest(lines, lines[1:]) if not is_comment(line, after)]


def is_comment_below(row: Row, shape: Shape, reading: Reading) -> bool:
    """Unless `comment` was given, a line that has the table's shape is data: `#ff0000,1`."""
    if not is_marked(row, reading.options.mark):
        return False
    if reading.options.comment is not None or 0 in shape.numeric:
        return True
    line = line_of(row)
    if not shape.spans(line):
        return True
    if re.fullmatch(r"#[^\s#]+", line.texts[0]):
        return False
    lone = line.filled == 1 < shape.filled
    return lone or bool(line.words & shape.numeric) or (reading.spaced and line.texts[0] == "#")


def without_mark(row: Row, mark: str) -> Row:
    """A comment's cells, as `numpy.savetxt` writes a header."""
    first = re.sub(rf"^({re.escape(mark)})+", "", label(row.cells[0])).strip()
    return Row(row.line, [first, *row.cells[1:]])
