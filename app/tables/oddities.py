"""Numbers that are no measurements: codes for a missing value, and a row of totals."""

import numpy as np

from app.tables.table import Column, Table
from app.tables.text import label, listing, quote
from core.values import Array, Note

_NINES = [99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0, 99.9, 99.99, 999.9, 999.99, 9999.9]
_HIGH_CODES = frozenset([*_NINES, 32767.0, 65535.0])
_LOW_CODES = frozenset([*(-nines for nines in _NINES), -1, -9, -100, -200, -999.25, -1000, -32768])


def sentinel_notes(columns: list[Column]) -> list[Note]:
    """One warning for each likely code, naming the columns that hold it."""
    found: dict[float, list[str]] = {}
    for column in columns:
        if column.kind == "number":
            for code in _sentinels(column.values[~np.isnan(column.values)]):
                count = int((column.values == code).sum())
                found.setdefault(code, []).append(f"{quote(column.name)} ({count:,})")
    return [
        Note(
            "possible_sentinel",
            f"{label(code)} stands apart from the other values of {listing(names, 15)}, and was "
            f"kept as a number. If it means no value, upload with `missing={label(code)}`.",
        )
        for code, names in found.items()
    ]


def _sentinels(values: Array) -> list[float]:
    """A customary code counts if it is the column's extreme and a gap or a sign sets it apart."""
    if len(values) < 4:
        return []
    codes = []
    for code, customary in ((float(values.min()), _LOW_CODES), (float(values.max()), _HIGH_CODES)):
        rest = values[values != code] if code in customary else values[:0]
        if len(np.unique(rest)) < (10 if abs(code) < 10 else 2):
            continue
        gap, span = float(np.abs(rest - code).min()), float(np.ptp(rest))
        only_negative = code < 0 <= rest.min() and len(values) - len(rest) > 1
        if gap > span or (only_negative and (code < -10 or rest.min() > 0)):
            codes.append(code)
    return codes


def ends_in_totals(table: Table) -> bool:
    """Whether the last row, though not labelled so, is the sum of those above it."""
    if table.row_count < 6:
        return False
    sums = others = 0
    for column in table.columns:
        last, above = column.values[-1], column.values[:-1]
        if np.isnan(last):
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            total = np.nansum(above)
            adds_up = column.kind == "number" and abs(last - total) <= 1e-6 * abs(total)
        if adds_up and np.count_nonzero(np.nan_to_num(above)) > 2 and total != 0:
            sums += 1
        else:
            others += 1
    unlabelled = any(np.isnan(column.values[-1]) for column in table.columns)
    return sums > others and (sums > 1 or unlabelled)
