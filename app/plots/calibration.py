"""`calibration`: whether what the model calls 90% likely happens nine times in ten."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import binom

from app.modelling.predictions.answers import answer
from app.plots import style
from app.plots.style import short
from app.plots.subject import Subject
from core.distributions.distribution import randomised
from core.validation.scores import CALIBRATION_BINS, coverage
from core.values import Array

_LEFT_OUT = "Each of the {:,} training rows is predicted from the others."
_FLATTERED = " The model has seen them, which flatters it: give new rows by dataset_id."


def ranks(subject: Subject) -> tuple[Array, str]:
    """Each row's P(Y ≤ its target), left out of the fit where possible, and a line that says so."""
    known = subject.model.loo_rank
    if known is not None and len(known) and not subject.held_out:
        return known, _LEFT_OUT.format(len(known))
    subject.require_rows()
    query = subject.shown
    found = [predicted.ranks(query.observed.take(rows)) for rows, predicted in query.blocks()]
    return randomised(np.hstack(found)), _seen(subject)


def draw(subject: Subject) -> Figure:
    return _classes(subject) if subject.model.classes else _numbers(subject)


def _numbers(subject: Subject) -> Figure:
    found, note = ranks(subject)
    target = short(subject.model.target)
    title = f"90% intervals hold {coverage(found, 0.9):.0%} of the values of {target}"
    figure, (axes,) = style.sheet(subject.options.width, title, note)
    levels = np.linspace(0, 1, 51)
    band = axes.fill_between(levels, *_by_chance(levels, len(found)), color=style.MIST, linewidth=0)
    ideal = _frame(axes, "Stated level of the interval", "Values inside it")
    held = [coverage(found, level) for level in levels]
    (line,) = axes.plot(levels, held, color=style.BLUE, linewidth=2.2)
    axes.text(0.04, 0.93, "Bars too wide", color=style.GREY, size=9)
    axes.text(0.96, 0.05, "Bars too narrow", color=style.GREY, size=9, ha="right")
    style.legend(figure, [(line, "This model"), (ideal, "Ideal"), (band, "Within chance (95%)")])
    return figure


def _classes(subject: Subject) -> Figure:
    subject.require_rows()
    classes, known = subject.model.classes, subject.model.loo_log_density
    two, (_, targets) = len(classes) == 2, subject.labelled
    if two and known is not None and len(known) == len(targets) and not subject.held_out:
        happened, note = targets == 1, _LEFT_OUT.format(len(known))
        stated = np.where(happened, np.exp(known), -np.expm1(known))
    else:
        chances, note = answer(subject.shown).fields["probabilities"], _seen(subject)
        stated = chances[:, 1] if two else chances.max(axis=1)
        happened = subject.shown.targets == (1 if two else chances.argmax(axis=1))
    bins = np.clip((stated * CALIBRATION_BINS).astype(int), 0, CALIBRATION_BINS - 1)
    sizes = np.bincount(bins)
    x, y = (np.bincount(bins, v)[sizes > 0] / sizes[sizes > 0] for v in (stated, happened))
    sizes = sizes[sizes > 0]

    title = f"Stated and observed chances of {short(subject.model.target)}"
    figure, (axes,) = style.sheet(subject.options.width, title, f"{note} Numbers count rows.")
    subject_of = short(classes[1], 20) if two else "the likeliest class"
    band = axes.vlines(x, *_by_chance(x, sizes), color=style.MIST, linewidth=11)
    ideal = _frame(axes, f"Stated probability of {subject_of}", "How often it came true")
    (line,) = axes.plot(x, y, "o", color=style.BLUE, markersize=7)
    for place, size in zip(zip(x, y, strict=True), sizes, strict=True):
        where: dict[str, Any] = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center"}
        axes.annotate(f"{size:,}", place, size=8, color=style.GREY, **where)
    axes.set_ylim(-0.03, 1.09)
    style.legend(figure, [(line, "This model"), (ideal, "Ideal"), (band, "Within chance (95%)")])
    return figure


def _seen(subject: Subject) -> str:
    return f"From {subject.rows_name}." + _FLATTERED * (not subject.held_out)


def _by_chance(chance: Array, count: Array | int) -> tuple[Array, Array]:
    """Between which shares of `count` tries the successes lie, 95 times in 100."""
    return binom.ppf(0.025, count, chance) / count, binom.ppf(0.975, count, chance) / count


def _frame(axes: Axes, across: str, up: str) -> Any:
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return axes.plot([0, 1], [0, 1], color=style.GREY, linewidth=1, linestyle="--")[0]
