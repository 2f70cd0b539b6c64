"""The objective about an optimum, along one or two settings, with the others held at it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from app.encoding.features import DAY
from app.errors import refuse
from app.modelling.predictions.answers import answer
from app.modelling.predictions.predict import Query
from app.modelling.questions.bounds import Setting
from app.modelling.questions.optima import Question
from app.plots import marks, style
from app.plots.forms import NO_FORMS, PLAIN, Forms, name_axis, written
from app.plots.refusals import nothing_to_draw
from app.plots.style import short
from app.schemas.forms import Form
from app.schemas.optima import OptimaPicture
from app.tables.text import Cell, label, listing, match_names, quote, quoted
from core.values import Array

SURFACE_POINTS, LINE_POINTS, MOST_LEVELS = 40, 160, 20
_BLUES = LinearSegmentedColormap.from_list("surface", ["#ffffff", style.MIST, style.SKY, "#3d93c9"])
_STAR: dict[str, Any] = {"marker": "*", "markersize": 17, "linestyle": "", "clip_on": False}
_STAR |= {"color": style.ORANGE, "markeredgecolor": style.INK, "zorder": 5}
_MISSED: dict[str, Any] = {"facecolor": "none", "edgecolor": style.VERMILION, "hatch": "//"}


class Slice(NamedTuple):
    question: Question
    point: Array
    forms: Forms

    def through(self, places: dict[int, Array]) -> Array:
        """Points like the optimum, but for these settings."""
        points = np.tile(self.point, (next(iter(places.values())).size, 1))
        for k, each in places.items():
            points[:, k] = each.ravel()
        return points

    def heights(self, points: Array) -> tuple[Array, Array]:
        """What is drawn, and whether the constraints are missed."""
        figures, request = self.question.figures(points), self.question.request
        if request.objective is None:
            return figures.chance, np.zeros(len(points), bool)
        return figures.mean, figures.chance < request.confidence

    def grid(self, k: int, count: int) -> Array:
        axis = self.question.space.axes[k]
        if axis.ordered:
            return np.unique(axis.snapped(np.linspace(0, 1, count)))
        first = (np.arange(min(axis.size, MOST_LEVELS)) + 0.5) / axis.size
        return np.union1d(first, self.point[k])

    @property
    def name(self) -> str:
        if (objective := self.question.request.objective) is None:
            return "Chance of meeting the constraints"
        model = self.question.models[objective.model_id]
        labels = " or ".join(model.classes[k] for k in sorted(self.question.sought.labels))
        return f"Probability of {short(labels)}" if model.classes else short(model.target)

    @property
    def form(self) -> Form:
        """Of what is drawn."""
        objective = self.question.request.objective
        model = objective and self.question.models[objective.model_id]
        return self.forms.get(model.target, PLAIN) if model and not model.classes else PLAIN

    def spelled(self, setting: Setting, cell: Cell, most: int = 20) -> str:
        """A setting's value, as its table has it."""
        value = cell if isinstance(cell, int | float) else label(cell)
        return short(written(value, self.forms.get(setting.name, PLAIN)), most)


def draw(
    question: Question, point: Array, options: OptimaPicture, forms: Forms = NO_FORMS
) -> Figure:
    view, settings = Slice(question, point, forms), question.space.settings
    chosen = _chosen(view, options.feature)
    (row,), chance = question.space.rows(point[None]), question.figures(point[None]).chance[0]
    spelled = {
        k: f"{short(s.name, 20)} = {view.spelled(s, row[s.name]) or 'unknown'}"
        for k, s in enumerate(settings)
    }
    note = f"The star is at {listing(spelled[k] for k in chosen)}"
    note += f", where the constraints have a chance of {chance:.0%}" * bool(question.required) + "."
    if held := [text for k, text in spelled.items() if k not in chosen]:
        note += f" Held at {listing(held, 4)}."
    title = f"{view.name} by {' and '.join(short(settings[k].name) for k in chosen)}"
    figure, (axes,) = style.sheet(options.width, title, note)
    entries, missed = (_surface if len(chosen) == 2 else _line)(view, axes, *chosen)
    if missed:
        text = f"Constraints have under {100 * question.request.confidence:g}%"
        entries.append((Patch(**_MISSED), text))
    style.legend(figure, entries)
    return figure


def _chosen(view: Slice, asked: list[str]) -> list[int]:
    """Those asked for; else the ranges, or failing those the choices, that change the most."""
    settings = view.question.space.settings
    free = [k for k, setting in enumerate(settings) if setting.axis.size > 1]
    if not free:
        raise nothing_to_draw("Every feature is held at one value, so there is no surface to draw.")
    names = [settings[k].name for k in free]
    chosen = []
    for name, index in zip(asked, match_names(asked, names), strict=True):
        if index is None:
            refuse("/feature", f"{quote(name)} was not searched over. These were: {quoted(names)}.")
        chosen.append(free[index])
    chosen = list(dict.fromkeys(chosen))
    if len(chosen) == 2 and not all(settings[k].axis.ordered for k in chosen):
        refuse("/feature", "A surface runs over two ranges. Give a feature with levels by itself.")
    if chosen:
        return chosen
    ranges = [k for k in free if settings[k].axis.ordered]
    lines = [view.through({k: view.grid(k, 7)}) for k in ranges or free]
    heights = np.nan_to_num(view.heights(np.vstack(lines))[0])
    changes = [np.ptp(each) for each in np.split(heights, np.cumsum([*map(len, lines)])[:-1])]
    most = np.argsort(np.negative(changes), kind="stable")[: 2 if ranges else 1]
    return sorted((ranges or free)[index] for index in most)


