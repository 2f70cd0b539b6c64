"""Deciding what kind of column some cells make."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.errors import Fault
from app.tables.cells import Reading, is_missing
from app.tables.columns.attempts import Attempt
from app.tables.columns.booleans import parse_boolean
from app.tables.columns.bounds import with_bounds, without_listed_bounds
from app.tables.columns.data_warnings import code_notes, label_notes
from app.tables.columns.dates import is_date, parse_date, parse_hours, strptime_format
from app.tables.columns.durations import parse_duration
from app.tables.columns.forms import form_of
from app.tables.columns.labels import as_labels, verbatim
from app.tables.columns.number_columns import as_numbers, without_listed
from app.tables.columns.numbers import is_number
from app.tables.columns.time_columns import as_dates, as_hours
from app.tables.options import as_missing, option
from app.tables.table import HOURS, Column, Expected, Kind, Style
from app.tables.text import LONGEST_VALUE, Cell, counted, label, listing, pointer, quote, words
from core.stages import pulse
from core.values import ASK, Array, Note

# The share of a column's cells that may be unreadable, when it is stored and when it is predicted.
RARE = 0.1
RARE_IN_PREDICTION = 0.05
MOST_FAULTS = 20

_NUMBER_TYPES = {int, float, type(None)}
_DATE_WORDS = {"date", "datum", "fecha", "timestamp", "datetime", "when", "created", "dt"}
_PLAIN_SPELLINGS = {
    "ambiguous_decimal": "Write it without a mark between thousands, or with one more decimal.",
    "ambiguous_date": "Write it as 2024-01-31.",
}


def read_column(name: str, cells: Sequence[Cell] | Array, reading: Reading) -> Column:
    """Numbers, dates or times if nearly all cells read as such; otherwise labels."""
    column = _typed_column(name, cells, reading)
    return replace(column, form=form_of(column, cells))


def _typed_column(name: str, cells: Sequence[Cell] | Array, reading: Reading) -> Column:
    pulse()
    style = _with_options(Style(), reading)
    if (typed := _typed_numbers(cells)) is not None:
        return _numbers_or_dates(name, cells, without_listed(typed, style), reading)
    assert not isinstance(cells, np.ndarray)
    attempt = as_numbers(name, cells, reading, style, trained=False)
    # Each parser sees a sample first, which spares it the whole of a column of names.
    sample = list(attempt.odd.values())[:: len(attempt.odd) // 50 + 1]
    # Among cells such as "1 day, 6:00:00", "2 days" is a duration too.
    durations = parse_duration(f"1{attempt.style.unit}", alone=False) and _are_times(sample)
    if _convincing(attempt) and not durations:
        column = _numbers_or_dates(name, cells, attempt, reading)
        reading.notes += code_notes(column, cells)
        return column
    dated = sum(is_date(t) or parse_date(t, True, style.date_format) is not None for t in sample)
    if 2 * dated >= len(sample):
        dates = as_dates(name, cells, reading, style, trained=False)
        if _convincing(dates):
            return _accept(name, "date", dates, reading)
    if _are_times(sample) and _convincing(hours := as_hours(name, cells, style, trained=False)):
        return _accept(name, "number", hours, reading)
    column = as_labels(name, cells, reading, style)
    read = int((~np.isnan(attempt.values)).sum())
    if read >= len(attempt.odd) and (not attempt.style.unit or len(column.levels) > 10):
        row, text = next(iter(attempt.odd.items()))
        reading.warn(
            "mixed_column",
            f"Column {quote(name)} was read as {column.kind}, not as numbers, because of "
            f"{counted(len(attempt.odd), 'cell')} such as {quote(text)} in {reading.place(row)}.",
            as_missing(attempt.odd.values(), "if they mean no value"),
            column=name,
            count=len(attempt.odd),
            cell=text[:LONGEST_VALUE],
            **reading.where(row),
        )
    elif 2 * dated >= len(sample):
        reading.warn(
            "mixed_column",
            f"Column {quote(name)} was read as {column.kind}, because only some of its cells are "
            "dates of one spelling.",
            option("date_format", ASK, "if they are spelled another way"),
            as_missing((), "if the others mean no value"),
            column=name,
        )
    else:
        reading.notes += label_notes(column)
    return column


def read_expected(
    name: str, cells: Sequence[Cell] | Array, reading: Reading, expected: Expected | None
) -> Column:
    """Read a column by the kind it had in training. One that the model ignores is only carried."""
    style = _with_options(expected.style, reading) if expected else Style()
    if expected and expected.decimal_levels and not (reading.lines or reading.options.decimal):
        # JSON rows may hold a level as the model lists it, whatever decimal mark its table had.
        levels = {level: float(level) for level in expected.decimal_levels}
        if not isinstance(cells, np.ndarray):
            cells = [levels.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]
    wants_numbers = expected.kind == "number" if expected else isinstance(cells, np.ndarray)
    if wants_numbers and (typed := _typed_numbers(cells)) is not None:
        if not style.missing and not isinstance(cells, np.ndarray):
            return Column(name, "number", typed, (), style)
        attempt = without_listed(typed, style)
    else:
        listed: Sequence[Cell] = cells.tolist() if isinstance(cells, np.ndarray) else cells
        if expected is None or expected.kind in ("category", "text"):
            return verbatim(name, listed, "category" if expected else "text", style)
        if expected.kind == "date":
            attempt = as_dates(name, listed, reading, style, trained=True)
        elif style.unit == HOURS or _starts_with_times(listed):
            attempt = as_hours(name, listed, style, trained=True)
        else:
            attempt = as_numbers(name, listed, reading, style, trained=True)
            attempt = _with_booleans(attempt, expected.switch)
    kind = expected.kind if expected else "number"
    if reading.sure:
        reading.faults += _ambiguous(name, cells, attempt.notes)
    many = len(attempt.odd) > RARE_IN_PREDICTION * len(cells)
    if reading.sure or (expected and expected.required and many):
        reading.faults += [
            _unreadable(text, name, kind, row, reading)
            for row, text in list(attempt.odd.items())[:MOST_FAULTS]
        ]
    return _accept(name, kind, attempt, reading)


def with_style(column: Column, style: Style) -> Column:
    """A column read without a model in mind, less what the model's `style` calls missing."""
    if column.kind != "number":
        return replace(column, style=style._replace(zone=column.style.zone))
    values = without_listed(column.values.copy(), style).values
    return without_listed_bounds(replace(column, values=values, style=style), style.missing)


