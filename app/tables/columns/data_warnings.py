"""Values that may not be what they seem: codes, sentinels, totals, and numbers taken for labels."""

import re
from collections.abc import Sequence

import numpy as np

from app.tables.columns.dates import parse_date
from app.tables.columns.numbers import is_number, parse_number
from app.tables.options import as_missing, option
from app.tables.table import Column, Table, iso_date
from app.tables.text import Cell, label, listing, quote, quoted
from core.preprocessing.outliers import far_values
from core.values import ASK, Array, Note, Remedy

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
    found: dict[float, dict[str, int]] = {}
    for column in columns:
        if column.kind == "number":
            for code in _sentinels(column.values[~np.isnan(column.values)]):
                count = int((column.values == code).sum())
                found.setdefault(code, {})[column.name] = count
    notes = [note for column in columns for note in _date_sentinel_notes(column)]
    for code, counts in found.items():
        names = listing((f"{quote(name)} ({count:,})" for name, count in counts.items()), 15)
        statement = (
            f"{label(code)} stands apart from the other values of {names}, and was kept as a "
            "number."
        )
        facts = {"value": code, "columns": [{"column": c, "count": n} for c, n in counts.items()]}
        remedy = as_missing([label(code)], "if it means no value")
        notes.append(Note("possible_sentinel", statement, facts, (remedy,)))
    return notes


def far_notes(columns: list[Column], rows: Array) -> list[Note]:
    """Values far from all the others that are no customary code. `rows` are their table's rows."""
    places, firsts, spellings = [], [], list[str]()
    for column in columns:
        values = column.values
        if (far := far_values(values)).any():
            (found,) = (far & ~np.isin(values, _sentinels(values[~np.isnan(values)]))).nonzero()
            if len(found):
                value, row = float(values[found[0]]), int(rows[found[0]]) + 1
                more = f" (and {len(found) - 1:,} more)" * (len(found) > 1)
                places.append(f"{label(value)} in row {row} of {quote(column.name)}{more}")
                firsts.append(
                    {"column": column.name, "count": len(found), "value": value, "row": row}
                )
                spellings += map(label, np.unique(values[found])[:20].tolist())
    message = (
        f"Some values lie far from all the others, and were kept: {listing(places, 10)}. If they "
        "are mistakes, correct them."
    )
    remedy = as_missing(spellings, "to take them for no value")
    return [Note("far_values", message, {"columns": firsts}, (remedy,))] if places else []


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
            f"{day} stands apart from the other dates of {quote(column.name)}, and was kept.",
            {"value": day, "columns": [{"column": column.name}]},
            (as_missing((), "if the file's spelling of it means no value"),),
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
        "code."
    )
    remedies = (
        Remedy("model", field, [column.name], "if it is one", "add")
        for field in ("categorical", "leave_out")
    )
    facts = {"column": column.name, "cell": code.strip()}
    return [Note("possible_code", message, facts, tuple(remedies))]


def label_notes(column: Column) -> list[Note]:
    """Labels that are really amounts in several units, or months such as Jan-24."""
    levels = column.levels[:: len(column.levels) // 50 + 1]
    start = f"Column {quote(column.name)} was read as {column.kind}"
    for spelling in ("%b-%y", "%b %y"):
        if levels and all(parse_date(level, True, spelling) is not None for level in levels):
            message = f"{start}, since {quote(levels[0])} could end in a day or a year."
            remedy = option("date_format", spelling, "if it is a month and its year")
            return [
                Note(
                    "ambiguous_date", message, {"column": column.name, "cell": levels[0]}, (remedy,)
                )
            ]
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
    return [Note("mixed_column", message, {"column": column.name, "units": list(examples)[:10]})]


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
        cause = f"its lines did not split at {name}. Remove any quotation marks around whole lines"
        remedy = option("delimiter", mark.replace("\t", "tab"), "if there are none")
    elif most or mark in column.name:
        cause = f"{name} is not taken for a separator"
        remedy = option("delimiter", mark.replace("\t", "tab"), "if it is one")
    elif 2 * numbers > len(texts):
        cause = (
            "spaces do not split its lines into even columns. If they should, fill each empty "
            "cell with NA"
        )
        remedy = option("delimiter", "space", "to split them all the same")
    elif column.kind == "text":
        cause, remedy = (
            "no separator was found",
            option("delimiter", ASK, "if it has several columns"),
        )
    else:
        return []
    message = f"The file was read as one column, named {quote(column.name)}, because {cause}."
    return [Note("one_column", message, {"column": column.name}, (remedy,))]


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
