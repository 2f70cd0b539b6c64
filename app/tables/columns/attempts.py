"""An attempt to read a column's cells as one kind of value, and the steps that all kinds share."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np

from app.tables.cells import is_missing
from app.tables.columns.bounds import Bound
from app.tables.table import Style
from app.tables.text import fold, label
from core.stages import pulse
from core.values import Array, Note, Remedy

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


def guessed(code: str, statement: str, name: str, text: str, *remedies: Remedy) -> list[Note]:
    return [Note(code, statement, {"column": name, "cell": text}, remedies)]


def unread_cells(values: Array, texts: Sequence[str], style: Style) -> dict[int, str]:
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


def fill_parsed(values: Array, rest: dict[int, str], parsed: dict[str, float]) -> dict[int, str]:
    """Put the parsed texts of the `rest` into `values`, and return those that are left."""
    values[list(rest)] = [parsed.get(text, np.nan) for text in rest.values()]
    return {row: text for row, text in rest.items() if text not in parsed}


def parse_distinct(
    rest: dict[int, str], parse: Callable[[str], _Parsed | None]
) -> dict[str, _Parsed]:
    parsed = {}
    for count, text in enumerate(dict.fromkeys(rest.values())):
        if count % 4096 == 0:
            pulse()
        if (value := parse(text)) is not None:
            parsed[text] = value
    return parsed
