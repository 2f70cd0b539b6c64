"""`posterior`: one or two weights, or finite hypotheses, before and after the data."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.encoding.training import Training
from app.modelling.problems import build_problem
from app.modelling.rules import refuse
from app.modelling.stored import Part
from app.plots import hypotheses, style, weights
from app.plots.style import short
from app.plots.subject import Subject
from app.schemas.models import ModelSpec
from core.analysis.weights import weight_names
from core.families.hypotheses import Hypotheses
from core.members import Gaussian, Points
from core.priors import build_prior
from core.values import Array

MOST_DOTS = 1500
# A grid has few distinct values of each weight, and bins must not cut across them.
MOST_NODES = 400


class Belief(NamedTuple):
    """About k weights: a Gaussian, or (n, k) `points` with their `shares`."""

    mean: Array
    covariance: Array
    points: Array | None = None
    shares: Array | None = None


def draw(subject: Subject) -> Figure:
    members = [
        (part, member, part.weight * share)
        for part in subject.model.parts
        for member, share in zip(part.posterior.members, part.posterior.weights, strict=True)
    ]
    number = subject.options.member or 0
    if number >= len(members):
        refuse("/member", f"`member` must be from 0 to {len(members) - 1} for this model.")
    part, member, share = members[number]
    if isinstance(member, Hypotheses):
        return hypotheses.draw(subject, member)
    assert isinstance(member, Gaussian | Points)
    every = weight_names(member.model, part.units)
    indices = weights.chosen(subject, every)
    names = [short(every[index]) for index in indices]
    offset, matrix = weights.in_user_units(member.model, part.units, indices)
    after = _posterior(member, offset, matrix)
    before, note = _prior(subject, part, member, offset, matrix)
    if len(members) > 1:
        note += f" This is member {number} of {len(members)}, with {share:.0%} of the weight."
    if len(names) == 2 and after.covariance.any():
        note += " Rings hold 50% and 90% of a Gaussian."

    panels = [("Prior", before, style.ORANGE)] if before else []
    panels.append(("Posterior", after, style.BLUE))
    title = f"The weight{'s' * (len(names) - 1)} {' and '.join(names)}"
    figure, each = style.sheet(subject.options.width, title, note, len(panels))
    for axes, (heading, belief, colour) in zip(each, panels, strict=True):
        (_one if len(names) == 1 else _two)(axes, belief, colour)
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


def _posterior(member: Gaussian | Points, offset: Array, matrix: Array) -> Belief:
    if isinstance(member, Gaussian):
        whiten = member.covariance.whiten if member.covariance else np.zeros_like
        factor = np.array([whiten(column) for column in matrix.T])
        return Belief(offset + member.mode @ matrix, factor @ factor.T)
    points, shares = offset + member.flat @ matrix, member.shares
    centred = points - shares @ points
    return Belief(shares @ points, (shares * centred.T) @ centred, points, shares)


def _prior(
    subject: Subject, part: Part, member: Gaussian | Points, offset: Array, matrix: Array
) -> tuple[Belief | None, str]:
    """The prior where there is one to draw, and a line about it."""
    if "prior" not in subject.spec:
        return None, "An average has no one prior."
    spec = ModelSpec.model_validate({k: v for k, v in subject.spec.items() if k != "dataset_id"})
    if spec.prior.kind == "flat":
        return None, "The prior is flat."
    nothing = np.empty(0)
    untrained = Training(np.empty((0, len(part.encoder.inputs))), nothing, (), "", nothing)
    groups = build_prior(build_problem(spec, part.encoder, untrained), member.model.network).index
    precision = member.prior_precision
    if isinstance(member, Points):
        precision = np.median(precision, axis=(0, 1))
    note = "Each panel has its own scale."
    if spec.prior.precision is None:
        note += " The prior's width was learned."
    return Belief(offset, (matrix.T / precision[groups]) @ matrix), note


def _one(axes: Axes, belief: Belief, colour: str) -> None:
    mean, sd = belief.mean[0], np.sqrt(belief.covariance[0, 0])
    look: dict[str, Any] = {"facecolor": (colour, 0.3), "edgecolor": colour, "linewidth": 1.5}
    if not sd > 1e-13 * abs(mean):
        axes.axvline(mean, color=colour, linewidth=2)
        axes.set_yticks([])
    elif belief.points is None or belief.shares is None:
        z = np.linspace(-4, 4, 161)
        axes.fill_between(mean + sd * z, np.exp(-z * z / 2) / (sd * np.sqrt(2 * np.pi)), **look)
    else:
        values = belief.points[:, 0]
        nodes = mean + sd * np.unique(np.round((values - mean) / sd, 7))
        edges = mean + sd * np.linspace(-4.5, 4.5, 41)
        if 1 < len(nodes) <= MOST_NODES and np.allclose(np.diff(nodes), nodes[1] - nodes[0], 1e-3):
            edges = np.append(nodes, 2 * nodes[-1] - nodes[-2]) - (nodes[1] - nodes[0]) / 2
        mass = np.histogram(values, edges, weights=belief.shares)[0]
        axes.stairs(mass / np.diff(edges), edges, fill=True, **look)
        reach = max(4.5 * sd, edges[1] - edges[0])
        axes.set_xlim(mean - reach, mean + reach)
    axes.set_ylim(bottom=0)


def _two(axes: Axes, belief: Belief, colour: str) -> None:
    if belief.points is not None and belief.shares is not None:
        picked = np.searchsorted(np.cumsum(belief.shares), (np.arange(MOST_DOTS) + 0.5) / MOST_DOTS)
        points, counts = np.unique(belief.points[picked], axis=0, return_counts=True)
        sizes = np.clip(7 * counts / np.median(counts), 3, 90)
        axes.scatter(points[:, 0], points[:, 1], s=sizes, color=colour, alpha=0.35, linewidths=0)
    # From the correlation, since the two weights' units may be many powers of ten apart.
    sd = np.sqrt(belief.covariance.diagonal())
    turn = np.arccos(np.clip(belief.covariance[0, 1] / sd.prod(), -1, 1)) if sd.all() else 0.0
    angles = np.linspace(0, 2 * np.pi, 181)
    ring = sd[:, None] * np.cos([angles, angles + turn])
    for mass in (0.9, 0.5):
        outline = belief.mean[:, None] + np.sqrt(-2 * np.log(1 - mass)) * ring
        inside = (colour, 0.2 if belief.points is None else 0.0)
        axes.fill(*outline, facecolor=inside, edgecolor=colour, linewidth=1.3)
    axes.plot(*belief.mean, "P" if colour == style.BLUE else ".", color=colour, markersize=7)
    axes.margins(0.1)
