"""Reading a column's cells as dates or as hours, and noting each guess that it takes."""

import re
from collections.abc import Sequence

import numpy as np

from app.tables.cells import Reading
from app.tables.columns import numbers
from app.tables.columns.attempts import Attempt, fill_parsed, guessed, parse_distinct, unread_cells
from app.tables.columns.dates import has_either_order, parse_date, parse_hours, parse_moment
from app.tables.columns.durations import parse_duration
from app.tables.columns.numbers import parse_number
from app.tables.columns.zones import column_zone, to_trained_zone
from app.tables.options import option
from app.tables.table import HOURS, Style, iso_date
from app.tables.text import LONGEST_VALUE, Cell, label, quote
from core.values import Array, Note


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

    parsed = parse_distinct(rest, parse)
    notes = [
        Note(
            "time_as_hours",
            f"Column {quote(name)} holds times, which were read as hours: "
            f"{quote(text)} is {parsed[text]:.6g}.",
            {"column": name, "cell": text},
        )
        for text in list(parsed)[: int(style.unit != HOURS)]
    ]
    return Attempt(values, fill_parsed(values, rest, parsed), style._replace(unit=HOURS), notes)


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
    moments = parse_distinct(rest, lambda t: parse_moment(t, bool(day_first), style.date_format))
    if trained:
        bare = {moment.offset is None for moment in moments.values()}
        shift, zone_notes = to_trained_zone(name, style.zone, True in bare, False in bare)
    else:
        shift, (zone, zone_notes) = 0, column_zone(name, moments)
        style = style._replace(zone=zone)
    parsed = {t: m.seconds - shift * (m.offset is None) for t, m in moments.items()}
    notes += zone_notes + _century_notes(name, {t: m.seconds for t, m in moments.items()})
    return Attempt(
        values, fill_parsed(values, rest, parsed), style._replace(day_first=day_first), notes
    )


def _labels(cells: Sequence[Cell], style: Style) -> tuple[Array, dict[int, str]]:
    values = np.full(len(cells), np.nan)
    return values, unread_cells(
        values, [c if isinstance(c, str) else label(c) for c in cells], style
    )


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
    return guessed("ambiguous_date", message, name, latest)


def _year_first_notes(name: str, texts: list[str]) -> list[Note]:
    """24/01/31 is read with its year last. That is suspect if the "year" changes fastest."""
    parts = np.array([re.findall("[0-9]+", text)[:3] for text in texts], dtype=np.int64)
    first, middle, last = parts.T
    if last.max() > 31 or middle.max() > 12 or len(set(last)) <= len(set(first)):
        return []
    mark = re.findall("[-/.]", texts[0])[0]
    message = f"In column {quote(name)}, {quote(texts[0])} was read with the year last."
    remedy = option("date_format", f"%y{mark}%m{mark}%d", "if the year comes first")
    return guessed("ambiguous_date", message, name, texts[0], remedy)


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
    return day_first, guessed("ambiguous_date", message, name, text, remedy)
