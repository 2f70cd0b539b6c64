"""What is known about a table's cells before its columns have types."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from app.errors import Fault
from app.tables.columns.bounds import is_bound
from app.tables.columns.dates import is_date, parse_hours
from app.tables.columns.numbers import is_number
from app.tables.options import ReadOptions
from app.tables.text import Cell, label, place
from core.values import Array, Note, Remedy

# Among categories these must match exactly, since "Na" and "none" can be real levels.
MISSING_LABELS = frozenset(
    {"NA", "N/A", "n/a", "N/a", "n.a.", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT"}
    | {"NULL", "null", "(null)", "\\N", "?", "-", "--", "---", "–", "—", "."}
)
_MISSING_VALUES = frozenset(
    {text.lower() for text in MISSING_LABELS} | {"", "none", "nil", "missing", "-nan", "..", "−"}
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}([.,][0-9]{1,20})?([eE][-+]?[0-9]{1,2})?")
_DIGIT = re.compile(r"\d")


class RawColumn(NamedTuple):
    """`load` gives the cells, once, so that only one column at a time is held as objects.

    `percentages` counts those that a workbook shows as such.
    """

    name: str
    load: Callable[[], Sequence[Cell] | Array]
    percentages: int = 0


@dataclass
class Reading:
    """The state that the steps of reading one table share.

    `lines` holds each row's line in the file, and `header_lines` those of the header and its
    repeats. A line's first `width` cells hold the table, and `named_width` those up to its last
    name.

    `decimal` is the decimal mark, if some cell leaves
    no doubt of it, and `decimal_points` says whether any cell has one. `continental` marks a file
    separated by semicolons, which suggests decimal commas and dates with the day first. `spaced`
    marks one that is split at runs of spaces. Of a workbook's `sheets`, `sheet` is read,
    and `percentages` counts by column the numbers that it shows as such.
    If it must be `sure`, a cell that is unreadable or ambiguous is a fault, and not a warning.
    """

    options: ReadOptions
    lines: list[int] = field(default_factory=list)
    header_lines: list[int] = field(default_factory=list)
    width: int = 0
    named_width: int = 0
    decimal: str | None = None
    decimal_points: bool = False
    continental: bool = False
    spaced: bool = False
    percentages: dict[int, int] = field(default_factory=dict)
    sure: bool = False
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    notes: list[Note] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    def warn(self, code: str, statement: str, *remedies: Remedy, **facts: Any) -> None:
        self.notes.append(Note(code, statement, facts, remedies))

    def warn_once(self, code: str, statement: str, **facts: Any) -> None:
        if all(note.code != code for note in self.notes):
            self.warn(code, statement, **facts)

    def where(self, row: int) -> dict[str, int]:
        """The facts of `place`."""
        return {"row": row + 1} | ({"line": self.lines[row]} if self.lines else {})

    def place(self, row: int) -> str:
        return place(row, self.lines)


def is_missing(text: str) -> bool:
    """Whether tidied text stands for no value, in a column of numbers or dates."""
    return len(text) < 10 and text.lower() in _MISSING_VALUES


def is_value(cell: Cell) -> bool:
    """Whether a cell is a number, a bound, a date or a time, as a column's name seldom is."""
    if not isinstance(cell, str):
        return cell is not None and not isinstance(cell, bool)
    if _PLAIN_NUMBER.fullmatch(cell):
        return True
    text = label(cell)
    if not _DIGIT.search(text):
        return False
    return is_number(text) or is_bound(text) or is_date(text) or parse_hours(text) is not None
