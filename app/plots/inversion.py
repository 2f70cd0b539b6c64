"""An inversion: the curve with the readings across it, and under it the unknown's density."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.modelling.predictions.answers import answer
from app.modelling.questions.inversions import Inverted
from app.plots import marks, style
from app.plots.forms import NO_FORMS, PLAIN, Forms, name_axis, written
from app.plots.style import short
from app.schemas.forms import Form
from app.tables.text import listing
from core.values import Array

POINTS = 240


def draw(found: Inverted, level: float, width: int, forms: Forms = NO_FORMS) -> Figure:
    unknown, density = found.unknown, found.density
    name, target, readings = short(unknown.name), short(unknown.model.target), unknown.readings
    x = density.axis.values(np.linspace(density.places[0], density.places[-1], POINTS))
    fields = answer(unknown.at(x), level).fields

    title = f"{name} from {len(readings)} reading{'s' * (len(readings) > 1)} of {target}"
    form = forms.get(unknown.name, PLAIN)
    figure, (above, below) = style.sheet(
        width, title, _note(found, form), 2, height=215, stacked=True
    )
    above.get_gridspec().set_height_ratios([3, 1])  # type: ignore[union-attr]
    below.sharex(above)
    above.tick_params(labelbottom=False)
    band = above.fill_between(
        x, fields["lower"], fields["upper"], facecolor=style.MIST, edgecolor=style.SKY, lw=0.5
    )
    (curve,) = above.plot(x, fields["median"], color=style.NAVY, linewidth=1.6)
    lines = [above.axhline(y, color=style.VERMILION, lw=1, ls="--") for y in np.unique(readings.y)]
    entries: list[tuple[Any, str]] = [
        (curve, "Median"),
        (band, f"{100 * level:g}% for one reading"),
        (lines[0], "Readings" if readings.exact.all() else "Readings, or their bounds"),
    ]
    for _, solution in found.solutions:
        for axes in above, below:
            span = axes.axvspan(solution.lower, solution.upper, color=style.ORANGE, alpha=0.3, lw=0)
            axes.axvline(solution.median, color=style.ORANGE, linewidth=1)
    if found.solutions:
        entries.append((span, f"{100 * level:g}% for {name}"))
        below.fill_between(density.values, density.heights, color=style.BLUE, linewidth=0.8)
    _frame(above, np.append(fields["median"], readings.y))
    if density.axis.shift is not None:
        marks.log_axis(below, "x", x)
    above.set(xlim=(x[0], x[-1]))
    below.set(ylabel="Density", yticks=[], ylim=(0, 1.05))
    name_axis(above.yaxis, target, forms.get(unknown.model.target, PLAIN))
    name_axis(below.xaxis, name, form)
    style.legend(figure, entries)
    return figure


def _note(found: Inverted, form: Form) -> str:
    if not found.solutions:
        return "The curve does not reach the readings, so there is no answer."
    each = (
        "{} ({} to {})".format(*(written(value, form) for value in (s.median, s.lower, s.upper)))
        for _, s in found.solutions
    )
    several = f"{len(found.solutions)} solutions: " * (len(found.solutions) > 1)
    cut = any(note.code == "open_ended" for note in found.notes)
    return f"{several}{listing(each, 4)}." + " An end of the search cuts it short." * cut


def _frame(axes: Axes, y: Array) -> None:
    """Beyond the data a band can grow without bound, and would flatten all the rest."""
    y = y[np.isfinite(y)]
    if span := np.ptp(y):
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, y.min() - span), min(top, y.max() + span))
