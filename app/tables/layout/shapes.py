"""The shape of a line: how many cells it has, and which of them are values.

The table is the longest run of lines of one shape.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise
from statistics import median_low
from typing import NamedTuple

from app.tables.cells import is_missing, is_value
from app.tables.columns.bounds import is_bound
from app.tables.text import Cell, label

# Of a wide table, this many columns are enough to tell names from data.
_COLUMNS_SAMPLED = 60


class Row(NamedTuple):
    """`passed` holds the columns of rows just above it, which are data and need no judging."""

    line: int
    cells: Sequence[Cell]
    passed: Sequence[Sequence[str]] = ()

    @property
    def first_line(self) -> int:
        """That of the first row that was passed, or else its own."""
        return self.line - len(self.passed[0]) if self.passed else self.line


class Run(NamedTuple):
    """The columns of rows that have one line each and as many cells, from `line` on."""

    line: int
    columns: Sequence[Sequence[str]]

    @property
    def length(self) -> int:
        return len(self.columns[0])

    def part(self, start: int = 0, stop: int | None = None) -> Iterator[Row]:
        rows = zip(*(column[start:stop] for column in self.columns), strict=True)
        return map(Row, count(self.line + start), map(list, rows))


# Each call starts again from the file's first row.
Rows = Callable[[], Iterator[Row | Run]]


def each_row(rows: Rows) -> Iterator[Row]:
    for item in rows():
        yield from item.part() if isinstance(item, Run) else (item,)


class Line(NamedTuple):
    """A row's texts, with the columns that hold values (numbers, dates, times) or other words.

    `reach` is the number of its cells up to the last that is filled.
    """

    row: Row
    texts: list[str]
    values: set[int]
    words: set[int]
    reach: int

    @property
    def number(self) -> int:
        return self.row.line

    @property
    def length(self) -> int:
        return len(self.row.cells)

    @property
    def filled(self) -> int:
        return len(self.texts) - self.texts.count("")

    @property
    def is_setting(self) -> bool:
        """Whether it is a name and at most one more cell, as `Gain,2` is."""
        return self.filled <= 2 and min(self.words, default=2) < min(self.values, default=2)


class Shape(NamedTuple):
    """A table's usual number of cells and of filled ones, its reach, and its columns of values.

    It is `numbered` if its first column counts upwards.
    """

    length: int
    filled: int
    reach: int
    numeric: set[int]
    numbered: bool

    def spans(self, line: Line) -> bool:
        """Whether a line has the table's cells, give or take empty ones at the end."""
        return line.reach <= max(self.length, self.reach) and line.length >= self.reach

    def is_wide(self, line: Line) -> bool:
        """Whether a line fills over half as many cells as a row, which a title seldom does."""
        return 2 * line.filled > self.filled

    def is_data(self, line: Line) -> bool:
        if line.is_setting and self.filled > 2:
            return False
        return len(line.values & self.numeric) > len(line.words & self.numeric)

    def is_names(self, line: Line) -> bool:
        mostly_words = len(line.words) > len(line.values)
        return mostly_words and bool(line.words & self.numeric) and self.is_wide(line)


def line_of(row: Row) -> Line:
    cells = [*row.cells[: _COLUMNS_SAMPLED - 5], *row.cells[_COLUMNS_SAMPLED - 5 :][-5:]]
    texts = [label(cell) for cell in cells]
    present = [index for index, text in enumerate(texts) if not is_missing(text)]
    values = {index for index in present if is_value(cells[index])}
    reach = next((i for i in range(len(row.cells), 0, -1) if label(row.cells[i - 1])), 0)
    return Line(row, texts, values, set(present) - values, reach)


def shape_of(lines: Sequence[Line]) -> Shape:
    """The upper third has no say, since names and units may be there. Bounds may be labels."""
    lower = lines[len(lines) // 3 :]
    valued = {i for line in lower for i in line.values}
    numeric = {
        index
        for index in valued
        if sum((index in line.values) - (index in line.words) for line in lower) >= 0
        and any(index in line.values and not is_bound(line.texts[index]) for line in lower)
    }
    firsts = [line.texts[0] for line in lower]
    return Shape(
        sorted(line.length for line in lower)[len(lower) // 2],
        sorted(line.filled for line in lower)[len(lower) // 2],
        sorted(line.reach for line in lower)[len(lower) // 2],
        numeric,
        all(map(str.isdecimal, firsts)) and firsts == sorted(set(firsts), key=float),
    )


def line_spacing(lines: Sequence[Line]) -> int:
    """2 where an empty line follows every row. Only a larger step is a gap."""
    steps = [below.number - above.number for above, below in pairwise(lines)]
    return median_low(steps or [1])


def longest_run(lines: Sequence[Line]) -> list[Line]:
    """A run ends at a gap, at another number of cells, or at a line that reaches further.

    One that starts as a list of settings also ends where a line starts with a value.
    """
    spacing = line_spacing(lines)
    runs = [[lines[0]]]
    for above, line in pairwise(lines):
        first = runs[-1][0]
        gap = line.number > above.number + spacing
        other = line.length != first.length or line.reach > first.reach
        if gap or other or (first.is_setting and 0 in line.values):
            runs.append([])
        runs[-1].append(line)
    return max(runs, key=_size)


def _size(run: list[Line]) -> float:
    """Rows and values count; prose, a list of settings and a single line count for little."""
    size = sum(len(line.values) + (1 if line.filled > 1 else 0.001) for line in run)
    worded = sum(len(line.words) > 1 for line in run[1:])
    headed_values = not run[0].values and 5 * worded < len(run)
    settings = all(line.is_setting for line in run) and not headed_values
    return math.sqrt(size) / 2 if settings or len(run) == 1 else size
