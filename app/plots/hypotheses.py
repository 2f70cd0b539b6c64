"""`posterior` for finite hypotheses: the probability of each, before and after the data."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import softmax

from app.errors import refuse
from app.plots import style
from app.plots.style import short
from app.plots.subject import Subject
from core.posterior.hypotheses import Hypotheses
from core.values import Remedy

MOST_BARS = 15


def draw(subject: Subject, member: Hypotheses) -> Figure:
    if subject.options.weight:
        remedy = Remedy("question", "weight", None, "to draw their chances")
        refuse("/weight", "Finite hypotheses have no weights.", remedy)
    names, before, after = member.names(), softmax(member.log_prior), member.probability
    series = [("Prior", before, style.ORANGE, "///"), ("Posterior", after, style.BLUE, "")]
    kept = np.sort(np.argsort(-after, kind="stable")[:MOST_BARS])
    note = f"The {len(kept)} most probable of {len(names):,}." * (len(kept) < len(names))
    width, title = subject.options.width, f"Hypotheses about {short(subject.model.target)}"
    figure, (axes,) = style.sheet(width, title, note, height=60 + 48 * len(kept))
    entries, thickness = [], 0.38
    for k, (name, values, colour, hatch) in enumerate(series):
        places = np.arange(len(kept)) + thickness * (k - 0.5)
        bars = axes.barh(places, values[kept], thickness, color=colour, hatch=hatch, edgecolor="w")
        axes.bar_label(bars, [f"{value:.1%}" for value in values[kept]], padding=4, size=9)
        entries.append((bars, name))
    axes.set_yticks(range(len(kept)), [short(names[i], width // 22) for i in kept], color=style.INK)
    top = max(before[kept].max(), after.max())
    axes.set(xticks=[], xlim=(0, 1.22 * top), ylim=(len(kept) - 0.5, -0.5))
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)
    axes.grid(False)
    style.legend(figure, entries)
    return figure
