"""`trace`: the course of each chain of a sampler."""

from typing import cast

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from app.plots import style, weights
from app.plots.refusals import nothing_to_draw, other_plot
from app.plots.style import COLOURS, short
from app.plots.subject import Subject
from core.posterior.points import Points
from core.values import Array, Remedy

MOST_STEPS = 500


def draw(subject: Subject) -> Figure:
    method = subject.spec.get("inference", {}).get("method")
    if method not in ("metropolis", "hmc"):
        raise nothing_to_draw(
            "Only a model fitted by HMC or Metropolis sampling has chains to trace.",
            Remedy("model", "inference.method", "hmc", "to get chains"),
            other_plot("posterior"),
        )
    points = cast(Points, subject.model.members[0][1])
    chains, draws, _ = points.positions.shape
    steps = np.arange(0, draws, -(-draws // MOST_STEPS))
    series = _series(subject, points, steps)
    note = "Chains that agree overlap, and none drifts or stands still."
    if not points.model.function.identified:
        note = "None should drift or stand still. A network's chains may settle apart."
    title = f"The chains behind {short(subject.model.target)}"
    figure, panels = style.sheet(
        subject.options.width, title, note, len(series), height=150, stacked=True
    )
    for axes, (name, values) in zip(panels, series, strict=True):
        for chain, path in enumerate(values):
            axes.plot(steps + 1, path, color=COLOURS[chain % 7], linewidth=0.7, alpha=0.8)
        axes.set_title(name, pad=3)
        axes.margins(x=0)
        axes.tick_params(labelbottom=axes is panels[-1])
    panels[-1].set_xlabel("Draw")
    if 1 < chains <= len(COLOURS):
        keys = (Line2D([], [], color=colour, linewidth=3) for colour in COLOURS[:chains])
        style.legend(figure, [(key, f"Chain {chain}") for chain, key in enumerate(keys)])
    return figure


def _series(subject: Subject, points: Points, steps: Array) -> list[tuple[str, Array]]:
    """Names with (chains, steps) values."""
    model, units, positions = points.model, subject.model.parts[0].units, points.positions[:, steps]
    series = [("Log posterior density, up to a constant", points.log_posterior[:, steps])]
    if np.ptp(precision := points.parameters[:, steps, 0]):
        series.append(("Scale of the noise", model.warp.scale / np.sqrt(precision)))
    if not model.function.identified and not subject.options.weight and len(subject.shown.targets):
        # A network's weights are not identified, but what they predict is.
        first = model.function.values(positions, subject.shown.encoded[0].x[:1])[..., 0, 0]
        plain = model.warp.affine and not units.classes
        what = f"Predicted {short(subject.model.target, 20)}" if plain else "Latent value"
        what = "Logit" if model.likelihood.kind == "classes" else what
        return [*series, (f"{what} for one row", model.warp.forward(first))]
    names = points.names(units)
    indices = weights.chosen(subject, names)
    offset, matrix = model.projection(units, indices)
    values = np.moveaxis(offset + positions @ matrix, -1, 0)
    return series + [(f"Weight {short(names[i])}", v) for i, v in zip(indices, values, strict=True)]
