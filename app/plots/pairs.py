"""`posterior` for a curve, or for more than two weights: each alone, and every pair."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.modelling.stored import Part
from app.plots import style
from app.plots.style import short
from app.plots.subject import Subject
from core.distributions.distribution import resample
from core.posterior.parametric import Parametric
from core.values import Array

DRAWS, DOTS = 8000, 700
# Draws × weights that are made at most, for a model of very many.
MOST_VALUES = 4_000_000
# The axes leave out this share of the draws at each end, or a few far ones would squeeze the rest.
TRIMMED = 0.004


def draw(subject: Subject, part: Part, member: Parametric, indices: list[int]) -> Figure:
    every, rng = member.names(part.units), np.random.default_rng(0)
    names, count = [short(every[k], 22) for k in indices], len(indices)
    points = member.points(rng, min(DRAWS, max(MOST_VALUES // len(every), 100)))
    offset, matrix = member.model.projection(part.units, indices)
    values = (offset + points.flat @ matrix)[resample(points.shares, DRAWS)]
    ends = np.quantile(values, [TRIMMED, 1 - TRIMMED], axis=0)
    ends += np.outer([-1, 1], 0.06 * np.ptp(ends, axis=0) + 1e-9 * np.abs(ends[0]) + 1e-200)
    dots = values[rng.permutation(DRAWS)[:DOTS]]

    note = "Dashes mark each 90% interval."
    note += " Dots are draws: a slanted cloud means that two trade off." * (count > 1)
    if count < len(every) and not subject.options.weight:
        note += f" These are {count} of {len(every)}; others can be chosen."
    width = subject.options.width
    figure, (whole,) = style.sheet(
        width, "The parameters" + " in pairs" * (count > 1), note, height=width * (5 + count) // 11
    )
    whole.remove()
    grid = figure.add_gridspec(count, count)
    for row in range(count):
        for column in range(row + 1):
            axes = figure.add_subplot(grid[row, column])
            if row == column:
                _alone(axes, values[:, row], ends[:, row])
            else:
                axes.scatter(dots[:, column], dots[:, row], 6, style.BLUE, alpha=0.35, lw=0)
                axes.set(ylim=ends[:, row], ylabel="" if column else names[row])
            axes.set(xlim=ends[:, column], xlabel=names[column] * (row == count - 1))
            axes.locator_params("x", nbins=2 if count > 3 else 4)
            axes.tick_params(labelbottom=row == count - 1, labelleft=column == 0 < row, labelsize=8)
        figure.axes[-1].set_title(names[row], pad=3)
    return figure


def _alone(axes: Axes, values: Array, ends: Array) -> None:
    # A grid has few distinct values of each weight, and more bins would leave gaps.
    mass, edges = np.histogram(values, min(30, len(np.unique(values))), tuple(ends))
    axes.stairs(mass, edges, fill=True, facecolor=style.MIST, edgecolor=style.BLUE, linewidth=1.2)
    for end in np.quantile(values, [0.05, 0.95]):
        axes.axvline(end, color=style.NAVY, linestyle="--", linewidth=0.9)
    axes.set_yticks([])