def _with_booleans(attempt: Attempt, switch: bool) -> Attempt:
    """TRUE is 1 in any column, as JSON's true is. `yes` and `T` are so only in a `switch`."""
    odd = {}
    for row, text in attempt.odd.items():
        truth = parse_boolean(text) if switch or text.lower() in ("true", "false") else None
        if truth is None:
            odd[row] = text
        else:
            attempt.values[row] = truth
    return attempt._replace(odd=odd)


def _are_times(sample: list[str]) -> bool:
    """Whether some cells can only be times or durations, and at least half may be."""
    sure = [parse_hours(text) is not None for text in sample]
    maybe = [parse_duration(text[:LONGEST_VALUE], alone=False) is not None for text in sample]
    return any(sure) and 2 * sum(map(max, sure, maybe)) >= len(sample)


def _starts_with_times(cells: Sequence[Cell]) -> bool:
    """The training rows may have given as hours what these give as times."""
    texts = [text for text in map(label, cells[:5]) if not is_missing(text)]
    return bool(texts) and all(parse_hours(text) is not None for text in texts)


def _unreadable(text: str, name: str, kind: Kind, row: int, reading: Reading) -> Fault:
    wanted = "a date such as 2024-01-31" if kind == "date" else "a number"
    advice = "Correct it, or leave it empty if it is unknown."
    if kind == "date" and re.fullmatch(r"[2-5][0-9]{4}([.,][0-9]+)?", text):
        advice = "If it is a spreadsheet's serial date, format the column as dates and save again."
    statement = f"{quote(text)} in {reading.place(row)}, column {quote(name)}, is not {wanted}."
    facts = {"column": name, "cell": text[:LONGEST_VALUE], "kind": kind, **reading.where(row)}
    return Fault(Note("unreadable_cell", f"{statement} {advice}", facts), pointer(row, name))


def _ambiguous(name: str, cells: Sequence[Cell] | Array, notes: list[Note]) -> list[Fault]:
    faults = []
    for note in notes:
        if (advice := _PLAIN_SPELLINGS.get(note.code)) is not None:
            text = note.facts["cell"]
            row = next((row for row, cell in enumerate(cells) if text in label(cell)), 0)
            statement = f"In column {quote(name)}, {quote(text)} can be read in two ways. {advice}"
            faults.append(Fault(Note(note.code, statement, note.facts), pointer(row, name)))
    return faults


