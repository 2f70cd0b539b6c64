"""Finding the column names among the first rows of a sheet or a text file."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from app.tables.cells import Reading, is_missing, is_value
from app.tables.columns.bounds import is_bound
from app.tables.table import Expected
from app.tables.text import Cell, fold, label, quote, quoted

# Of a wide table, this many columns are enough to tell names from data.
_COLUMNS_SAMPLED = 60
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°²³^$€£].*|[kmcµμndMG]?(m|g|s|l|L|N|Pa|V|A|W|Wh|J|Hz|K|mol|bar)[23]?"
    r"|h|min|sec|days?|years?|ppm|ppb|rpm|psi|deg ?[CF]?|C|F|t|in|ft|lbs?|USD|EUR|units?"
)


class Row(NamedTuple):
    line: int
    cells: Sequence[Cell]


class Header(NamedTuple):
    """`cells` is None where there is no header. The data start at `rows[start]`."""

    cells: Sequence[Cell] | None
    start: int


class _Profile(NamedTuple):
    """A row's texts, with the columns that hold values (numbers, dates, times) or other words."""

    line: int
    texts: list[str]
    values: set[int]
    words: set[int]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.texts))


def find_header(rows: list[Row], reading: Reading, expected: Sequence[Expected] | None) -> Header:
    """`rows` are the first that are not empty. Whatever is passed over gets a warning."""
    if reading.options.header is False:
        index = _first_wide([_profile(row) for row in rows]) if reading.options.skip is None else 0
        _warn_of_title(rows[:index], reading)
        return Header(None, index)
    named = _row_with_names(rows, expected) if expected else None
    profiles = [_profile(row) for row in (rows if named is None else rows[: named + 12])]
    top = _first_wide(profiles) if reading.options.skip is None else 0
    profiles[top] = _bounds_as_names(profiles[top])
    numeric = _numeric_columns(profiles[(named or 0) + 1 :])
    if reading.options.skip is not None:
        index = 0
    else:
        index = _best_row(profiles, numeric) if named is None else named
    _warn_of_title(rows[:index], reading)
    if named is None and reading.options.header is None and _is_data(profiles, index, numeric):
        if not _is_series(profiles, index):
            reading.warn(
                "no_header",
                f"Line {rows[index].line} looks like data, not a header, so the columns were "
                "named column_1, column_2 and so on. If it does hold names, pass `header=true`; "
                "`header=false` confirms that it does not.",
            )
            return Header(None, index)
        reading.warn(
            "numeric_header",
            f"Line {rows[index].line} was read as the header although it holds numbers. "
            "If it is data, pass `header=false`.",
        )
    start = index + 1
    while start < min(index + 3, len(profiles) - 1) and _is_units(profiles[start], numeric):
        reading.warn(
            "units_row",
            f"Line {rows[start].line} ({quoted(filter(None, profiles[start].texts), 4)}) "
            "looks like units or a second header row, and was left out. "
            f"If it holds the column names, pass `skip={rows[start].line - 1}`.",
        )
        start += 1
    return Header(rows[index].cells, start)


def _profile(row: Row) -> _Profile:
    cells = [*row.cells[: _COLUMNS_SAMPLED - 5], *row.cells[_COLUMNS_SAMPLED - 5 :][-5:]]
    texts = [label(cell) for cell in cells]
    present = [index for index, text in enumerate(texts) if not is_missing(text)]
    values = {index for index in present if is_value(cells[index])}
    return _Profile(row.line, texts, values, set(present) - values)


def _bounds_as_names(row: _Profile) -> _Profile:
    """In a top row that holds no other value, <18 and >65 name columns."""
    if not all(is_bound(row.texts[index]) for index in row.values):
        return row
    return row._replace(values=set(), words=row.words | row.values)


def _row_with_names(rows: list[Row], expected: Sequence[Expected]) -> int | None:
    """The first row with the most of the names that a model expects."""
    wanted = {fold(column.name) for column in expected}
    best, most = None, 0
    for index, row in enumerate(rows):
        count = len(wanted.intersection(fold(label(cell)) for cell in row.cells))
        if count > most:
            best, most = index, count
        if most >= sum(column.required for column in expected) > 0:
            break
    return best


