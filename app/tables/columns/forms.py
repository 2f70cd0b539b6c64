"""Finding how a column's values were written, from a sample of its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from app.schemas.forms import Form
from app.tables.cells import Reading
from app.tables.columns.dates import has_either_order
from app.tables.table import HOURS, Column, Style
from app.tables.text import Cell, label, tidy
from core.values import Array

_CELLS_SEEN = 200
_FIGURE = re.compile(r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eEdD](?P<exponent>[-+]?[0-9]{1,3}))?")
_LOOKALIKES = str.maketrans("’\u202f\u2009", "'  ")


def form_of(column: Column, cells: Sequence[Cell] | Array) -> Form | None:
    """None for labels. A column of whole numbers gets its table's mark in `with_table_mark`."""
    (rows,) = (~np.isnan(column.values)).nonzero()
    if column.kind not in ("number", "date") or not len(rows):
        return None
    values = column.values[rows]
    # Only the largest may show a thousands mark.
    seen = [*rows[:: len(rows) // _CELLS_SEEN + 1].tolist(), int(rows[np.abs(values).argmax()])]
    sample = [cells[row] for row in seen]
    texts = [tidy(cell).translate(_LOOKALIKES) for cell in sample if isinstance(cell, str)]
    if column.kind == "date":
        return Form(date_pattern=_date_pattern(texts, column.style) + _clock_pattern(column))
    if column.style.unit == HOURS:
        of_day = 0 <= values.min() <= values.max() < 24 and all(":" in text for text in texts)
        seconds = bool((np.round(values * 3600) % 60).any())
        return Form(time="of_day" if of_day else "duration", seconds=seconds)
    typed = [label(float(cell)) for cell in sample if not isinstance(cell, str | None)]
    return _number_form(texts, typed, column.style)


def as_shown(column: Column, percentages: int) -> Column:
    """A workbook holds 55% as 0.55, and only the cell's format tells."""
    form = column.form
    if (
        not form
        or form.decimals is None
        or form.unit
        or 2 * percentages <= len(column.values) - column.missing
    ):
        return column
    shown = {"percent": True, "suffix": "%", "decimals": max(form.decimals - 2, 0)}
    return replace(column, form=form.model_copy(update=shown))


def with_table_mark(columns: Sequence[Column], reading: Reading) -> list[Column]:
    """Columns that show no decimal mark take that of the option, the others, or the separator."""
    shown = Counter(column.style.decimal for column in columns if _shows_mark(column))
    usual = next(iter(shown.most_common(1)), ("," if reading.continental else ".",))[0]
    change = {"decimal": reading.options.decimal or usual}
    return [
        replace(column, form=column.form.model_copy(update=change))
        if column.form and column.kind == "number" and not _shows_mark(column)
        else column
        for column in columns
    ]


def _shows_mark(column: Column) -> bool:
    form = column.form
    return bool(column.style.decimal and form and (form.decimals or form.thousands in (".", ",")))


def _number_form(texts: list[str], typed: list[str], style: Style) -> Form:
    decimal, percent = style.decimal or ".", style.unit == "%"
    places = [-int(Decimal(text).as_tuple().exponent) - 2 * percent for text in typed]
    groups: Counter[str] = Counter()
    for figure in filter(None, map(_FIGURE.search, texts)):
        whole, _, fraction = re.split("[eEdD]", figure[0])[0].partition(decimal)
        places.append(len(fraction) - int(figure["exponent"] or 0))
        groups.update(re.findall(r"[^0-9](?=[0-9]{3}(?![0-9]))", whole.lstrip(".,")))
    fields: dict[str, Any] = {"decimal": decimal, "percent": percent}
    fields["decimals"] = min(max([0, *places]), 64)
    fields["thousands"] = max(groups, key=groups.__getitem__, default="")
    if unit := style.unit:
        example = next((text for text in texts if unit in text), f"1{unit}")
        before, _, after = example.partition(unit)
        if re.search("[0-9]", before):
            fields["suffix"] = " " * before.endswith(" ") + unit
        else:
            fields["prefix"] = unit + " " * after.startswith(" ")
    return Form(**fields)


def _date_pattern(texts: list[str], style: Style) -> str:
    """A spelling that has no day, or a year first and of two digits, gives way to ISO's."""
    text = texts[0] if texts else ""
    if (style.date_format or "").startswith("%y"):
        return "YYYY-MM-DD"
    if has_either_order(text) and (parts := re.search(r"([-/.]) ?\d+\1 ?(\d{4}|\d\d)", text)):
        order = ("DD", "MM") if style.day_first else ("MM", "DD")
        return parts[1].join([*order, "Y" * len(parts[2])])
    if parts := re.match(r"\d\d?([- /])[A-Za-z]{3,9}\1(\d{4}|\d\d)", text):
        return parts[1].join(["DD", "MMM", "Y" * len(parts[2])])
    if re.match(r"[A-Za-z]{3,9}\.? \d\d?,? \d{4}", text):
        return "MMM DD, YYYY"
    parts = re.match(r"\d{4}([/.])\d\d?\1\d", text)
    return (parts[1] if parts else "-").join(["YYYY", "MM", "DD"])


def _clock_pattern(column: Column) -> str:
    seconds = column.values[~np.isnan(column.values)] + column.style.offset
    return " HH:mm:ss" if (seconds % 60).any() else " HH:mm" if (seconds % 86400).any() else ""