def _surface(view: Slice, axes: Axes, across: int, up: int) -> tuple[list[Any], bool]:
    settings = [view.question.space.settings[k] for k in (across, up)]
    grids = [view.grid(k, SURFACE_POINTS) for k in (across, up)]
    points = view.through(dict(zip((across, up), np.meshgrid(*grids), strict=True)))
    z, missed = (each.reshape(len(grids[1]), -1) for each in view.heights(points))
    x, y = map(_positions, settings, grids)
    filled = axes.contourf(x, y, np.ma.masked_invalid(z), 12, cmap=_BLUES)
    axes.contour(filled, colors=style.NAVY, linewidths=0.3, linestyles="solid")
    bar = axes.figure.colorbar(filled, pad=0.02, aspect=30)
    name_axis(bar.ax.yaxis, view.name, view.form)
    if missed.any():
        margin = view.question.figures(points).chance - view.question.request.confidence
        region = axes.contourf(
            x, y, margin.reshape(z.shape), [-1, 0], colors="none", hatches=["//"]
        )
        region.set(edgecolor=style.VERMILION, linewidth=1)
    (star,) = axes.plot(*map(_positions, settings, view.point[[across, up], None]), **_STAR)
    axes.grid(False)
    entries = [(star, "Optimum")]
    entries += (_label(view, axes, "x", settings[0], x) + _label(view, axes, "y", settings[1], y))[
        :1
    ]
    return entries, bool(missed.any())


def _line(view: Slice, axes: Axes, k: int) -> tuple[list[Any], bool]:
    question, setting = view.question, view.question.space.settings[k]
    grid = np.union1d(view.grid(k, LINE_POINTS), view.point[k])
    points, best = view.through({k: grid}), int(grid.searchsorted(view.point[k]))
    (y, missed), ordered = view.heights(points), setting.axis.ordered
    x = _positions(setting, grid) if ordered else np.arange(len(grid))
    axes.plot(x, y, "-" if ordered else "o", color=style.NAVY, linewidth=2)
    entries: list[Any] = [(axes.plot(x[best], y[best], **_STAR)[0], "Optimum")]
    objective, level = question.request.objective, question.request.level
    if objective and not (model := question.models[objective.model_id]).classes:
        fields = answer(Query(model, question.space.table(points)), level).fields
        low, high = fields["lower"], fields["upper"]
        look: dict[str, Any] = {"facecolor": style.MIST, "edgecolor": style.SKY, "linewidth": 0.5}
        axes.use_sticky_edges = False
        band = (
            axes.fill_between(x, low, high, **look)
            if ordered
            else axes.bar(x, high - low, 0.6, low, **look)
        )
        entries.append((band, f"{100 * level:g}% for a new row"))
    # Each point's hatching reaches halfway to its neighbours.
    edges = np.interp(np.arange(len(x) + 1) - 0.5, np.arange(len(x)), x)
    edges = (edges if ordered else np.arange(len(x) + 1) - 0.5).repeat(2)[1:-1]
    if missed.any():
        across = axes.get_xaxis_transform()
        axes.fill_between(edges, 0, 1, missed.repeat(2), transform=across, lw=0, **_MISSED)
    axes.set(xlim=edges[[0, -1]])
    name_axis(axes.yaxis, view.name, view.form)
    if ordered:
        return entries + _label(view, axes, "x", setting, x), bool(missed.any())
    names = [view.spelled(setting, cell, 14) for cell in setting.at(grid).cells()]
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len(names) > 5 else {}
    axes.set_xticks(x, names, minor=False, **slant)
    axes.set_xlabel(short(setting.name))
    return entries, bool(missed.any())


def _positions(setting: Setting, places: Array) -> Array:
    return setting.axis.values(places) / (DAY if setting.column.kind == "date" else 1)


def _label(
    view: Slice, axes: Axes, which: Literal["x", "y"], setting: Setting, shown: Array
) -> list[Any]:
    """Name and mark a range. Where it runs past the training rows, their end gets an entry."""
    axis, line = (axes.xaxis, axes.axvline) if which == "x" else (axes.yaxis, axes.axhline)
    if setting.axis.shift is not None:
        marks.log_axis(axes, which, shown)
    name_axis(axis, short(setting.name), view.forms.get(setting.name, PLAIN))
    if setting.column.kind == "date":
        marks.date_axis(axis)
    axes.set(**{f"{which}lim": shown[[0, -1]]})
    ends = np.divide(setting.known or (), DAY if setting.column.kind == "date" else 1)
    lines = [
        line(end, color=style.INK, ls=":", lw=1.2) for end in ends if shown[0] < end < shown[-1]
    ]
    return [(each, "End of the training rows") for each in lines[:1]]
