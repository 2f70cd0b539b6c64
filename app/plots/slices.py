"""A model along one or two features, with the others held at typical values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from app.encoding.features import DAY, Feature
from app.errors import refuse
from app.modelling.predictions.predict import Query
from app.plots import forms, marks
from app.plots.refusals import nothing_to_draw, other_plot
from app.plots.style import PIXELS_AN_INCH, short
from app.plots.subject import Subject
from app.schemas.forms import Form
from app.tables.table import Column, Table
from app.tables.text import listing, match_names, quote, quoted
from core.values import ASK, Array, Remedy

MOST_LEVELS = 20
# How far past the data an axis runs, as a share of their range, to show the bars widening.
MARGIN = 0.08
# The first and last days that Matplotlib can label, of the years 1 and 9999, counted from 1970.
CALENDAR = np.array([-719_161, 2_932_895])


@dataclass(frozen=True, eq=False)
class Axis:
    """A feature, and its `values` in the rows shown: numbers, seconds or level codes."""

    feature: Feature
    values: Array
    margin: float
    form: Form
    log: bool = False

    def on_its_scale(self) -> "Axis":
        """With a log scale, for a positive number that spans orders of magnitude."""
        positive = self.feature.kind == "number" and (self.feature.lower or 0) > 0
        positive = positive and not (self.values <= 0).any()
        return replace(self, log=positive and marks.suits_log(self.values))

    @property
    def discrete(self) -> bool:
        return self.feature.kind == "category"

    @property
    def typical(self) -> str:
        return short(forms.written(self.feature.describe()["typical"], self.form, ".6g"), 20)

    @cached_property
    def codes(self) -> Array:
        """The commonest levels, in order, without the one that pools the rare."""
        shares = np.array(self.feature.shares[: -1 if self.feature.pooled else None])
        return np.sort(np.argsort(-shares, kind="stable")[:MOST_LEVELS])

    def grid(self, points: int) -> Array:
        """Values to ask the model at."""
        feature = self.feature
        if self.discrete:
            return self.codes.astype(float)
        ends = [end for end in (feature.lower, feature.upper) if end is not None]
        known = np.concatenate([self.values[np.isfinite(self.values)], ends])
        low, high = (known.min(), known.max()) if len(known) else (-3.0, 3.0)
        if self.log:
            beyond = (high / low) ** (self.margin / 2)
            return np.asarray(np.geomspace(low / beyond, high * beyond, points))
        margin = self.margin * (high - low) if high > low else max(abs(low), 1.0)
        start = max(low - margin, 0.0) if low > 0 and feature.kind == "number" else low - margin
        grid = np.linspace(start, high + margin, points)
        # Between whole days, a weekly cycle takes values that no row has.
        daily = feature.cycles and not (known % DAY).any()
        return np.unique(np.round(grid / DAY)) * DAY if daily else grid

    def place(self, values: Array) -> Array:
        """Where values lie on the axis; NaN where they have no place."""
        if not self.discrete:
            return values / DAY if self.feature.kind == "date" else values
        matches = values[:, None] == self.codes
        return np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)

    def scattered(self, seed: int = 0) -> Array:
        """Where the rows lie, with those of one level moved a little apart."""
        jitter = np.random.default_rng(seed).uniform(-0.25, 0.25, len(self.values))
        return self.place(self.values) + self.discrete * jitter

    def label(self, axes: Axes, which: Literal["x", "y"] = "x") -> None:
        """Name the axis and mark it, once everything is drawn."""
        axis = axes.xaxis if which == "x" else axes.yaxis
        cut = self.discrete and len(self.codes) < len(self.feature.levels)
        axis.set_label_text(short(self.feature.name) + " (the commonest values)" * cut)
        room = axes.figure.bbox.width / axes.figure.dpi * PIXELS_AN_INCH - 80
        if self.discrete:
            names = [
                short(forms.written(self.feature.levels[code], self.form), 14)
                for code in self.codes
            ]
            crowded = which == "x" and 8 * max(map(len, names)) * len(names) > room
            slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            axis.set_ticks(range(len(names)), names, minor=False, **slant)
            axis.grid(False)
        elif self.feature.kind == "date":
            axes.set(**{f"{which}lim": np.clip(axis.get_view_interval(), *CALENDAR)})
            marks.date_axis(axis)
        else:
            if self.log:
                marks.log_axis(axes, which, self.values)
            forms.name_axis(axis, short(self.feature.name), self.form)


def all_axes(subject: Subject) -> dict[str, Axis]:
    found: dict[str, Axis] = {}
    margin = MARGIN * all(member.extrapolates for _, member, _ in subject.model.members)
    for part, encoded in zip(subject.model.parts, subject.shown.encoded, strict=True):
        for feature, values in zip(part.encoder.features, encoded.values.columns, strict=True):
            form = subject.forms.get(feature.name, forms.PLAIN)
            found.setdefault(feature.name, Axis(feature, values, margin, form))
    return found


def chosen_axes(subject: Subject, most: int) -> list[Axis]:
    """Those that `feature` names, or else the `most` most relevant."""
    axes, asked = all_axes(subject), subject.options.feature
    names = list(axes)
    if not names:
        raise nothing_to_draw("This model has no features to plot along.", other_plot("posterior"))
    if len(asked) > most:
        remedy = Remedy("question", "feature", ASK, "to choose one")
        refuse("/feature", "This plot runs along one feature.", remedy)
    chosen = []
    for name, index in zip(asked, match_names(asked, names), strict=True):
        if index is None:
            refuse("/feature", f"The model has no feature {quote(name)}: {quoted(names, 30)}.")
        chosen.append(names[index])
    return [axes[name] for name in dict.fromkeys(chosen or subject.by_relevance(names)[:most])]


def along(subject: Subject, settings: dict[str, Array]) -> Query:
    """Rows with these features' values, and typical values of the rest."""
    rows = len(next(iter(settings.values())))
    columns = tuple(
        _column(axis.feature, settings.get(name, np.full(rows, axis.feature.typical)))
        for name, axis in all_axes(subject).items()
    )
    return Query(subject.light, Table(columns, rows))


def held(subject: Subject, axes: list[Axis]) -> str:
    """Such as `hours = 7 and kiln = B`; empty where no feature is held."""
    plotted, others = {axis.feature.name for axis in axes}, all_axes(subject)
    names = subject.by_relevance([name for name in others if name not in plotted])
    return listing((f"{short(name, 20)} = {others[name].typical}" for name in names), 3)


def _column(feature: Feature, values: Array) -> Column:
    if feature.read_as != "number":
        return Column(feature.name, feature.kind, values, feature.levels, feature.style)
    levels = feature.levels[:-1] + feature.pooled[:1] if feature.pooled else feature.levels
    numbers = np.array([*map(float, levels), np.nan])[np.where(values >= 0, values, -1).astype(int)]
    return Column(feature.name, "number", numbers, style=feature.style)
