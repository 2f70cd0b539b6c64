"""`fit` for a number: the rows, the mean, and bands that tell noise from doubt about the mean."""

from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaincinv, ndtr, ndtri

from app.modelling.predictions.answers import answer
from app.plots import forms, marks, slices, style
from app.plots.slices import Axis
from app.plots.style import short
from app.plots.subject import Subject
from core.distributions.distribution import randomised
from core.distributions.numbers import Numbers
from core.values import Array

LEVEL = 0.9
# A row that keeps its rank is placed between the quantiles at these standard normal points.
_SCORES = np.linspace(-5, 5, 31)


def draw(subject: Subject) -> Figure:
    axis = slices.chosen_axes(subject, 1)[0].on_its_scale()
    name, target, observed = axis.feature.name, short(subject.model.target), subject.shown.observed
    grid = axis.grid(900 if axis.feature.cycles else 240)
    fields = answer(slices.along(subject, {name: grid}), LEVEL).fields
    mean, outer = fields["mean"], (fields["lower"], fields["upper"])
    held = slices.held(subject, [axis])
    y = _moved(subject, axis) if held and len(observed) else observed.y

    note = f"At {held}. " if held else ""
    if len(y):
        moved = ", moved to those values by the model" if held else ""
        note += f"Dots are {subject.rows_name}{moved}."
    figure, (axes,) = style.sheet(subject.options.width, f"{target} against {short(name)}", note)
    paint = _bars if axis.discrete else _bands
    handles = paint(axes, axis.place(grid), mean, _of_the_mean(fields, *subject.ends), outer)
    wide = "90% for a new row " + (
        "(with noise)" if observed.known_sd is None else "(without its known error)"
    )
    entries = list(zip(handles, ("Mean", "90% for the mean", wide), strict=True))
    if len(y):
        x, measured = axis.scattered(), observed.exact
        errors = marks.known_errors(axes, x, y, observed, subject.ends)
        dots = axes.scatter(x[measured], y[measured], zorder=2, **style.dots(len(y)))
        entries = [(dots, "Rows"), *marks.bounds(axes, x, y, observed), *errors, *entries]
        _frame(subject, axes, y[np.isfinite(y)])
    axis.label(axes)
    forms.name_axis(axes.yaxis, target, subject.target_form)
    style.legend(figure, entries)
    return figure


def _frame(subject: Subject, axes: Axes, y: Array) -> None:
    """Beyond the data a band can grow without bound, and would flatten all the rest."""
    if log := subject.suits_log(y):
        marks.log_axis(axes, "y", y)
    if len(y) < 2 or not (span := np.ptp(y)):
        return
    bottom, top = axes.get_ylim()
    low, high = (y.min() / 10, y.max() * 10) if log else (y.min() - span, y.max() + span)
    if log and not low:
        low = bottom = -0.2 * marks.straight_up_to(y)
    elif not log:
        low = max(low, min(subject.ends[0], y.min()) - 0.1 * span)
    axes.set_ylim(max(bottom, low), min(top, high))


def _of_the_mean(fields: dict[str, Array], least: float, most: float) -> tuple[Array, Array]:
    """From the mean's own deviation: a Gaussian, or within ends a lognormal or a beta."""
    mean, sd, tails = fields["mean"], fields["weight_sd"], np.array([[1 - LEVEL], [1 + LEVEL]]) / 2
    if least == -np.inf:
        band = np.clip(mean + ndtri(tails) * sd, fields["lower"], fields["upper"])
    elif most == np.inf:
        variance = np.log1p((sd / (mean - least)) ** 2)
        band = least + (mean - least) * np.exp(ndtri(tails) * np.sqrt(variance) - variance / 2)
    else:
        share = (mean - least) / (most - least)
        size = np.maximum((mean - least) * (most - mean) / sd**2 - 1, 0.01)
        band = least + (most - least) * betaincinv(share * size, (1 - share) * size, tails)
    low, high = np.where(np.isfinite(band), band, mean)
    return low, high


def _moved(subject: Subject, axis: Axis) -> Array:
    """Partial residuals: each row's error, added to the curve at its place.

    Raw rows also differ in the other features, and would stray from bands that are right. Where
    the target has ends, a row keeps its rank instead, and so stays a value that is possible.
    """
    rows, observed = subject.shown, subject.shown.observed
    known = np.where(np.isnan(axis.place(axis.values)), axis.feature.typical, axis.values)
    there = slices.along(subject, {axis.feature.name: known})
    if subject.ends[0] == -np.inf:
        return np.asarray(answer(there).fields["mean"] + rows.targets - answer(rows).fields["mean"])
    ranks, moved = np.empty((2, len(known))), np.empty(len(known))
    for block, predicted in rows.blocks():
        ranks[:, block] = predicted.ranks(observed.take(block))
    at_bound = np.where(np.isinf(observed.range[1]), *ranks)
    scores = ndtri(np.where(observed.exact, randomised(ranks), at_bound).clip(0, 1))
    for block, predicted in there.blocks():
        predicted = predicted.with_known_error(observed, block)
        each = cast(Numbers, predicted).quantiles(ndtr(_SCORES).tolist())
        moved[block] = [np.interp(z, _SCORES, q) for z, q in zip(scores[block], each, strict=True)]
    return moved.round() if all(outcome.whole for outcome in subject.outcomes) else moved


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
