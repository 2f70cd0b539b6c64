"""Reading a column's cells as numbers or as dates, and noting each guess that it takes."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np

from app.tables.cells import Reading, is_missing
from app.tables.columns import numbers
from app.tables.columns.bounds import MOST_LABELS, Bound, listed_bounds, on_scale, parse_bound
from app.tables.columns.dates import has_either_order, parse_date, parse_hours, parse_moment
from app.tables.columns.durations import parse_duration
from app.tables.columns.numbers import OTHER_MARK, Number, parse_number
from app.tables.columns.zones import column_zone, to_trained_zone
from app.tables.options import option
from app.tables.table import HOURS, Style, iso_date
from app.tables.text import LONGEST_VALUE, Cell, fold, label, quote
from core.stages import pulse
from core.values import Array, Note, Remedy

_LONG_COLUMN = 10_000

_Parsed = TypeVar("_Parsed")


class Attempt(NamedTuple):
    """One reading of a column: `odd` maps the row of each cell that did not fit to its text.

    `bounds` holds the cells such as <5, by row. They are NaN in `values`, and are not odd.
    """

    values: Array
    odd: dict[int, str]
    style: Style
    notes: list[Note]
    bounds: Mapping[int, Bound] = MappingProxyType({})


def as_numbers(
    name: str, cells: Sequence[Cell], reading: Reading, style: Style, trained: bool
) -> Attempt:
    """`style` is that of the training column if `trained`, else what the options say."""
    texts, joined, typed = _split(cells, truths=trained)
    if len(joined) > LONGEST_VALUE * len(texts):
        joined = "\0".join(text for text in texts if len(text.strip()) <= LONGEST_VALUE)
    decimal, notes = _decimal_mark(name, joined, reading, style)
    values = numbers.plain_numbers(texts, joined, decimal)
    if typed is not None:
        values = np.where(np.isnan(typed), values, typed)
    rest = _unread(values, texts, style)
    counts = Counter(rest.values())
    parsed = _parse_distinct(rest, lambda text: parse_number(text, decimal))
    if reading.options.decimal is None:
        others = {t: n for t in counts if t not in parsed if (n := _by_other_mark(t, decimal))}
        if others:
            message = (
                f"Column {quote(name)} mixes decimal points and commas: "
                f"{_read_as(*next(iter(others.items())))}."
            )
            remedy = option("decimal", decimal, "to accept only the usual one")
            notes += _guess("mixed_decimal_marks", message, name, next(iter(others)), remedy)
            parsed |= others
    bare = values[~np.isnan(values)]
    unit = numbers.shared_unit(parsed, counts, len(bare))
    if trained and unit != "%" and (style.unit or not numbers.is_symbol(unit)):
        unit = style.unit
    parsed = {text: number for text, number in parsed.items() if number.unit in ("", unit)}
    marked = [text for text, number in parsed.items() if number.unit]
    # Among bare figures such as 15, a cell of 12% is 12; among fractions, or alone, it is 0.12.
    as_written = unit == "%" and not trained and 2 * (np.abs(bare) > 1).sum() > len(bare)
    if unit == "%" and not as_written:
        parsed |= {text: Number(numbers.hundredth(parsed[text].value), unit) for text in marked}
    if marked and not (trained and unit == style.unit):
        message = f"In column {quote(name)}, {_read_as(marked[0], parsed[marked[0]])}."
        notes.append(_unit_note(name, marked[0], unit, message))
    odd = _fill(values, rest, {text: number.value for text, number in parsed.items()})

    def parse(text: str) -> Number | None:
        either = reading.options.decimal is None
        return parse_number(text, decimal) or (_by_other_mark(text, decimal) if either else None)

    spelled_bounds = {text: b for text in counts if (b := parse_bound(text, parse))}
    bounds: dict[int, Bound] = {}
    if spelled_bounds and (trained or len(bare) or parsed or len(spelled_bounds) > MOST_LABELS):
        # A bound is a fraction or a percentage as the exact cells beside it are.
        percent_of = {"%", ""} if marked and not len(bare) else {"%"}
        among_figures = not unit and 2 * (np.abs(bare) > 1).sum() > len(bare)
        if as_written or (among_figures and style.unit != "%") or unit not in ("", "%"):
            percent_of = set()
        usable = on_scale(spelled_bounds, unit, percent_of)
        listed = listed_bounds(style.missing)
        kept = {text: b for text, b in usable.items() if spelled_bounds[text][:3] not in listed}
        bounds = {row: kept[text] for row, text in odd.items() if text in kept}
        odd = {row: text for row, text in odd.items() if text not in usable}
        if not marked:
            notes += _bound_unit_notes(name, kept, style.unit)
    if not trained and not numbers.is_symbol(unit):
        # Beside 1.2k, a bare 900 is in another unit.
        for row in np.flatnonzero(np.abs(values) > 0).tolist():
            if row not in rest or not parsed[rest[row]].unit:
                odd[row], values[row] = label(cells[row]), np.nan
    _blank_listed_numbers(values, style.missing)
    spelled = decimal if "," in joined or "." in joined else None
    style = style._replace(decimal=spelled, unit="" if as_written else unit)
    return Attempt(values, odd, style, notes, bounds)


def _bound_unit_notes(name: str, bounds: dict[str, Bound], known_unit: str) -> list[Note]:
    """A warning if the bounds carry a unit that the column's exact cells do not."""
    for text, bound in bounds.items():
        if bound.unit not in ("", known_unit):
            message = f"In column {quote(name)}, {quote(text)} is a bound of {label(bound.value)}."
            return [_unit_note(name, text, bound.unit, message)]
    return []


