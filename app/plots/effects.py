"""Effects as intervals."""

import math
from typing import Any

from matplotlib.figure import Figure

from app.plots import style
from app.plots.forms import NO_FORMS, PLAIN, Forms, name_axis, of_difference, written
from app.plots.refusals import AS_JSON, nothing_to_draw
from app.plots.style import short
from app.schemas.forms import Form

MOST_EFFECTS = 30
_FIGURES = ("mean", "lower", "upper")


def draw(answer: dict[str, Any], width: int = 720, forms: Forms = NO_FORMS) -> Figure:
    """`answer` is the reply of `effects`. The largest come first."""
    every = [e for e in answer["effects"] if all(_is_number(e[name]) for name in _FIGURES)]
    if not every:
        raise nothing_to_draw("There is no effect to draw.", AS_JSON)
    shown = sorted(every, key=lambda effect: -abs(effect["mean"]))[:MOST_EFFECTS]
    subject = quantity(answer)
    note = (
        f"Means and {100 * answer['level']:g}% intervals, with the rest held as it is. A hollow "
        "dot's interval includes zero. An effect is causal only if nothing else differs."
    )
    note += f" These are the {len(shown)} largest of {len(every):,}." * (len(shown) < len(every))
    narrow = width < style.NARROW
    height = 56 + (34 if narrow or len(shown) <= 6 else 24) * len(shown)
    figure, (axes,) = style.sheet(width, f"Effects on {subject}", note, height=height)
    axes.axvline(0, color=style.GREY, linewidth=1)
    for place, effect in enumerate(shown):
        clear = effect["lower"] > 0 or effect["upper"] < 0
        colour = style.BLUE if clear else style.GREY
        axes.plot([effect["lower"], effect["upper"]], [place, place], color=colour, linewidth=2)
        axes.plot(effect["mean"], place, "o", color=colour, mfc=colour if clear else "white", ms=6)
    labels = [
        short(e["feature"], width // 28)
        + (":\n" if narrow else ": ")
        + " → ".join(
            setting(e[end], width // 45, forms.get(e["feature"], PLAIN)) for end in ("from", "to")
        )
        for e in shown
    ]
    axes.set_yticks(range(len(shown)), labels, color=style.INK)
    axes.set(ylim=(len(shown) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=max(3, width // 120))
    change = of_difference(quantity_form(answer, forms))
    name_axis(axes.xaxis, f"Change in {quantity(answer, width // 30)}", change)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure


def quantity(answer: dict[str, Any], most: int = 32) -> str:
    """What an answer's figures are of: the target, or the probability of one of its classes."""
    target, sought = short(answer["target"], most), answer["label"]
    return target if sought is None else f"P({target} = {short(sought, most)})"


def quantity_form(answer: dict[str, Any], forms: Forms) -> Form:
    return forms.get(answer["target"], PLAIN) if answer["label"] is None else PLAIN


def setting(value: Any, most: int, form: Form) -> str:
    """A feature's value, in few characters."""
    if isinstance(value, float):
        return written(value, form, ",.0f" if 1e4 <= abs(value) < 1e9 else ".4g")
    return "missing" if value is None else short(written(value, form), max(most, 10))


def _is_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
