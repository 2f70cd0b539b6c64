"""`residuals`: where the model misses, and by how much."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri

from app.modelling.predictions.answers import answer
from app.plots import calibration, forms, marks, slices, style
from app.plots.classes import Palette
from app.plots.style import short
from app.plots.subject import MOST_ROWS, Subject
from app.schemas.forms import Form
from core.values import Array


def draw(subject: Subject) -> Figure:
    subject.require_rows()
    return _classes(subject) if subject.model.classes else _numbers(subject)


def _numbers(subject: Subject) -> Figure:
    fields, observed = answer(subject.shown).fields, subject.shown.observed
    target, y, (low, high) = short(subject.model.target, 24), observed.y, observed.range
    note = f"On {subject.rows_name}. " + (
        "A bend or a fan among them is something the model has missed."
        if (y > subject.ends[0]).all() and (y < subject.ends[1]).all() and observed.exact.all()
        else "Ends and bounds give errors a shape of their own, so judge by the sorted ones."
    )
    figure, (axes, tails) = style.sheet(subject.options.width, f"Errors in {target}", note, 2)
    log = subject.suits_log(y)
    ratios = log and min(y.min(), fields["median"].min()) > 0
    errors = y / fields["median"] if ratios else y - fields["mean"]
    axis = _asked_axis(subject)
    x = axis.scattered() if axis else fields["median" if ratios else "mean"]
    up = "Observed ÷ predicted median" if ratios else "Observed − predicted"
    axes.axhline(float(ratios), color=style.GREY, linewidth=1, linestyle="--")
    outside, rows = (high < fields["lower"]) | (low > fields["upper"]), observed.exact
    labels = "Inside its 90% interval", f"Outside ({outside.mean():.0%})"
    entries = _two_kinds(axes, x[rows], errors[rows], outside[rows], labels, "D")
    style.legend(figure, entries + marks.bounds(axes, x, errors, observed))
    if ratios:
        marks.log_axis(axes, "y", errors)
    form = subject.target_form
    forms.name_axis(
        axes.yaxis, up, Form(decimal=form.decimal) if ratios else forms.of_difference(form)
    )
    if axis:
        axis.label(axes)
    else:
        if log and subject.suits_log(x):
            marks.log_axis(axes, "x", x)
        forms.name_axis(axes.xaxis, f"Predicted {target}", form)

    ranks = np.sort(calibration.ranks(subject)[0])
    kept = np.unique(np.linspace(0, len(ranks) - 1, MOST_ROWS).astype(int))
    expected = ndtri((kept + 0.5) / len(ranks))
    tails.axline((0, 0), slope=1, color=style.GREY, linewidth=1, linestyle="--")
    tails.scatter(expected, ndtri(ranks[kept].clip(1e-12, 1 - 1e-12)), **style.dots(len(kept)))
    tails.set(xlabel="Expected if the bars are right", ylabel="Sorted errors, in deviations")
    return figure


def _classes(subject: Subject) -> Figure:
    chances, y = answer(subject.shown).fields["probabilities"], subject.shown.targets
    given, wrong = chances[np.arange(len(y)), y], chances.argmax(axis=1) != y
    target = short(subject.model.target)
    note = f"On {subject.rows_name}. The lower a row, the more it surprises the model."
    figure, (axes,) = style.sheet(subject.options.width, f"Errors in {target}", note)
    if axis := _asked_axis(subject):
        x = axis.scattered()
    else:
        palette = Palette.of(subject.model.classes, y)
        x = palette.slots[y] + np.random.default_rng(0).uniform(-0.3, 0.3, len(y))
        most = max(4, subject.options.width // 9 // len(palette.names))
        axes.set_xticks(range(len(palette.names)), [short(name, most) for name in palette.names])
        axes.set_xlabel(f"True {target}")
        axes.xaxis.grid(False)
    labels = "Labelled rightly", f"Labelled wrongly ({wrong.mean():.0%})"
    style.legend(figure, _two_kinds(axes, x, given, wrong, labels, "^"))
    if axis:
        axis.label(axes)
    axes.set(ylim=(-0.03, 1.03), ylabel="Probability of the true class")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _asked_axis(subject: Subject) -> slices.Axis | None:
    return slices.chosen_axes(subject, 1)[0].on_its_scale() if subject.options.feature else None


def _two_kinds(
    axes: Axes, x: Array, y: Array, missed: Array, labels: tuple[str, str], marker: str
) -> list[tuple[Any, str]]:
    hits = axes.scatter(x[~missed], y[~missed], **style.dots(len(x), style.BLUE))
    look = style.dots(len(x), style.VERMILION)
    misses = axes.scatter(x[missed], y[missed], marker=marker, **look | {"s": 1.5 * look["s"]})
    return list(zip((hits, misses), labels, strict=True))
