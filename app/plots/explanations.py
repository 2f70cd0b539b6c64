"""A row's contributions as steps from the baseline, or those of many rows as dots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.plots import style
from app.plots.effects import quantity, quantity_form, setting
from app.plots.forms import NO_FORMS, PLAIN, Forms, name_axis, of_difference, written
from app.plots.refusals import AS_JSON, nothing_to_draw
from app.plots.style import short
from app.schemas.forms import Form
from core.distributions.distribution import rank_shares
from core.values import Array

MOST_FEATURES, MOST_DOTS = 15, 500
_NO_CAUSE = "This explains the model, and says nothing of cause."


def draw(answer: dict[str, Any], width: int = 720, forms: Forms = NO_FORMS) -> Figure:
    """`answer` is the reply of `explanations`. The largest contributions come first."""
    rows = answer["explanations"]
    names = list(rows[0]["contributions"]) if rows else []
    values = np.array([list(row["contributions"].values()) for row in rows], float)
    if not names or not np.isfinite(values).all():
        raise nothing_to_draw("There are no contributions to draw.", AS_JSON)
    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")
    shown, rest = order[:MOST_FEATURES], order[MOST_FEATURES:]
    labels = [short(names[k], width // 28) for k in shown]
    if len(rows) == 1:
        row, most = rows[0]["row"], width // 45
        cells = (setting(row.get(names[k]), most, forms.get(names[k], PLAIN)) for k in shown)
        labels = [f"{name} = {cell}" for name, cell in zip(labels, cells, strict=True)]
    labels += [f"{len(rest):,} more"] * bool(len(rest))
    values = np.column_stack([values[:, shown], values[:, rest].sum(axis=1)])[:, : len(labels)]
    paint = _steps if len(rows) == 1 else _dots
    return paint(answer, labels, values, width, quantity_form(answer, forms))


def _steps(
    answer: dict[str, Any], labels: list[str], values: Array, width: int, form: Form
) -> Figure:
    (row,), (steps,) = answer["explanations"], values
    baseline, prediction = (
        setting(float(row[name]), 0, form) for name in ("baseline", "prediction")
    )
    figure, (axes,) = style.sheet(
        width,
        f"Why {quantity(answer)} is predicted to be {prediction}",
        f"Each feature's step from {baseline}, the mean for the training rows (dashed), to the "
        f"prediction (solid). {_NO_CAUSE}",
        height=60 + 28 * len(labels),
    )
    ends, places = row["baseline"] + np.cumsum([0, *steps]), np.arange(len(steps))
    colours = np.where(steps >= 0, style.BLUE, style.ORANGE).tolist()
    axes.barh(places, steps, 0.62, left=ends[:-1], color=colours)
    axes.vlines(ends[1:-1], places[:-1], places[1:], color=style.GREY, linewidth=0.6)
    axes.axvline(ends[0], color=style.GREY, linewidth=1, linestyle=style.DASHES[1], zorder=0.9)
    axes.axvline(ends[-1], color=style.INK, linewidth=1, zorder=0.9)
    beside = axes.secondary_yaxis("right")
    changes = [written(step, of_difference(form), "+.3g").replace("-", "−") for step in steps]
    beside.set_yticks(places, changes, color=style.INK)
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    axes.use_sticky_edges = False
    _label(axes, labels, quantity(answer, width // 30), width, form)
    return figure


def _dots(
    answer: dict[str, Any], labels: list[str], values: Array, width: int, form: Form
) -> Figure:
    figure, (axes,) = style.sheet(
        width,
        f"What moves {quantity(answer)} in {len(values):,} rows",
        f"A dot is a feature's contribution to one row's prediction. {_NO_CAUSE}",
        height=60 + 30 * len(labels),
    )
    values = values[:: -(-len(values) // MOST_DOTS)]
    places = np.arange(len(labels)) + 0.6 * (rank_shares(len(values))[:, None] - 0.5)
    axes.axvline(0, color=style.GREY, linewidth=1)
    axes.scatter(values, places, **style.dots(values.size, style.BLUE))
    along = f"Contribution to {quantity(answer, width // 30)}"
    _label(axes, labels, along, width, of_difference(form))
    return figure


def _label(axes: Axes, labels: list[str], along: str, width: int, form: Form) -> None:
    axes.set_yticks(range(len(labels)), labels, color=style.INK)
    axes.set(ylim=(len(labels) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=max(3, width // 120))
    name_axis(axes.xaxis, along, form)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
