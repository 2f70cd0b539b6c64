"""Reading a column's cells as numbers, and noting each guess that it takes."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from app.tables.cells import Reading
from app.tables.columns import numbers
from app.tables.columns.attempts import Attempt, fill_parsed, guessed, parse_distinct, unread_cells
from app.tables.columns.bounds import MOST_LABELS, Bound, listed_bounds, on_scale, parse_bound
from app.tables.columns.numbers import OTHER_MARK, Number, parse_number
from app.tables.options import option
from app.tables.table import Style
from app.tables.text import LONGEST_VALUE, Cell, label, quote
from core.values import Array, Note

_LONG_COLUMN = 10_000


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
    rest = unread_cells(values, texts, style)
    counts = Counter(rest.values())
    parsed = parse_distinct(rest, lambda text: parse_number(text, decimal))
    if reading.options.decimal is None:
        others = {t: n for t in counts if t not in parsed if (n := _by_other_mark(t, decimal))}
        if others:
            message = (
                f"Column {quote(name)} mixes decimal points and commas: "
                f"{_read_as(*next(iter(others.items())))}."
            )
            remedy = option("decimal", decimal, "to accept only the usual one")
            notes += guessed("mixed_decimal_marks", message, name, next(iter(others)), remedy)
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
    odd = fill_parsed(values, rest, {text: number.value for text, number in parsed.items()})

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
    return decimal, guessed("ambiguous_decimal", message, name, doubtful[0], remedy)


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
    return guessed("mixed_decimal_marks", message, name, example[0], remedy)
