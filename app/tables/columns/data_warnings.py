"""Values that may not be what they seem: codes, sentinels, totals, and numbers taken for labels."""

import re
from collections.abc import Sequence

import numpy as np

from app.tables.columns.dates import parse_date
from app.tables.columns.numbers import is_number, parse_number
from app.tables.table import Column, Table, iso_date
from app.tables.text import Cell, label, listing, quote, quoted
from core.preprocessing.outliers import far_values
from core.values import Array, Note

_NINES = [99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0, 99.9, 99.99, 999.9, 999.99, 9999.9]
_HIGH_CODES = frozenset([*_NINES, 32767.0, 65535.0])
_LOW_CODES = frozenset([*(-nines for nines in _NINES), -1, -9, -100, -200, -999.25, -1000, -32768])
# What databases and spreadsheets write for no date.
_NO_DATES = ("0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31")
_CODE = re.compile(r"\s*(0[0-9]{3,}|[0-9]{17,})\s*")
_EXPONENT_CODE = re.compile(r"\s*([0-9]+)E[0-9]+\s*")
_SEPARATORS = {"\t": "a tab"} | {mark: f"'{mark}'" for mark in ";|,:^~&"}
_CELLS_SEEN = 1000


def sentinel_notes(columns: list[Column]) -> list[Note]:
    """One warning for each likely code, naming the columns that hold it."""
    found: dict[float, list[str]] = {}
    for column in columns:
        if column.kind == "number":
            for code in _sentinels(column.values[~np.isnan(column.values)]):
                count = int((column.values == code).sum())
                found.setdefault(code, []).append(f"{quote(column.name)} ({count:,})")
    return [note for column in columns for note in _date_sentinel_notes(column)] + [
        Note(
            "possible_sentinel",
            f"{label(code)} stands apart from the other values of {listing(names, 15)}, and was "
            f"kept as a number. If it means no value, upload with `missing={label(code)}`.",
        )
        for code, names in found.items()
    ]


def far_notes(columns: list[Column], rows: Array) -> list[Note]:
    """Values far from all the others that are no customary code. `rows` are their table's rows."""
    places = []
    for column in columns:
        values = column.values
        if (far := far_values(values)).any():
            (found,) = (far & ~np.isin(values, _sentinels(values[~np.isnan(values)]))).nonzero()
            places += [
                f"{label(float(values[first]))} in row {rows[first] + 1} of {quote(column.name)}"
                + f" (and {len(found) - 1:,} more)" * (len(found) > 1)
                for first in found[:1]
            ]
    message = (
        f"Some values lie far from all the others, and were kept: {listing(places, 10)}. If they "
        "are mistakes, correct them, or upload with `missing` set to them."
    )
    return [Note("far_values", message)] if places else []


def _date_sentinel_notes(column: Column) -> list[Note]:
    if column.kind != "date":
        return []
    moments = np.unique(column.values[~np.isnan(column.values)])
    if len(moments) < 3:
        return []
    ends = [(moments[0], moments[1:]), (moments[-1], moments[:-1])]
    apart = [iso_date(end)[:10] for end, rest in ends if np.abs(rest - end).min() > np.ptp(rest)]
    return [
        Note(
            "possible_sentinel",
            f"{day} stands apart from the other dates of {quote(column.name)}, and was kept. If it "
            "means no value, upload with `missing` set to the file's spelling of it.",
        )
        for day in apart
        if day in _NO_DATES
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


def code_notes(column: Column, cells: Sequence[Cell]) -> list[Note]:
    """Nobody writes a measurement as 02134, or with seventeen digits before the point.

    Few write them as 2E10 and 3E2, which is how wells and clones are named, and no program does.
    """
    texts = [c for c in cells[:: len(cells) // _CELLS_SEEN + 1] if isinstance(c, str)]
    code = next(filter(_CODE.fullmatch, texts), None)
    wells = [well for text in texts if (well := _EXPONENT_CODE.fullmatch(text))]
    if 2 * len(wells) > len(texts):
        code = next((well[0] for well in wells if well[1] != "1"), code)
    if code is None or column.kind != "number":
        return []
    message = (
        f"Column {quote(column.name)} was read as numbers, but {quote(code.strip())} looks like a "
        "code. If it is one, list the column in a model's `categorical`, or leave it out of "
        "`features`."
    )
    return [Note("possible_code", message)]


def label_notes(column: Column) -> list[Note]:
    """Labels that are really amounts in several units, or months such as Jan-24."""
    levels = column.levels[:: len(column.levels) // 50 + 1]
    start = f"Column {quote(column.name)} was read as {column.kind}"
    for spelling in ("%b-%y", "%b %y"):
        if levels and all(parse_date(level, True, spelling) is not None for level in levels):
            message = (
                f"{start}, since {quote(levels[0])} could end in a day or a year. If it is a "
                f"month and its year, pass `date_format={spelling}`."
            )
            return [Note("ambiguous_date", message)]
    amounts = {
        text: n for text in levels if (n := parse_number(text, ".") or parse_number(text, ","))
    }
    examples = {amount.unit: text for text, amount in amounts.items()}
    # 1A and 2B are labels, unless there are many of them.
    coded = len(levels) <= 10 and all(text.isalnum() for text in amounts)
    if len(examples) < 2 or coded or len(amounts) < 0.8 * len(levels):
        return []
    message = (
        f"{start}, not as numbers, because its units differ: {quoted(examples.values(), 3)}. "
        "Convert them to one."
    )
    return [Note("mixed_column", message)]


def lone_column_notes(columns: Sequence[Column]) -> list[Note]:
    """Why a file may have come out as one column of labels, when its lines did not split."""
    column = columns[0]
    if len(columns) > 1 or (not column.levels and not re.search("[,;:|^~]", column.name)):
        return []
    texts = [column.name, *column.levels[:: len(column.levels) // 50 + 1]]
    counts = {mark: sum(mark in text for text in texts) for mark in _SEPARATORS}
    mark = max(counts, key=counts.__getitem__)
    name, most = _SEPARATORS[mark], 2 * counts[mark] > len(texts)
    numbers = sum(len(cells := text.split()) > 1 and any(map(is_number, cells)) for text in texts)
    if most and mark in ",;|\t":
        cause = (
            f"its lines did not split at {name}. Remove any quotation marks around whole lines, "
            "or pass `delimiter`"
        )
    elif most or mark in column.name:
        cause = f"{name} is not taken for a separator. If it is one, pass it as `delimiter`"
    elif 2 * numbers > len(texts):
        cause = (
            "spaces do not split its lines into even columns. If they should, fill each empty "
            "cell with NA and pass `delimiter` as `space`"
        )
    elif column.kind == "text":
        cause = "no separator was found. If it has several, pass their `delimiter`"
    else:
        return []
    message = f"The file was read as one column, named {quote(column.name)}, because {cause}."
    return [Note("one_column", message)]


def ends_in_totals(table: Table) -> bool:
    """Whether the last row, though not labelled so, is the sum of those above it."""
    if table.row_count < 6 or any(column.is_censored[-1] for column in table.columns):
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