def _unit_note(name: str, text: str, unit: str, statement: str) -> Note:
    code = "percentages" if unit == "%" else "unit_removed"
    return Note(code, statement, {"column": name, "cell": text, "unit": unit})


def _guess(code: str, statement: str, name: str, text: str, *remedies: Remedy) -> list[Note]:
    return [Note(code, statement, {"column": name, "cell": text}, remedies)]


def _split(cells: Sequence[Cell], truths: bool) -> tuple[Sequence[str], str, Array | None]:
    """The cells that are text, also joined, and apart from them those that are held as numbers.

    With `truths`, booleans are among the numbers.
    """
    with suppress(TypeError):
        return cells, "\0".join(cells), None  # type: ignore[arg-type, return-value]
    kinds = (int, float, bool) if truths else (int, float)
    texts = ["" if type(c) in kinds and _fits(c) else label(c) for c in cells]
    typed = [c if type(c) in kinds and _fits(c) else np.nan for c in cells]
    return texts, "\0".join(texts), np.array(typed, dtype=np.float64)


def _fits(number: Cell) -> bool:
    return isinstance(number, int | float) and abs(number) <= 1.7976931348623157e308


def _unread(values: Array, texts: Sequence[str], style: Style) -> dict[int, str]:
    """The tidied text of each row that has no value yet and is not spelled as missing."""
    rows = np.flatnonzero(np.isnan(values)).tolist()
    listed = {fold(text) for text in style.missing}
    tidied = {text: label(text) for text in {texts[row] for row in rows}}
    kept = {
        text: tidy
        for text, tidy in tidied.items()
        if not (is_missing(tidy) or (listed and fold(tidy) in listed))
    }
    return {row: kept[texts[row]] for row in rows if texts[row] in kept}


def _fill(values: Array, rest: dict[int, str], parsed: dict[str, float]) -> dict[int, str]:
    values[list(rest)] = [parsed.get(text, np.nan) for text in rest.values()]
    return {row: text for row, text in rest.items() if text not in parsed}


def _by_other_mark(text: str, decimal: str) -> Number | None:
    return parse_number(text, OTHER_MARK[decimal]) if OTHER_MARK[decimal] in text else None


def _read_as(text: str, number: Number) -> str:
    return f"{quote(text)} was read as {label(number.value)}"


def _blank_listed_numbers(values: Array, missing: Sequence[str]) -> None:
    """`missing=-200` also covers -200.0 and -200,0."""
    for text in missing:
        number = parse_number(text, ".") or parse_number(text, ",")
        if number is not None and not number.unit:
            values[values == number.value] = np.nan


def without_listed(values: Array, style: Style) -> Attempt:
    """A column that its format already holds as numbers."""
    odd = {row: label(float(values[row])) for row in np.flatnonzero(np.isinf(values)).tolist()}
    values[list(odd)] = np.nan
    _blank_listed_numbers(values, style.missing)
    return Attempt(values, odd, style, [])


