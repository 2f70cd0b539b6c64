"""`relevance`: which features the predictions depend on."""

from matplotlib.figure import Figure

from app.plots import style
from app.plots.refusals import nothing_to_draw, other_plot
from app.plots.style import short
from app.plots.subject import Subject

MOST_BARS = 20


def draw(subject: Subject) -> Figure:
    shares = {name: share for name, share in subject.relevance.items() if share is not None}
    if not shares:
        raise nothing_to_draw(
            "This model reports no relevance: that takes weights, features and training rows.",
            other_plot("fit"),
            other_plot("posterior"),
        )
    width, names = subject.options.width, subject.by_relevance(list(shares))
    bars = [(short(name, min(32, width // 20)), shares[name]) for name in names[:MOST_BARS]]
    if rest := names[MOST_BARS:]:
        bars.append((f"{len(rest):,} more", sum(shares[name] for name in rest)))
    labels, values = zip(*bars, strict=True)
    figure, (axes,) = style.sheet(
        width,
        f"What {short(subject.model.target)} depends on",
        "How far shuffling each feature moves the predictions. This says nothing of cause.",
        height=30 + (34 if len(bars) <= 6 else 23) * len(bars),
    )
    colours = [style.BLUE if k < MOST_BARS else style.SILVER for k in range(len(bars))]
    drawn = axes.barh(range(len(bars)), values, 0.68, color=colours)
    axes.bar_label(drawn, [f"{v:.0%}" if v >= 0.005 else "<1%" for v in values], padding=4, size=9)
    axes.set_yticks(range(len(bars)), labels, color=style.INK)
    axes.set(xticks=[], xlim=(0, 1.18 * max(values) or 1), ylim=(len(bars) - 0.4, -0.6))
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)
    axes.grid(False)
    return figure
