"""Figures as a reader expects them."""

import math

UNDEFINED = "–"


def figure(value: float | None, error: float | None = None) -> str:
    """Three significant digits, or as many as go with the first two of its `error`."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    known = error is not None and 0 < error < math.inf
    if not value and not known:
        return "0"
    size = _exponent(value) if value else 0
    last = max(_exponent(error) - 1, size - 11) if error and known else size - 2
    if -8 < last < 4 and size < 12:
        text = f"{round(value, -min(last, 0)) + 0.0:,.{max(-last, 0)}f}"
    else:
        text = f"{value:.{max(size - last, 0)}e}" if value else "0"
    return text.replace("-", "−")


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def cell(value: str | float | bool | None) -> str:
    """A value of the table."""
    if isinstance(value, float):
        return f"{value:.7g}"
    return UNDEFINED if value is None else str(value)


def percent(share: float | None) -> str:
    """Never 0% or 100% by rounding."""
    if share is None or not math.isfinite(share):
        return UNDEFINED
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{round(100 * share):,}%".replace("-", "−")


def chance(share: float | None) -> str:
    """A probability from draws, which cannot show that anything is certain."""
    return percent(share if share is None else min(max(share, 0.001), 0.999))
