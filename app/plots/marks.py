"""How rows of a number are marked: as dots, as bounds, with known errors, and on which scale."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from app.plots import style
from core.data import Observations
from core.values import Array

# Values suit a log axis if the largest is this many times the least, and √this times the median.
LOG_RATIO = 50.0


def suits_log(values: Array) -> bool:
    """Whether values that are not negative crowd the bottom of a plain axis."""
    values = values[np.isfinite(values)]
    above = values[values > 0]
    if len(above) < 3 or values.min() < 0:
        return False
    top = above.max()
    return bool(top >= LOG_RATIO * above.min() and top >= LOG_RATIO**0.5 * np.median(above))


def straight_up_to(values: Array) -> float:
    return float(10 ** np.floor(np.log10(np.quantile(values[values > 0], 0.05))))


def log_axis(axes: Axes, which: Literal["x", "y"], values: Array) -> None:
    """Where the values include 0, the axis is straight from there to the small ones."""
    axis, scale = (axes.xaxis, axes.set_xscale) if which == "x" else (axes.yaxis, axes.set_yscale)
    if (values <= 0).any():
        scale("symlog", linthresh=straight_up_to(values), linscale=0.5)
    else:
        scale("log")
        if np.nanmax(values) < 300 * np.nanmin(values):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}"))
    axis.set_minor_formatter(NullFormatter())


def date_axis(axis: Axis) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def bounds(axes: Axes, x: Array, y: Array, observed: Observations) -> list[tuple[Any, str]]:
    """Open triangles that point to where the true values lie, with their entries in a legend."""
    lower, upper = observed.range
    look = style.dots(len(x))
    look |= {"s": 2 * look["s"], "color": "white", "edgecolors": style.INK, "linewidths": 0.9}
    sides = (np.isinf(upper), "^", "At least"), (np.isinf(lower), "v", "At most")
    return [
        (axes.scatter(x[rows], y[rows], marker=marker, **look), name)
        for rows, marker, name in sides
        if rows.any()
    ]


def known_errors(
    axes: Axes, x: Array, y: Array, observed: Observations, ends: tuple[float, float]
) -> list[tuple[Any, str]]:
    """A line of one deviation either side of each measured row, within the target's `ends`."""
    if observed.known_sd is None or not (rows := observed.exact & (observed.known_sd > 0)).any():
        return []
    low, high = (np.clip(y + sign * observed.known_sd, *ends)[rows] for sign in (-1, 1))
    lines = axes.vlines(x[rows], low, high, color=style.GREY, linewidth=0.8, alpha=0.6)
    return [(lines, "± the known error")]