def _with_options(style: Style, reading: Reading) -> Style:
    options = reading.options
    if options.missing:
        style = style._replace(missing=tuple(dict.fromkeys(style.missing + options.missing)))
    if options.date_format is not None:
        style = style._replace(date_format=strptime_format(options.date_format))
    return style


def _typed_numbers(cells: Sequence[Cell] | Array) -> Array | None:
    if isinstance(cells, np.ndarray):
        return cells
    if not _NUMBER_TYPES.issuperset(map(type, cells)):
        return None
    return np.array(cells, dtype=np.float64)


def _convincing(attempt: Attempt) -> bool:
    """Whether the cells that did not fit are accidents, rather than the column's other labels."""
    if not attempt.odd:
        return True
    limits = [bound.value for bound in attempt.bounds.values()]
    read = np.append(attempt.values[~np.isnan(attempt.values)], limits)
    odd, spellings = len(attempt.odd), Counter(attempt.odd.values())
    if odd == 1:
        return len(read) >= 2
    if len(np.unique(read)) <= 10:
        # 0, 1, 2 and 3+ are the levels of a category.
        label_like = max(spellings.values()) > max(2, 0.02 * len(read))
        return not label_like and odd <= max(RARE * (odd + len(read)), min(2, len(read) / 3))
    # A measurement stays one however often it says "<LOD" or "not tested".
    remarks = {text[0] if text[0] in "<>≤≥~" else text for text in spellings}
    return odd <= max(RARE * (odd + len(read)), min(3, len(read) / 3)) or len(remarks) <= 3


def _numbers_or_dates(
    name: str, cells: Sequence[Cell] | Array, attempt: Attempt, reading: Reading
) -> Column:
    """Under a name that says date, 20240131 is one; 45322 may be."""
    read = attempt.values[~np.isnan(attempt.values)]
    low, high = (float(read.min()), float(read.max())) if len(read) else (0.0, 0.0)
    dated = not _DATE_WORDS.isdisjoint(words(name))
    compact = low > 1e7 and (dated or attempt.style.date_format == "%Y%m%d")
    if compact and all(is_date(label(value)) for value in np.unique(read).tolist()):
        dates = as_dates(name, attempt.values.tolist(), reading, attempt.style, trained=False)
        odd = attempt.odd | {row: label(cells[row]) for row in attempt.bounds}
        return _accept(name, "date", dates._replace(odd=odd), reading)
    # Days since 1900: 1954 to 2064 under such a name, and under any other only 2009 to 2036.
    recent = 40_000 < low < high < 50_000 and len(read) >= 10 and not (read % 1).any()
    if recent or (dated and 20_000 < low <= high < 60_000):
        reading.warn(
            "date_serial",
            f"Column {quote(name)} was read as numbers, but {label(low)} looks like a "
            "spreadsheet's serial date. If it is one, format the column as dates and save again.",
            column=name,
        )
    return _accept(name, "number", attempt, reading)


def _is_remark(text: str) -> bool:
    """A number among them, such as 900 beside 1.2k, would hide every other 900."""
    return len(text) < 100 and not is_number(text)


def _accept(name: str, kind: Kind, attempt: Attempt, reading: Reading) -> Column:
    reading.notes += attempt.notes
    style = attempt.style
    if attempt.odd:
        cells = [f"{quote(attempt.odd[r])} in {reading.place(r)}" for r in sorted(attempt.odd)[:3]]
        more = ", among others" if len(attempt.odd) > len(cells) else ""
        reading.warn(
            "unreadable_cells",
            f"Column {quote(name)} holds {kind}s, so {counted(len(attempt.odd), 'cell')} that "
            f"could not be read became missing: {listing(cells)}{more}.",
            column=name,
            count=len(attempt.odd),
            **reading.where(min(attempt.odd)),
        )
        # What was passed over in training must not stop a prediction.
        spellings = [text for text, _ in Counter(attempt.odd.values()).most_common(20)]
        style = style._replace(missing=(*style.missing, *filter(_is_remark, spellings)))
    return with_bounds(Column(name, kind, attempt.values, (), style), attempt.bounds)
