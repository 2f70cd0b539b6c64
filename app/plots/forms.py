"""Figures as their column has them: 55% and not 0.55, 18:30 and not 18.5, with its marks."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, Formatter, ScalarFormatter

from app.plots.style import PIXELS_AN_INCH, short
from app.schemas.forms import Form

Forms = Mapping[str, Form]
PLAIN = Form()
NO_FORMS: Forms = MappingProxyType({})
# Round steps of a clock, in hours: seconds, then minutes, then hours.
_CLOCK_STEPS = np.append(np.outer([1 / 3600, 1 / 60], [1, 2, 5, 10, 15, 30]), [1, 2, 3, 6, 12])


def of_difference(form: Form) -> Form:
    """One between percentages is in points, and one between times of day is a duration."""
    suffix = " points" if "%" in form.suffix else form.suffix
    return form.model_copy(update={"suffix": suffix, "time": form.time and "duration"})


def written(value: Any, form: Form = PLAIN, spec: str = ".4g") -> str:
    """A number to the digits of `spec`, with its unit. A label or a date is left as it is."""
    if isinstance(value, str) and form.decimals is not None and not form.is_plain:
        # A level of a column of numbers.
        with suppress(ValueError):
            value, spec = float(value), ".12g"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if form.time and np.isfinite(value):
        seconds = form.seconds or 0 < abs(value) < 1 / 6
        sign = "+" if spec[0] == "+" and value >= 0 else ""
        return sign + _clock(value, 0 if seconds else None)
    if isinstance(value, int) and not form.percent:
        spec = "d"
    if form.thousands and "," not in spec:
        spec = re.sub(r"^\+?", r"\g<0>,", spec)
    text = _marked(format(value * (100 if form.percent else 1), spec), form)
    sign = text[0] * (text[0] in "+-")
    return _printable(sign + form.prefix + text.removeprefix(sign) + form.suffix)


def name_axis(axis: Axis, name: str, form: Form) -> None:
    """Name an axis of numbers, once its scale is set. A unit stands in the name, and % at ticks."""
    unit = _printable(form.unit)
    told = not unit or unit == "%" or f"({unit})" in name or f"[{unit}]" in name
    axis.set_label_text(name if told else f"{name} ({unit})")
    mark(axis, form)


def mark(axis: Axis, form: Form) -> None:
    if form.time and axis.get_scale() == "linear":
        axis.set_major_locator(_ClockLocator())
    if form.time or form.percent or form.unit == "%" or form.thousands or form.decimal != ".":
        axis.set_major_formatter(_Ticks(form, even=axis.get_scale() == "linear"))


def with_decimal_mark(figure: Figure, form: Form) -> Figure:
    """For the axes that are no column's, such as those of weights."""
    for axis in (each for axes in figure.axes for each in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), ScalarFormatter):
            mark(axis, Form(decimal=form.decimal))
    return figure


def _printable(text: str) -> str:
    return short(text, 80)


def _marked(digits: str, form: Form) -> str:
    """Python's digits with a form's marks. A plain column keeps any commas that it was given."""
    thousands = form.thousands or ("," if form.decimal == "." else " ")
    return digits.translate({ord(","): thousands, ord("."): form.decimal})


def _clock(hours: float, decimals: int | None) -> str:
    """`decimals` are those of the seconds; with None there are no seconds."""
    size = abs(hours)
    total = 60 * round(60 * size) if decimals is None else round(3600 * size, decimals)
    minutes, seconds = divmod(total, 60)
    text = f"{'-' if hours < 0 < total else ''}{int(minutes // 60)}:{int(minutes % 60):02}"
    if decimals is None:
        return text
    return f"{text}:{seconds:0{2 + decimals + bool(decimals)}.{decimals}f}"


def _decimals(values: Sequence[float], tolerance: float) -> int:
    """The fewest that keep these values."""
    kept = (d for d in range(12) if np.allclose(np.round(values, d), values, 0, tolerance))
    return next(kept, 12)


class _ClockLocator(AutoLocator):
    def tick_values(self, vmin: float, vmax: float) -> Any:
        axis: Any = self.axis
        box, inch = axis.axes.bbox, axis.figure.dpi / PIXELS_AN_INCH
        room = box.width / 75 if axis.axis_name == "x" else box.height / 40
        low, high = sorted((vmin, vmax))
        least = (high - low) / np.clip(room / inch, 3, 9)
        if not _CLOCK_STEPS[0] / 2 < least <= _CLOCK_STEPS[-1]:
            scale = 3600 if least < 1 else 1
            return np.asarray(super().tick_values(scale * low, scale * high)) / scale
        step = _CLOCK_STEPS[_CLOCK_STEPS.searchsorted(least)]
        return step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)


class _Ticks(Formatter):
    """Ticks that are `even`, as those of a log axis are not, all have the same decimals."""

    def __init__(self, form: Form, even: bool) -> None:
        self._form, self._even = form, even

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if not len(values):
            return []
        texts = self._times(values) if self._form.time else self._numbers(values)
        return [text.replace("-", "−") for text in texts]

    def _times(self, hours: Sequence[float]) -> list[str]:
        seconds = [3600 * each for each in hours]
        minutes = not (self._form.seconds or _decimals([each / 60 for each in seconds], 1e-6))
        decimals = None if minutes else min(_decimals(seconds, 1e-5), 3)
        # An axis runs a little past its rows, and may pass the ends of the day.
        possible = (self._form.time != "of_day" or -1e-9 < each < 24 + 1e-9 for each in hours)
        texts = (_marked(_clock(each, decimals), self._form) for each in hours)
        return [text if shown else "" for text, shown in zip(texts, possible, strict=True)]

    def _numbers(self, values: Sequence[float]) -> list[str]:
        form = self._form
        scaled = np.asarray(values) * (100 if form.percent else 1)
        group, size = "," * bool(form.thousands), np.abs(scaled).max()
        if not self._even:
            texts = [f"{each:,.7g}" for each in scaled]
        else:
            tolerance = 1e-6 * (np.ptp(scaled) or size)
            scaled[np.abs(scaled) < tolerance] = 0
            if size and not 1e-4 <= size < 1e7:
                power = int(np.floor(np.log10(size)))
                texts = [f"{v / 10.0**power:.10g}e{power}" if v else "0" for v in scaled]
            else:
                decimals = _decimals(scaled.tolist(), tolerance)
                texts = [f"{each:{group}.{decimals}f}" for each in scaled]
        return [_marked(text, form) + "%" * (form.unit == "%") for text in texts]
