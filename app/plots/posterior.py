"""`posterior`: one or two weights, or finite hypotheses, before and after the data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.encoding.training import Training
from app.modelling.fits.problems import build_problem
from app.modelling.stored import Part
from app.plots import hypotheses, pairs, style, weights
from app.plots.style import short
from app.plots.subject import Subject
from app.schemas.models import ModelSpec
from app.schemas.plots import MOST_WEIGHTS
from core.data import Observations
from core.distributions.distribution import resample
from core.posterior.member import Marginal
from core.posterior.parametric import Parametric
from core.values import Array

MOST_DOTS = 1500
# A grid has few distinct values of each weight, and bins must not cut across them.
MOST_NODES = 400


def draw(subject: Subject) -> Figure:
    _, member, _ = subject.model.member(subject.options.member or 0)
    by_kind: dict[str, Callable[[Subject, Any], Figure]] = {"hypotheses": hypotheses.draw}
    return by_kind.get(member.kind, _weights)(subject, member)


def _weights(subject: Subject, member: Parametric) -> Figure:
    members, number = subject.model.members, subject.options.member or 0
    part, _, share = members[number]
    every = member.names(part.units)
    indices = weights.chosen(subject, every)
    if part.is_curve and not subject.options.weight:
        indices = list(range(min(member.model.function.shared.size, MOST_WEIGHTS)))
    if part.is_curve or len(indices) > 2:
        return pairs.draw(subject, part, member, indices)
    names = [short(every[index]) for index in indices]
    offset, matrix = member.model.projection(part.units, indices)
    after = member.marginal(offset, matrix)
    before, note = _prior(subject, part, member, offset, matrix)
    if (transform := part.encoder.outcome.transform) != "none":
        note += f" Weights are on the {transform} scale of {short(subject.model.target)}."
    if len(members) > 1:
        note += f" This is member {number} of {len(members)}, {member.description}"
        note += f", with {share:.0%} of the weight."
    if len(names) == 2 and after.covariance.any():
        note += " Rings hold 50% and 90% of a Gaussian."

    panels = [("Prior", before, style.ORANGE)] if before else []
    panels.append(("Posterior", after, style.BLUE))
    title = f"The weight{'s' * (len(names) - 1)} {' and '.join(names)}"
    figure, each = style.sheet(subject.options.width, title, note, len(panels))
    for axes, (heading, marginal, colour) in zip(each, panels, strict=True):
        (_one if len(names) == 1 else _two)(axes, marginal, colour)
        axes.set(title=heading, xlabel=names[0], ylabel=[*names, "Density"][1])
        axes.locator_params(nbins=5)
    if before:
        (mark,) = (
            each[0].plot(*after.mean, "P", color=style.BLUE, markersize=7)
            if len(names) == 2
            else [each[0].axvline(after.mean[0], color=style.BLUE, linestyle="--")]
        )
        style.legend(figure, [(mark, "The posterior's mean")])
    return figure


def _prior(
    subject: Subject, part: Part, member: Parametric, offset: Array, matrix: Array
) -> tuple[Marginal | None, str]:
    """The prior where there is one to draw, and a line about it."""
    if "prior" not in subject.spec:
        return None, "An average has no one prior."
    spec = ModelSpec.model_validate({k: v for k, v in subject.spec.items() if k != "dataset_id"})
    if spec.prior.kind == "flat":
        return None, "The prior is flat."
    nothing = np.empty(0, int)
    untrained = Training(
        np.empty((0, len(part.encoder.inputs))), Observations(nothing), (), "", nothing
    )
    groups = member.model.prior(build_problem(spec, [(part.encoder, untrained)])).index
    precision = member.hyperparameters()[0]
    note = "Each panel has its own scale."
    if spec.prior.precision is None:
        note += " The prior's width was learned."
    return Marginal(offset, (matrix.T / precision[groups]) @ matrix), note


def _one(axes: Axes, marginal: Marginal, colour: str) -> None:
    mean, sd = marginal.mean[0], np.sqrt(marginal.covariance[0, 0])
    look: dict[str, Any] = {"facecolor": (colour, 0.3), "edgecolor": colour, "linewidth": 1.5}
    if not sd > 1e-13 * abs(mean):
        axes.axvline(mean, color=colour, linewidth=2)
        axes.set_yticks([])
    elif marginal.points is None or marginal.shares is None:
        z = np.linspace(-4, 4, 161)
        axes.fill_between(mean + sd * z, np.exp(-z * z / 2) / (sd * np.sqrt(2 * np.pi)), **look)
    else:
        values = marginal.points[:, 0]
        nodes = mean + sd * np.unique(np.round((values - mean) / sd, 7))
        edges = mean + sd * np.linspace(-4.5, 4.5, 41)
        if 1 < len(nodes) <= MOST_NODES and np.allclose(np.diff(nodes), nodes[1] - nodes[0], 1e-3):
            edges = np.append(nodes, 2 * nodes[-1] - nodes[-2]) - (nodes[1] - nodes[0]) / 2
        mass = np.histogram(values, edges, weights=marginal.shares)[0]
        axes.stairs(mass / np.diff(edges), edges, fill=True, **look)
        reach = max(4.5 * sd, edges[1] - edges[0])
        axes.set_xlim(mean - reach, mean + reach)
    axes.set_ylim(bottom=0)


def _two(axes: Axes, marginal: Marginal, colour: str) -> None:
    if marginal.points is not None and marginal.shares is not None:
        picked = resample(marginal.shares, MOST_DOTS)
        points, counts = np.unique(marginal.points[picked], axis=0, return_counts=True)
        sizes = np.clip(7 * counts / np.median(counts), 3, 90)
        axes.scatter(points[:, 0], points[:, 1], s=sizes, color=colour, alpha=0.35, linewidths=0)
    # From the correlation, since the two weights' units may be many powers of ten apart.
    sd = np.sqrt(marginal.covariance.diagonal())
    turn = np.arccos(np.clip(marginal.covariance[0, 1] / sd.prod(), -1, 1)) if sd.all() else 0.0
    angles = np.linspace(0, 2 * np.pi, 181)
    ring = sd[:, None] * np.cos([angles, angles + turn])
    for mass in (0.9, 0.5):
        outline = marginal.mean[:, None] + np.sqrt(-2 * np.log(1 - mass)) * ring
        inside = (colour, 0.2 if marginal.points is None else 0.0)
        axes.fill(*outline, facecolor=inside, edgecolor=colour, linewidth=1.3)
    axes.plot(*marginal.mean, "P" if colour == style.BLUE else ".", color=colour, markersize=7)
    axes.margins(0.1)
