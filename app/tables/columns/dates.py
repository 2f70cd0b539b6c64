"""Dates and times of day in their usual spellings."""

import re
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

from app.tables.columns.durations import parse_duration
from app.tables.options import bad_option
from app.tables.table import EPOCH
from app.tables.text import LONGEST_VALUE

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?P<hour>\d{1,2})(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r" ?(?P<am_pm>[ap]m)?"
)
_CLOCK = re.compile(_TIME.replace(r"\d{1,2}", r"\d{1,4}"), re.ASCII)
_OPTIONAL_TIME = rf"(?:(?:t|,? | at ){_TIME} ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_EITHER_ORDER = r"(?P<first>\d{1,2})(?P<mark>[-/.]) ?(?P<middle>\d{1,2})(?P=mark) ?" + _YEAR
_PATTERNS = [
    re.compile(_WEEKDAY + pattern + _OPTIONAL_TIME, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d{1,2}|[a-z]{3})[-/.](?P<day>\d{1,2})",
        _EITHER_ORDER,
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"{_NAME},?[-/ ](?P<year>\d{{4}})",
        r"(?P<year>(?:1[89]|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:1[89]|20)\d\d)",
        r"(?P<year>(?:1[89]|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    )
]
# The commonest spelling, which Python reads many times faster than the patterns do.
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?)?", re.ASCII)
_STARTS_IN_EITHER_ORDER = re.compile(_WEEKDAY + _EITHER_ORDER, re.ASCII)
_LAST_MOMENT = datetime(9999, 12, 31, 23, 59, 59)


def strptime_format(date_format: str) -> str:
    """Check the `date_format` option, which may also be spelled like DD/MM/YYYY."""
    if "%" not in date_format:
        codes = {"yyyy": "%Y", "yy": "%y", "mmm": "%b", "mm": "%m", "m": "%m", "dd": "%d"}
        date_format = re.sub(
            "yyyy|yy|mmm|mm|m|dd|d", lambda part: codes.get(part[0], "%d"), date_format.lower()
        )
    try:
        example = datetime(2021, 11, 25, tzinfo=UTC).strftime(date_format)
        if datetime.strptime(example, date_format).year == 2021:
            return date_format
    except (ValueError, re.error):
        pass
    raise bad_option(
        "date_format", "The date format must have a year, such as %d/%m/%Y or DD/MM/YYYY."
    )


class Moment(NamedTuple):
    """`seconds` since 1970. With a zone they are in UTC, and `offset` is its seconds east."""

    seconds: float
    offset: int | None


def parse_date(text: str, day_first: bool, date_format: str | None = None) -> float | None:
    """Seconds since 1970. A time with a zone is moved to UTC; one without is taken as it is."""
    moment = parse_moment(text, day_first, date_format)
    return None if moment is None else moment.seconds


def parse_moment(text: str, day_first: bool, date_format: str | None = None) -> Moment | None:
    if len(text) > LONGEST_VALUE:
        return None
    try:
        if date_format is None and _ISO.fullmatch(text):
            return Moment((datetime.fromisoformat(text) - EPOCH).total_seconds(), None)
        moment = _by_format(text, date_format) or _by_pattern(text, day_first)
        if moment is None:
            return None
        offset = moment.utcoffset()
        moment = moment.replace(tzinfo=None) - (offset or timedelta())
    except (ValueError, OverflowError, KeyError):
        return None
    seconds = (min(moment, _LAST_MOMENT) - EPOCH).total_seconds()
    return Moment(seconds, None if offset is None else int(offset.total_seconds()))


def _by_format(text: str, date_format: str | None) -> datetime | None:
    try:
        return datetime.strptime(text, date_format) if date_format else None
    except ValueError:
        return None


def _by_pattern(text: str, day_first: bool) -> datetime | None:
    text = " ".join(text.lower().split())
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if match is None or (match["hour"] and not (match["minute"] or match["am_pm"])):
        return None
    parts = match.groupdict()
    if "first" in parts:
        if parts["mark"] == "." and len(text) < len("dd.mm.yy"):
            return None  # 1.2.10 is a version.
        pair = parts["first"], parts["middle"]
        parts["day"], parts["month"] = pair if day_first else pair[::-1]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS[parts["month"]]
    moment = datetime(year, month, int(parts.get("day", 1)))
    if not parts["hour"]:
        return moment
    seconds = _seconds(match)
    if seconds > 86400:
        return None
    moment += timedelta(seconds=seconds)
    if not parts["zone"]:
        return moment
    zone = parts["zone"].replace(":", "") if parts["zone"][0] in "+-" else "+00"
    offset = timedelta(hours=int(zone[:3]), minutes=int(zone[0] + (zone[3:] or "0")))
    return moment.replace(tzinfo=timezone(offset))


def _seconds(time: re.Match[str]) -> float:
    hour = int(time["hour"])
    if time["am_pm"]:
        hour = hour % 12 + (12 if time["am_pm"] == "pm" else 0)
    second = float((time["second"] or "0").replace(",", "."))
    return hour * 3600 + int(time["minute"] or 0) * 60 + second


def parse_hours(text: str) -> float | None:
    """A time of day or a duration, such as 18:30, 6:30 pm, 18.30.00 or 1h 30m, in hours."""
    if len(text) > LONGEST_VALUE:
        return None
    time = _CLOCK.fullmatch(text.lower())
    if time is not None and (":" in text or time["am_pm"] or time["second"]):
        return _seconds(time) / 3600
    return parse_duration(text, alone=True)


def is_date(text: str) -> bool:
    return parse_date(text, True) is not None or parse_date(text, False) is not None


def has_either_order(text: str) -> bool:
    """Whether a date starts with two numbers that could be day and month, as 01/02/2024 does."""
    return _STARTS_IN_EITHER_ORDER.match(text.lower()) is not None
