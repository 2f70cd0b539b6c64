"""Numbers as people write them: 1.234,5 and (12) and $3 and 40 %."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from app.tables.text import LONGEST_VALUE
from core.values import Array

CURRENCIES = "$€£¥₹₩₽₺₪₫฿¢"
_CURRENCY = rf"[A-Z]{{0,2}}[{CURRENCIES}]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_UNIT = r"(?:[^\W\d_]|°)(?:[^\W\d_]|[°/·]){0,9}[23]?\.?"
_PARTS = re.compile(
    rf"'?(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<late_sign>[-+]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    rf"(?P<trailing_sign>-?) ?(?P<unit>%|{_CURRENCY}|{_UNIT})?"
)
_IN_BRACKETS = re.compile(rf"([{CURRENCIES}]?) ?\((.+)\)")
# Fortran writes 2.81D+01, and 0.2810-100 without the letter. With no point or sign, as 12D3, it
# is a code.
_FORTRAN = re.compile(
    r"([-+]?[0-9]*\.[0-9]*)[dD]([-+]?[0-9]+)|([-+]?[0-9]+)[dD]([-+][0-9]+)"
    r"|([-+]?[0-9]?\.[0-9]{4,})([-+][1-3][0-9]{2})"
)
_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "’": "'"})


def _digits(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of two are the Indian way: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?=\.|$)"
    return re.compile(rf"(?P<whole>\d*|{grouped})(?:[{decimal}](?P<fraction>\d*))?")


def _proof(decimal: str, group: str) -> re.Pattern[str]:
    """Matches where `decimal` cannot be separating thousands, or `group` must be."""
    mark = f"[{decimal}]"
    return re.compile(
        rf"{mark}(?:\d{{1,2}}(?![\d{decimal}])|\d{{4}}|\d{{3}}[eEdD][-+\d])"
        rf"|(?:\d{{4}}|(?<!\d)0|[{group} ]\d{{3}}){mark}\d"
        rf"|[{group}]\d{{3}}[{group}]\d{{3}}"
    )


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_PROOFS = {".": _proof(".", ","), ",": _proof(",", ".")}
_GROUPS = {mark: re.compile(rf"[{mark}]\d{{3}}[{mark}]\d{{3}}") for mark in ".,"}
OTHER_MARK = {".": ",", ",": "."}


class Number(NamedTuple):
    value: float
    unit: str


def parse_number(text: str, decimal: str) -> Number | None:
    """Read one cell. A percentage keeps its figure here, with `%` as its unit."""
    if len(text) > LONGEST_VALUE:
        return None
    if not text.isascii():
        # NFKC alone would turn 10² into 102.
        if re.search(r"\d[²³¹⁰-⁹]", text):
            return None
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    text = text.strip()
    if fortran := _FORTRAN.fullmatch(text):
        text = "e".join(filter(None, fortran.groups()))
    brackets = _IN_BRACKETS.fullmatch(text)
    parts = _PARTS.fullmatch(brackets[1] + brackets[2] if brackets else text)
    digits = parts and _DIGITS[decimal].fullmatch(parts["digits"])
    if not parts or not digits:
        return None
    sign = parts["sign"] + parts["late_sign"] + parts["trailing_sign"] + ("-" if brackets else "")
    if len(sign) > 1:
        return None
    whole = re.sub(r"\D", "", digits["whole"])
    value = float(f"{sign}{whole}.{digits['fraction'] or 0}e{parts['exponent'] or 0}")
    unit = parts["unit"] or parts["currency"] or ""
    # A spreadsheet's apostrophe marks a number as text, but '90s is a decade.
    if text.startswith("'") and not is_symbol(unit):
        return None
    return Number(value, unit) if math.isfinite(value) else None


def is_number(text: str) -> bool:
    """Whether this is a number with either decimal mark and no word attached."""
    number = parse_number(text, ".") or parse_number(text, ",")
    return number is not None and is_symbol(number.unit)


def is_symbol(unit: str) -> bool:
    return unit in ("", "%") or re.fullmatch(_CURRENCY, unit) is not None


def proven_decimal(joined: str) -> str | None:
    """The decimal mark that most cells prove. Cells such as 1,234 prove nothing."""
    marks = [mark for mark in ".," if mark in joined]
    if not marks:
        return None
    if len(marks) == 1 and not _GROUPS[marks[0]].search(joined):
        # Nearly every column is settled here, by its first cell.
        return marks[0] if _PROOFS[marks[0]].search(joined) else None
    points, commas = (len(_PROOFS[mark].findall(joined)) for mark in ".,")
    mark = "." if points >= commas else ","
    # One stray 1,5 must not turn a column of 1.234 into thousands.
    return mark if 5 * max(points, commas) > joined.count(OTHER_MARK[mark]) else None


def looks_grouped(joined: str, mark: str) -> bool:
    """Whether the cells read like 293, 850 and 1.624: the marked ones would be the smallest."""
    marked = re.findall(rf"([0-9]+)[{mark}][0-9]{{3}}", joined)
    bare = sorted(map(int, re.findall(r"(?<![0-9.,])[0-9]{1,3}(?![0-9.,])", joined)))
    return len(bare) > 1 and bare[len(bare) // 2] > max(map(int, marked)) + 20


def all_have_one(joined: str, mark: str) -> bool:
    """Whether every run of digits and marks has this mark once, and none has the other."""
    if OTHER_MARK[mark] in joined or not joined.isascii():
        return False
    codes = np.frombuffer(f"\0{joined}\0".encode(), np.uint8)
    is_mark = codes == ord(mark)
    inside = is_mark | ((codes >= ord("0")) & (codes <= ord("9")))
    edges, marks = np.flatnonzero(inside[1:] != inside[:-1]), np.flatnonzero(is_mark)
    before, last = edges[::2], edges[1::2]
    return len(marks) == len(last) and bool(((before < marks) & (marks <= last)).all())


def plain_numbers(texts: Sequence[str], joined: str, decimal: str) -> Array:
    """The cells that need no more than `float`, which is nearly always all. The rest are NaN."""
    # `float` would take 1_000, and 1.234 is no fraction where the decimal mark is a comma.
    if "_" in joined or (decimal == "," and "." in joined):
        barred = re.compile("_" if decimal == "." else "[_.]")
        texts = ["" if barred.search(text) else text for text in texts]
    if decimal == ",":
        texts = list(map(str.replace, texts, repeat(","), repeat(".")))
    try:
        values = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        values = np.fromiter(map(_float_or_nan, texts), np.float64, len(texts))
    values[np.isinf(values)] = np.nan
    return values


def _float_or_nan(text: str) -> float:
    try:
        return float(text) if text else math.nan
    except ValueError:
        return math.nan


def shared_unit(numbers: dict[str, Number], counts: Counter[str], bare: int) -> str:
    """The column's unit: its commonest symbol, or a word that most of its numbers carry."""
    units: Counter[str] = Counter()
    for text, number in numbers.items():
        units[number.unit] += counts[text]
    total = bare + units.total()
    for unit, count in units.most_common():
        if unit and (is_symbol(unit) or count > total / 2):
            return unit
    return ""


def hundredth(value: float) -> float:
    """Shift the digits, so that 1.1% is exactly the 0.011 that a spreadsheet holds."""
    mantissa, _, exponent = repr(value).partition("e")
    return float(f"{mantissa}e{int(exponent or 0) - 2}")
