"""The columns to add to a file, and how their figures are written."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from app.tables.table import HOURS
from app.tables.text import Cell, fold
from core.blocks import row_blocks
from core.values import Array

_BLOCK_CELLS = 20_000
# With more zeros than this before or after its digits, a figure takes an exponent.
_MOST_ZEROS = 8
_MOST_DIGITS = 15


class Added(NamedTuple):
    """Text, or numbers with the decimal `places` that each deserves: −1 rounds to tens.

    `unit` is "%" or `HOURS` for numbers that are written as percentages or times.
    """

    name: str
    values: Array
    places: Array | None = None
    unit: str = ""

    def cells(self, rows: slice) -> list[Cell]:
        """Rounded, with None for a number that is not finite."""
        if self.places is None:
            return list(self.values[rows])
        pairs = zip(self.values[rows].tolist(), self.places[rows].tolist(), strict=True)
        return [
            _rounded(value, places) if math.isfinite(value) else None for value, places in pairs
        ]

    def texts(self, rows: slice, decimal: str) -> list[str]:
        if self.places is None:
            return list(self.values[rows])
        spell = {"%": _percentage, HOURS: _time}.get(self.unit, _figure)
        pairs = zip(self.values[rows].tolist(), self.places[rows].tolist(), strict=True)
        texts = [spell(value, places) if math.isfinite(value) else "" for value, places in pairs]
        return texts if decimal == "." else [text.replace(".", decimal) for text in texts]


def blocks(added: Sequence[Added]) -> Iterator[slice]:
    return row_blocks(len(added[0].values), len(added), _BLOCK_CELLS)


def named_apart(added: Sequence[Added], names: Sequence[str]) -> list[Added]:
    """All get a number if a table has one of their names, as after an earlier prediction."""

    def key(name: str) -> str:
        return fold(name.replace("_", " ")).lstrip("'")

    taken, own = set(map(key, names)), [key(each.name) for each in added]
    endings = (f" ({number})" * (number > 1) for number in count(1))
    ending = next(end for end in endings if taken.isdisjoint(name + end for name in own))
    return [each._replace(name=each.name + ending) for each in added]


def places_for(spread: Array, size: Array) -> Array:
    """The decimal places that give `spread` two digits. Without one, `size` gets six."""
    with np.errstate(all="ignore"):
        known = (spread > 0) & np.isfinite(spread)
        magnitude = np.floor(np.log10(np.where(known, spread, np.abs(size) * 1e-4)))
    return np.where(np.isfinite(magnitude), 1 - magnitude, 0).astype(np.int16)


def _rounded(value: float, places: int) -> float:
    try:
        return round(value, places) + 0.0
    except OverflowError:
        return value


def _figure(value: float, places: int) -> str:
    value = _rounded(value, places)
    if 0 <= places <= 6 and abs(value) < 1e9:
        return f"{value:.{places}f}"
    if value == 0 or not math.isfinite(value):
        return "0" if value == 0 else ""
    magnitude = math.floor(math.log10(abs(value)))
    places = min(places, _MOST_DIGITS - 1 - magnitude)
    if max(-places, -magnitude) > _MOST_ZEROS or magnitude >= _MOST_DIGITS:
        return f"{value:.{max(magnitude + places, 0)}e}"
    return f"{value:.{max(places, 0)}f}"


def _percentage(value: float, places: int) -> str:
    figure = _figure(100 * value, places - 2)
    return figure and f"{figure}%"


def _time(hours: float, places: int) -> str:
    """To the minute, or finer where a hundredth of an hour is too coarse."""
    if abs(hours) > 1e12:
        return _figure(hours, places)
    sign, decimals = "-" * (hours < 0), min(max(places - 4, 0), 3)
    if places <= 2:
        minutes = round(abs(hours) * 60)
        return f"{sign * bool(minutes)}{minutes // 60}:{minutes % 60:02}"
    ticks = round(abs(hours) * 3600 * 10**decimals)
    minutes, rest = divmod(ticks, 60 * 10**decimals)
    seconds = f"{rest / 10**decimals:0{2 + decimals + bool(decimals)}.{decimals}f}"
    return f"{sign * bool(ticks)}{minutes // 60}:{minutes % 60:02}:{seconds}"
