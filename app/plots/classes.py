"""`fit` for classes: their probabilities along one feature, or as a surface over two."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from app.modelling.costs import row_seconds
from app.modelling.predictions.answers import answer
from app.plots import slices, style
from app.plots.slices import Axis
from app.plots.style import COLOURS, DASHES, MARKERS, short
from app.plots.subject import Subject
from core.values import Array

SURFACE_POINTS = 56
# A model that is slow to predict, as one of very many classes is, gets a coarser grid.
_SECONDS, _LEAST_POINTS = 1.0, {1: 60, 2: 16}
_TWO_WAYS = LinearSegmentedColormap.from_list("classes", ["#7db8de", "#ffffff", "#f3c266"])


class Palette(NamedTuple):
    """The classes as drawn: class c is `names[slots[c]]`. The rarest of many share a slot."""

    names: list[str]
    slots: Array

    @classmethod
    def of(cls, classes: tuple[str, ...], targets: Array) -> "Palette":
        if len(classes) <= len(COLOURS):
            return cls([short(name, 24) for name in classes], np.arange(len(classes)))
        counts = np.bincount(targets, minlength=len(classes))
        kept = np.sort(np.argsort(-counts, kind="stable")[: len(COLOURS) - 1])
        slots = np.full(len(classes), len(kept))
        slots[kept] = np.arange(len(kept))
        names = [short(classes[index], 24) for index in kept]
        return cls([*names, f"{len(classes) - len(kept)} others"], slots)

    def pooled(self, probabilities: Array) -> Array:
        return np.asarray(probabilities @ np.eye(len(self.names))[self.slots])


def draw(subject: Subject) -> Figure:
    chosen, targets = slices.chosen_axes(subject, 2), subject.shown.targets
    palette = Palette.of(subject.model.classes, targets)
    held = slices.held(subject, chosen)
    note = f"At {held}. " if held else ""
    if len(chosen) == 2 and len(palette.names) > 2:
        note += "A stronger colour is a surer class. "
    if len(targets):
        note += f"Marks are {subject.rows_name}{', whatever their other values' * bool(held)}."
    names = " and ".join(short(axis.feature.name) for axis in chosen)
    title = f"{short(subject.model.target)} by {names}"
    figure, (axes,) = style.sheet(subject.options.width, title, note)
    paint = _curves if len(chosen) == 1 else _surface
    style.legend(
        figure, list(zip(paint(subject, axes, chosen, palette), palette.names, strict=True))
    )
    return figure


def _probabilities(subject: Subject, palette: Palette, settings: dict[str, Array]) -> Array:
    return palette.pooled(answer(slices.along(subject, settings)).fields["probabilities"])


def _affordable(subject: Subject, points: int, dimensions: int) -> int:
    """How many of the points along each axis there is time for."""
    most = (_SECONDS / row_seconds(subject.light)) ** (1 / dimensions)
    return min(points, max(int(most), _LEAST_POINTS[dimensions]))


def _curves(subject: Subject, axes: Axes, chosen: list[Axis], palette: Palette) -> list[Any]:
    (axis,) = chosen
    grid = axis.grid(_affordable(subject, 900 if axis.feature.cycles else 240, 1))
    chances = _probabilities(subject, palette, {axis.feature.name: grid})
    x, places = axis.place(grid), axis.scattered()
    slots = palette.slots[subject.shown.targets]
    handles = []
    for slot in range(len(palette.names)):
        look: dict[str, Any] = {"color": COLOURS[slot], "linewidth": 2}
        look["linestyle"] = "none" if axis.discrete else DASHES[slot]
        axes.plot(x, chances[:, slot], marker=MARKERS[slot] * axis.discrete, markersize=9, **look)
        mine, dots = places[slots == slot], style.dots(len(slots), COLOURS[slot])
        dots |= {"s": 1.7 * dots["s"], "clip_on": False}
        axes.scatter(mine, np.full(len(mine), -0.05 * (slot + 1)), marker=MARKERS[slot], **dots)
        handles.append(Line2D([], [], marker=MARKERS[slot], **look))
    axes.set_yticks(np.linspace(0, 1, 5))
    axes.set_ylim(-0.05 * (len(handles) + 1) if len(slots) else -0.03, 1.03)
    axes.set_xlim(x[0] - 0.5 * axis.discrete, x[-1] + 0.5 * axis.discrete)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("Probability")
    axis.label(axes)
    return handles


def _surface(subject: Subject, axes: Axes, chosen: list[Axis], palette: Palette) -> list[Any]:
    across, up = chosen
    grids = [axis.grid(_affordable(subject, SURFACE_POINTS, 2)) for axis in chosen]
    mesh = zip(chosen, np.meshgrid(*grids), strict=True)
    chances = _probabilities(subject, palette, {a.feature.name: v.ravel() for a, v in mesh})
    chances = chances.reshape(len(grids[1]), len(grids[0]), -1)
    x, y = across.place(grids[0]), up.place(grids[1])
    smooth = not (across.discrete or up.discrete)
    look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "extent": (*_ends(x), *_ends(y))}
    look["interpolation"] = "bilinear" if smooth else "nearest"
    count = len(palette.names)
    if count == 2:
        image = axes.imshow(chances[..., 1], cmap=_TWO_WAYS, vmin=0, vmax=1, **look)
        bar = axes.figure.colorbar(image, format=PercentFormatter(1), pad=0.02, aspect=30)
        bar.set_label(f"Probability of {palette.names[1]}")
        if smooth:
            lines = {0.1: "dotted", 0.5: "solid", 0.9: "dotted"}
            found = _contours(axes, x, y, chances[..., 1], lines)
            axes.clabel(found, fmt=lambda level: f"{level:.0%}", fontsize=8)
    else:
        ranked = np.sort(chances, axis=-1)
        lead = (ranked[..., -1] - ranked[..., -2])[..., None]
        tints = np.array([to_rgb(colour) for colour in COLOURS])[chances.argmax(axis=-1)]
        axes.imshow(1 - 0.42 * lead * (1 - tints), **look)
        for slot in range(count * smooth):
            margin = chances[..., slot] - np.delete(chances, slot, axis=-1).max(axis=-1)
            _contours(axes, x, y, margin, {0.0: "solid"})
    slots = palette.slots[subject.shown.targets]
    places = across.scattered(0), up.scattered(1)
    for slot in range(count):
        dots = style.dots(len(slots), COLOURS[slot])
        dots |= {"s": 1.5 * dots["s"], "alpha": 0.9, "edgecolors": style.INK, "linewidths": 0.4}
        axes.scatter(*(p[slots == slot] for p in places), marker=MARKERS[slot], zorder=3, **dots)
    axes.grid(False)
    across.label(axes)
    up.label(axes, "y")
    return [Line2D([], [], color=COLOURS[k], marker=MARKERS[k], linestyle="") for k in range(count)]


def _ends(centres: Array) -> tuple[float, float]:
    half = 0.5 * (np.ptp(centres) / (len(centres) - 1) if len(centres) > 1 else 1)
    return centres[0] - half, centres[-1] + half


def _contours(axes: Axes, x: Array, y: Array, z: Array, lines: dict[float, str]) -> Any:
    levels, dashes = list(lines), list(lines.values())
    return axes.contour(x, y, z, levels, colors=style.GREY, linewidths=0.9, linestyles=dashes)