def _decimal_mark(name: str, joined: str, reading: Reading, style: Style) -> tuple[str, list[Note]]:
    """By the option, the column's own cells, the other columns, then the training column."""
    if reading.options.decimal is not None:
        return reading.options.decimal, []
    # A point outside a semicolon file is a decimal point, however the training file was spelled.
    # So it is in JSON rows, unless the training column had points between its thousands.
    as_trained = "," in joined or reading.continental or (style.grouped and not reading.lines)
    known = reading.decimal or (style.decimal if as_trained else None)
    decimal = known or ("," if reading.continental and "," in joined else ".")
    ordinary = known or (decimal == "." and not reading.continental and style.decimal != ",")
    # Seeking a proof takes long where there is none, and here it would change nothing.
    settled = ordinary and (decimal == "." or not reading.decimal_points)
    if settled and len(joined) > _LONG_COLUMN and numbers.all_have_one(joined, decimal):
        return decimal, []
    if (proven := numbers.proven_decimal(joined)) is not None:
        return proven, _lone_comma_notes(name, joined, proven, reading, style)
    marked = "." in joined or "," in joined
    doubtful = re.search(r"[1-9][0-9]{0,2}([.,])[0-9]{3}", joined) if marked else None
    if doubtful is None or (style.grouped and decimal == style.decimal and not reading.lines):
        return decimal, []
    if doubtful[1] == decimal and numbers.looks_grouped(joined, decimal):
        decimal = known or OTHER_MARK[decimal]
    elif doubtful[1] == decimal and ordinary:
        return decimal, []
    number = parse_number(doubtful[0], decimal)
    assert number is not None
    message = (
        f"In column {quote(name)}, {quote(doubtful[1])} could separate decimals or thousands: "
        f"{_read_as(doubtful[0], number)}."
    )
    remedy = option("decimal", OTHER_MARK[decimal], "if that is wrong")
    return decimal, _guess("ambiguous_decimal", message, name, doubtful[0], remedy)


def _lone_comma_notes(
    name: str, joined: str, decimal: str, reading: Reading, style: Style
) -> list[Note]:
    """Beside columns with decimal points, 1,2 may be a list of codes."""
    alone = decimal == "," and reading.decimal_points and style.decimal != ","
    example = re.search(r"[0-9]+,[0-9]+", joined) if alone and "." not in joined else None
    if example is None:
        return []
    message = (
        f"In column {quote(name)}, the comma of {quote(example[0])} was read as a decimal mark, "
        "though other columns have decimal points."
    )
    remedy = option("decimal", ".", "if such cells are lists")
    return _guess("mixed_decimal_marks", message, name, example[0], remedy)


def as_hours(name: str, cells: Sequence[Cell], style: Style, trained: bool) -> Attempt:
    """Times of day and durations. Rows for prediction may also give the hours as a number."""
    values, rest = _labels(cells, style)

    def parse(text: str) -> float | None:
        hours = parse_hours(text)
        if hours is None and len(text) <= LONGEST_VALUE:
            hours = parse_duration(text, alone=False)
        number = None
        if trained and hours is None:
            decimal = numbers.proven_decimal(text) or (style.decimal if "," in text else None)
            number = parse_number(text, decimal or ".")
        return number.value if number and not number.unit else hours

    parsed = _parse_distinct(rest, parse)
    notes = [
        Note(
            "time_as_hours",
            f"Column {quote(name)} holds times, which were read as hours: "
            f"{quote(text)} is {parsed[text]:.6g}.",
            {"column": name, "cell": text},
        )
        for text in list(parsed)[: int(style.unit != HOURS)]
    ]
    return Attempt(values, _fill(values, rest, parsed), style._replace(unit=HOURS), notes)


