"""Cells that give only a bound on their value: <20, > 8064, ≤0,5."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.tables.columns.numbers import Number, hundredth, parse_number
from app.tables.options import as_missing
from app.tables.table import Column
from app.tables.text import LONGEST_VALUE, listing, quote
from core.values import Array, Note

_BOUND = re.compile(r"([<>]=?|[≤≥])\s*(.+)")
_LOOKALIKES = str.maketrans("＜＞＝≦≧⩽⩾", "<>=≤≥≤≥")
# These multiply a figure, so they cannot be taken as understood where a cell lacks them.
_MULTIPLIERS = frozenset({"k", "K", "M", "B", "bn", "mn"})
# With no exact value beside them, this many distinct bounds or fewer are labels: <=50K and >50K.
MOST_LABELS = 10


class Bound(NamedTuple):
    """The true value is `below` `value`, or else above it. If `strict`, it is not equal to it."""

    below: bool
    strict: bool
    value: float
    unit: str


def _split(text: str) -> tuple[str, str] | None:
    if len(text) > LONGEST_VALUE:
        return None
    parts = _BOUND.fullmatch(text if text.isascii() else text.translate(_LOOKALIKES))
    return (parts[1], parts[2]) if parts else None


def is_bound(text: str) -> bool:
    """Whether tidied text is a sign such as < before a number, with either decimal mark."""
    return parse_bound(text, _by_either_mark) is not None


def _by_either_mark(text: str) -> Number | None:
    return parse_number(text, ".") or parse_number(text, ",")


def parse_bound(text: str, parse: Callable[[str], Number | None]) -> Bound | None:
    """Read tidied text, with `parse` for what follows the sign."""
    if (parts := _split(text)) is None or (number := parse(parts[1])) is None:
        return None
    return Bound(parts[0][0] in "<≤", parts[0] in ("<", ">"), *number)


def listed_bounds(missing: Sequence[str]) -> set[tuple[bool, bool, float]]:
    """The bounds among spellings of no value, less their units: `<5` also covers `< 5,0`."""
    return {bound[:3] for text in missing if (bound := parse_bound(text, _by_either_mark))}


def on_scale(bounds: Mapping[str, Bound], unit: str, percent_of: set[str]) -> dict[str, Bound]:
    """The bounds, by spelling, that are on the scale of a column whose exact cells have `unit`.

    A laboratory often writes the unit on only the limits, or on only the readings, so one side may
    lack it. Bounds whose unit is in `percent_of` are divided by 100.
    """
    units = Counter(bound.unit for bound in bounds.values() if bound.unit)
    shared = unit or next((name for name, _ in units.most_common(1)), "")
    allowed = {unit} if shared in _MULTIPLIERS else {"", shared}
    return {
        text: bound._replace(value=hundredth(bound.value)) if bound.unit in percent_of else bound
        for text, bound in bounds.items()
        if bound.unit in allowed
    }


def with_bounds(column: Column, bounds: Mapping[int, Bound]) -> Column:
    """`column` with these bounds, by row."""
    if not bounds:
        return column
    rows = list(bounds)
    below, is_strict, values, _ = zip(*bounds.values(), strict=True)
    limits: Array = np.full((2, len(column.values)), np.nan)
    strict: Array = np.zeros(len(column.values), dtype=bool)
    limits[np.array(below, dtype=np.int64), rows], strict[rows] = values, is_strict
    return replace(column, bounds=limits, strict=strict)


def without_listed_bounds(column: Column, missing: Sequence[str]) -> Column:
    """`column` with the bounds that `missing` spells made missing."""
    if column.bounds is None or column.strict is None:
        return column
    limits = column.bounds.copy()
    for below, strict, value in listed_bounds(missing):
        limits[:, (limits[int(below)] == value) & (column.strict == strict)] = np.nan
    kept = ~np.isnan(limits).all(axis=0)
    if not kept.any():
        return replace(column, bounds=None, strict=None)
    return replace(column, bounds=limits, strict=column.strict & kept)


def bound_notes(columns: Sequence[Column]) -> list[Note]:
    """One warning for all the columns that hold bounds."""
    holders = [column for column in columns if column.censored]
    if not holders:
        return []
    first = int(holders[0].is_censored.argmax())
    example = str(holders[0].cells(first, first + 1)[0])
    counts = [f"{quote(column.name)} ({column.censored:,})" for column in holders]
    message = (
        f"Some cells of {listing(counts, 15)} give only a bound, such as {quote(example)}. They "
        "count as bounds in a target, and as missing in a feature."
    )
    spellings = (str(cell) for c in holders for cell in c.take(c.is_censored).cells(0, 1000))
    facts = {"columns": [{"column": c.name, "count": c.censored} for c in holders], "cell": example}
    return [
        Note("bounds_in_cells", message, facts, (as_missing(spellings, "if they mean no value"),))
    ]
