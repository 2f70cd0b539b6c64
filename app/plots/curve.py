"""`fit` for a number: the rows, the mean, and bands that tell noise from doubt about the mean."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from app.modelling.answers import answer
from app.plots import slices, style
from app.plots.slices import Axis
from app.plots.style import short
from app.plots.subject import Subject
from core.values import Array

LEVEL = 0.9
_LABELS = ("Mean", "90% for the mean", "90% for a new row (with noise)")


def draw(subject: Subject) -> Figure:
    (axis,) = slices.chosen_axes(subject, 1)
    name, target = axis.feature.name, short(subject.model.target)
    grid = axis.grid(900 if axis.feature.cycles else 240)
    fields = answer(slices.along(subject, {name: grid}), LEVEL).fields
    mean, doubt = fields["mean"], ndtri((1 + LEVEL) / 2) * fields["weight_sd"]
    lower, upper = fields["lower"], fields["upper"]
    inner = np.maximum(mean - doubt, lower), np.minimum(mean + doubt, upper)
    held = slices.held(subject, [axis])
    y = _moved(subject, axis) if held else subject.shown.targets

    note = f"At {held}. " if held else ""
    if len(y):
        moved = ", moved to those values by the model" if held else ""
        note += f"Dots are {subject.rows_name}{moved}."
    figure, (axes,) = style.sheet(subject.options.width, f"{target} against {short(name)}", note)
    paint = _bars if axis.discrete else _bands
    handles = paint(axes, axis.place(grid), mean, inner, (lower, upper))
    entries = list(zip(handles, _LABELS, strict=True))
    if len(y):
        entries.insert(0, (axes.scatter(axis.scattered(), y, **style.dots(len(y))), "Rows"))
        # Beyond the data a band can grow without bound, and would flatten all the rest.
        seen = y[np.isfinite(y)]
        if len(seen) > 1 and (span := np.ptp(seen)):
            bottom, top = axes.get_ylim()
            axes.set_ylim(max(bottom, seen.min() - span), min(top, seen.max() + span))
    axis.label(axes)
    axes.set_ylabel(target)
    style.legend(figure, entries)
    return figure


def _moved(subject: Subject, axis: Axis) -> Array:
    """Partial residuals: each row's error, added to the curve at its place.

    Raw rows also differ in the other features, and would stray from bands that are right.
    """
    rows = subject.shown
    if not len(rows.targets):
        return rows.targets
    known = np.where(np.isnan(axis.place(axis.values)), axis.feature.typical, axis.values)
    there = answer(slices.along(subject, {axis.feature.name: known})).fields
    return np.asarray(there["mean"] + rows.targets - answer(rows).fields["mean"])


def _bands(
    axes: Axes, x: Array, mean: Array, inner: tuple[Array, Array], outer: tuple[Array, Array]
) -> list[Any]:
    wide = axes.fill_between(x, *outer, facecolor=style.MIST, edgecolor=style.SKY, linewidth=0.5)
    narrow = axes.fill_between(x, *inner, facecolor=style.SKY, linewidth=0)
    (line,) = axes.plot(x, mean, color=style.NAVY, linewidth=2 if len(x) < 300 else 0.9)
    axes.set_xlim(x[0], x[-1])
    return [line, narrow, wide]


def _bars(
    axes: Axes, x: Array, mean: Array, inner: tuple[Array, Array], outer: tuple[Array, Array]
) -> list[Any]:
    axes.use_sticky_edges = False
    wide, narrow = (
        axes.bar(x, high - low, 0.7, low, color=colour, edgecolor=style.SKY, linewidth=0.5)
        for (low, high), colour in ((outer, style.MIST), (inner, style.SKY))
    )
    return [axes.hlines(mean, x - 0.35, x + 0.35, color=style.NAVY, linewidth=2), narrow, wide]
