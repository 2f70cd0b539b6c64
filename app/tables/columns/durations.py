"""Lengths of time as programs write them: -30:00:00, 2 days 01:00:00, PT1H30M and 1h 30min."""

import re

_AMOUNT = r"[0-9]{1,16}(?:[.,][0-9]+)?"
_CLOCK = re.compile(
    r"(?:(?P<days>[-+]?[0-9]{1,9}) ?d(?:ays?)?,? ?)?(?P<sign>[-+]?)"
    r"(?P<h>[0-9]{1,16}):(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9](?:[.,][0-9]+)?))?"
)
_ISO = re.compile(
    rf"(?P<sign>-?)p(?:(?P<d>{_AMOUNT})d)?t(?=.)"
    rf"(?:(?P<h>{_AMOUNT})h)?(?:(?P<m>{_AMOUNT})m)?(?:(?P<s>{_AMOUNT})s)?"
)
_WORDS = re.compile(
    rf"(?P<sign>-?)(?:(?P<d>{_AMOUNT}) ?d(?:ays?)?,? ?)?"
    rf"(?:(?P<h>{_AMOUNT}) ?h(?:rs?|ours?)?,? ?)?"
    rf"(?:(?P<m>{_AMOUNT}) ?m(?:ins?|inutes?)?,? ?)?"
    rf"(?:(?P<s>{_AMOUNT}) ?s(?:ecs?|econds?)?)?"
)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_duration(text: str, alone: bool) -> float | None:
    """The hours. `alone` means that no other cell shows the column to hold durations.

    Then `45 min` is a number with a unit, and `-05:00` may be a time zone.
    """
    # An apostrophe keeps a spreadsheet from taking -6:00 for a formula.
    text = text.lower().replace("−", "-").replace("'-", "-", 1)
    match = _CLOCK.fullmatch(text) or _ISO.fullmatch(text) or _WORDS.fullmatch(text)
    if match is None:
        return None
    fields = match.groupdict()
    parts = {unit: figure for unit in _SECONDS if (figure := fields.get(unit))}
    least = {_CLOCK: 2 if fields.get("days") else 3, _ISO: 1, _WORDS: 2}[match.re] if alone else 1
    if len(parts) < least:
        return None
    seconds = sum(_SECONDS[unit] * float(part.replace(",", ".")) for unit, part in parts.items())
    # Days have a sign of their own: Python writes −6 hours as "-1 day, 18:00:00".
    days = int(fields.get("days") or 0)
    return (86400 * days + (-seconds if match["sign"] == "-" else seconds)) / 3600