def as_dates(
    name: str, cells: Sequence[Cell], reading: Reading, style: Style, trained: bool
) -> Attempt:
    values, rest = _labels(cells, style)
    day_first = style.day_first
    notes: list[Note] = []
    either = list(filter(has_either_order, dict.fromkeys(rest.values())))
    given = style.date_format or ""
    if reading.options.date_format is not None and given.startswith(("%d", "%m")):
        day_first = given.startswith("%d")
    elif either and not (given.startswith("%y") and parse_date(either[0], True, given)):
        day_first, notes = _day_order(name, either, reading, style.day_first)
        notes += _year_first_notes(name, either)
        if day_first != style.day_first and given.startswith(("%d", "%m")):
            style = style._replace(date_format=None)
    moments = _parse_distinct(rest, lambda t: parse_moment(t, bool(day_first), style.date_format))
    if trained:
        bare = {moment.offset is None for moment in moments.values()}
        shift, zone_notes = to_trained_zone(name, style.zone, True in bare, False in bare)
    else:
        shift, (zone, zone_notes) = 0, column_zone(name, moments)
        style = style._replace(zone=zone)
    parsed = {t: m.seconds - shift * (m.offset is None) for t, m in moments.items()}
    notes += zone_notes + _century_notes(name, {t: m.seconds for t, m in moments.items()})
    return Attempt(values, _fill(values, rest, parsed), style._replace(day_first=day_first), notes)


def _labels(cells: Sequence[Cell], style: Style) -> tuple[Array, dict[int, str]]:
    values = np.full(len(cells), np.nan)
    return values, _unread(values, [c if isinstance(c, str) else label(c) for c in cells], style)


def _parse_distinct(
    rest: dict[int, str], parse: Callable[[str], _Parsed | None]
) -> dict[str, _Parsed]:
    parsed = {}
    for count, text in enumerate(dict.fromkeys(rest.values())):
        if count % 4096 == 0:
            pulse()
        if (value := parse(text)) is not None:
            parsed[text] = value
    return parsed


def _century_notes(name: str, parsed: dict[str, float]) -> list[Note]:
    """1/15/55 is read as 2055, which a date of birth is not."""
    latest = max(parsed, key=parsed.__getitem__, default=None)
    year = "" if latest is None else iso_date(parsed[latest])[:4]
    if latest is None or year < "2040" or year in latest:
        return []
    message = (
        f"In column {quote(name)}, {quote(latest)} was read as a date in {year}. If it is a "
        "century earlier, save the file with years of four digits."
    )
    return _guess("ambiguous_date", message, name, latest)


def _year_first_notes(name: str, texts: list[str]) -> list[Note]:
    """24/01/31 is read with its year last. That is suspect if the "year" changes fastest."""
    parts = np.array([re.findall("[0-9]+", text)[:3] for text in texts], dtype=np.int64)
    first, middle, last = parts.T
    if last.max() > 31 or middle.max() > 12 or len(set(last)) <= len(set(first)):
        return []
    mark = re.findall("[-/.]", texts[0])[0]
    message = f"In column {quote(name)}, {quote(texts[0])} was read with the year last."
    remedy = option("date_format", f"%y{mark}%m{mark}%d", "if the year comes first")
    return _guess("ambiguous_date", message, name, texts[0], remedy)


def _day_order(
    name: str, texts: list[str], reading: Reading, trained: bool | None
) -> tuple[bool, list[Note]]:
    """Whether the day comes first: as more cells prove, else as in training, else a guess."""
    pairs = np.array([re.findall("[0-9]+", text)[:2] for text in texts], dtype=np.int64)
    days_first, days_later = (pairs > 12).sum(axis=0).tolist()
    if days_first != days_later and not min(days_first, days_later):
        return days_first > days_later, []
    if trained is not None and not days_first:
        return trained, []
    if days_first != days_later:
        day_first = days_first > days_later
    elif len(texts) > 2 and (steady := np.ptp(pairs, axis=0) == 0).sum() == 1 and 1 in pairs[0]:
        # Monthly figures are dated the first of each month.
        day_first = bool(pairs[0, np.argmax(steady)] == 1) == bool(steady[0])
    else:
        day_first = reading.continental or reading.decimal == "," or "/" not in texts[0]
    unclear = np.flatnonzero((pairs <= 12).all(axis=1) & (pairs[:, 0] != pairs[:, 1]))
    text = texts[unclear[0]] if len(unclear) else ""
    seconds = parse_date(text, day_first)
    if seconds is None:
        return day_first, []
    other = "%m/%d/%Y" if day_first else "%d/%m/%Y"
    message = (
        f"In column {quote(name)} either the day or the month could come first: {quote(text)} "
        f"was read as {iso_date(seconds)}."
    )
    remedy = option("date_format", other, "if that is wrong")
    return day_first, _guess("ambiguous_date", message, name, text, remedy)