def _numeric_columns(profiles: list[_Profile]) -> set[int]:
    """The columns that hold numbers or dates further down. Bounds alone may be labels."""
    lower = profiles[len(profiles) // 3 :]
    return {
        index
        for index in {i for row in lower for i in row.values if not is_bound(row.texts[i])}
        if sum((index in row.values) - (index in row.words) for row in lower) >= 0
    }


def _first_wide(profiles: list[_Profile]) -> int:
    """The first row with over half the usual number of cells, which a title seldom has."""
    typical = sorted(row.filled for row in profiles)[len(profiles) // 2]
    return next(index for index, row in enumerate(profiles) if 2 * row.filled > typical)


def _best_row(profiles: list[_Profile], numeric: set[int]) -> int:
    """Of the rows above the data, the one with most distinct names."""
    first = _first_wide(profiles)
    width = max(row.filled for row in profiles[len(profiles) // 2 :])
    if not numeric:
        return next((i for i, row in enumerate(profiles) if row.filled >= max(2, width - 1)), first)
    data = [len(row.values & numeric) > len(row.words & numeric) for row in profiles]
    end = next((i for i in range(first, len(profiles)) if all(data[i : i + 3])), len(profiles))

    def after_gap(index: int) -> bool:
        return index > 0 and profiles[index].line > profiles[index - 1].line + 1

    def rank(index: int) -> tuple[int, bool, int]:
        row = profiles[index]
        remark = any(text.startswith("#") or text.endswith(":") for text in row.texts[:1])
        names = len({row.texts[column] for column in row.words})
        return names - (remark and row.texts[0] != "#"), after_gap(index), -index

    def heads_data(index: int) -> bool:
        below = [row for row in profiles[index + 1 : index + 3] if not row.words & numeric]
        return (
            len(profiles[index].words) >= width - 1
            and not profiles[index].values
            and len(below) == 2
        )

    # An instrument's settings can look like data; a full row of names after a gap ends them.
    full_header = next(filter(heads_data, range(first, end)), None)
    end = end if full_header is None else full_header + 1
    candidates = [
        index
        for index, row in enumerate(profiles)
        if (first <= index < end and row.words & numeric)
        or (full_header is None and after_gap(index) and _is_new_header(profiles, index, width))
    ]
    best = max(candidates, key=rank, default=first)
    # Rank counts words, so one stray word would beat a header of years. Require mostly words.
    if len(profiles[best].values) < len(profiles[best].words):
        return best
    # Take a short row of names just above as the header, so that the mismatch is reported.
    above = profiles[max(first - 1, 0)]
    names_only = len(above.words) == len(above.texts) > 1 and not above.texts[0].startswith("#")
    return first - 1 if first and names_only and not after_gap(first) else first


def _is_new_header(profiles: list[_Profile], index: int, width: int) -> bool:
    row = profiles[index]
    return len(row.words) >= max(2, width) and all(o.texts != row.texts for o in profiles[:index])


def _is_data(profiles: list[_Profile], index: int, numeric: set[int]) -> bool:
    row = profiles[index]
    below = [other for other in profiles[index + 1 :] if other.texts != row.texts]
    if row.words & numeric or not below:
        return not row.words
    recurs = [
        any(other.texts[column : column + 1] == [row.texts[column]] for other in below)
        for column in row.words
    ]
    return bool(row.values & numeric) or (len(recurs) > 1 and all(recurs))


def _is_series(profiles: list[_Profile], index: int) -> bool:
    """Whether a row's numbers are names: years, wavelengths, or 0, 1, 2 from a data frame."""
    row, below = profiles[index], profiles[index + 1 :]
    steps = _steps(row)
    if not steps or min(steps) <= 0 or not below:
        return False

    def years(other: _Profile) -> bool:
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


def _steps(row: _Profile) -> list[float]:
    try:
        return [b - a for a, b in pairwise(float(row.texts[i]) for i in sorted(row.values))]
    except ValueError:
        return []


def _is_units(row: _Profile, numeric: set[int]) -> bool:
    words = [row.texts[column] for column in row.words & numeric]
    # "1" and "-" are the unit of a pure number.
    if any(row.texts[column] != "1" for column in row.values) or len(row.values) >= len(words) > 0:
        return False
    if not row.words:
        return not row.values and sum(bool(re.fullmatch("[-–—:]+", t)) for t in row.texts) > 1
    return any(_UNIT.fullmatch(word) for word in words) or (len(set(words)) > 1 and not row.values)


def _warn_of_title(rows: list[Row], reading: Reading) -> None:
    if rows:
        first = next(filter(None, map(label, rows[0].cells)), "")
        lines = f"Lines {rows[0].line} to {rows[-1].line}" if rows[1:] else f"Line {rows[0].line}"
        reading.warn(
            "title_skipped",
            f"{lines} ({quote(first)}) above the table: left out as a title. "
            "If the table starts elsewhere, pass the number of lines above it as `skip`.",
        )
