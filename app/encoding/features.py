"""One column of the training table as a model sees it, and the inputs that it becomes."""

from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from app.encoding.request import EncodingRequest
from app.tables.cells import MISSING_LABELS
from app.tables.columns.booleans import parse_boolean
from app.tables.columns.labels import level_order
from app.tables.columns.numbers import is_number, parse_number
from app.tables.table import Column, Expected, Kind, Style, clock_time
from app.tables.text import Cell, fold, label, plain
from core.preprocessing.scaling import centre_and_scale, soft_log
from core.values import Array

DAY = 86400.0
PERIODS = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}
OTHER = "(other)"
UNSEEN = -1.0


class Input(NamedTuple):
    """One column of x, which holds (raw value − centre) / scale.

    A `plain` input is a number or a date's trend, of which a polynomial takes powers.
    """

    name: str
    feature: int
    plain: bool
    centre: float = 0.0
    scale: float = 1.0


class Levels:
    """Finds a label among known ones: by its letters, else by the number or truth it spells."""

    def __init__(self, levels: tuple[str, ...]) -> None:
        self.exact = {level: float(index) for index, level in enumerate(levels)}
        self.folded = {fold(level): index for level, index in self.exact.items()}
        self.numeric = {_as_number(level): index for level, index in self.exact.items()}
        self.numeric.pop(None, None)
        truths = {parse_boolean(level): index for level, index in self.exact.items()}
        # With no opposite beside it, F or N may stand for anything.
        lone_letter = len(levels) == 1 and _is_letter(levels[0])
        is_boolean = None not in truths and len(truths) == len(levels) and not lone_letter
        self.truths = truths if is_boolean else {}

    def codes(self, column: Column) -> Array:
        """The index of each cell's level; NaN where it is missing, UNSEEN where it is new."""
        column = as_category(column)
        codes = np.array([*(self._code(text, column.style) for text in column.levels), np.nan])
        # fmin sends NaN to the last entry.
        return codes[np.fmin(column.values, len(column.levels)).astype(np.int64)]

    def _code(self, text: str, style: Style) -> float:
        if text in self.exact:
            return self.exact[text]
        if text in MISSING_LABELS or fold(text) in map(fold, style.missing):
            return np.nan
        if fold(text) in self.folded:
            return self.folded[fold(text)]
        truth = parse_boolean(text)
        if truth in self.truths and (len(self.truths) == 2 or not _is_letter(text)):
            return self.truths[truth]
        return self.numeric.get(_as_number(text), UNSEEN)


def _is_letter(text: str) -> bool:
    return len(text) == 1 and text.isalpha()


def _as_number(text: str) -> float | None:
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    number = parse_number(text, ".") or parse_number(text, ",")
    return number.value if number and not number.unit else None


def as_category(column: Column) -> Column:
    """A column with each of its distinct values as a level, in order."""
    if column.kind in ("category", "text"):
        return column
    known = ~np.isnan(column.values)
    distinct, codes = np.unique(column.values[known], return_inverse=True)
    values = column.values.copy()
    values[known] = codes
    levels = tuple(map(label, Column(column.name, column.kind, distinct).cells()))
    if column.censored:
        bounds = [label(cell) for cell in column.take(column.is_censored).cells()]
        spellings, codes = np.unique(bounds, return_inverse=True)
        values[column.is_censored], levels = len(levels) + codes, (*levels, *spellings.tolist())
    return Column(column.name, "category", values, levels, column.style)


@dataclass(frozen=True, eq=False)
class Feature:
    """`lower` and `upper` bound the training values, in a Column's terms; None without rows.

    `typical` is their median, or the index of the commonest level. `pooled` holds rare levels that
    share the last of `levels`. `read_as` is the kind of a column that was declared categorical.
    With `catch_all`, any level that is new counts as the last. A number with a `knee` is taken
    in logs: see `soft_log`.
    """

    name: str
    kind: Kind
    style: Style
    lower: float | None = None
    upper: float | None = None
    typical: float = 0.0
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    pooled: tuple[str, ...] = ()
    first_level: int = 0
    cycles: tuple[str, ...] = ()
    read_as: Kind | None = None
    catch_all: bool = False
    knee: float = 0.0

    @cached_property
    def _lookup(self) -> Levels:
        return Levels(self.levels + self.pooled)

    def expected(self, required: bool = True) -> Expected:
        """How to read this column in new rows."""
        switch = (self.lower, self.upper) == (0, 1) or self.levels == ("0", "1")
        codes = (*self.levels, *self.pooled) if self.read_as == "number" else ()
        levels = frozenset(level for level in codes if "." in level and is_number(level))
        return Expected(self.name, self.read_as or self.kind, self.style, required, switch, levels)

    def read(self, column: Column) -> Array:
        """The column's numbers or dates, or the code of each cell's level."""
        if self.kind != "category":
            return column.values
        codes = self._lookup.codes(column)
        if self.catch_all:
            return np.where(codes == UNSEEN, len(self.levels) - 1, codes)
        return np.minimum(codes, len(self.levels) - 1) if self.pooled else codes

    def input_names(self) -> list[str]:
        if self.kind == "category":
            return [f"{self.name}={level}" for level in self.levels[self.first_level :]]
        waves = [f"{self.name}:{cycle}_{wave}" for cycle in self.cycles for wave in ("sin", "cos")]
        return [f"log({self.name})" if self.knee else self.name, *waves]

    def expand(self, values: Array) -> Array:
        """Values or level codes (...) to unscaled inputs (..., inputs), NaN where unknown."""
        values = values[..., None]
        if self.kind == "number":
            return soft_log(values, self.knee) if self.knee else values
        if self.kind == "category":
            return np.where(
                values >= 0, values == np.arange(self.first_level, len(self.levels)), np.nan
            )
        angles = [2 * np.pi * (values / PERIODS[cycle] % 1) for cycle in self.cycles]
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return np.concatenate([values / DAY, *waves], axis=-1)

    def describe(self) -> dict[str, Cell | list[str]]:
        """For a form or a plot, with values as a request would give them."""
        if self.kind == "category":
            levels = list(self.levels[:-1] if self.pooled or self.catch_all else self.levels)
            typical = levels[int(self.typical)]
            return {"name": self.name, "kind": self.kind, "levels": levels, "typical": typical}
        spell = partial(clock_time, offset=self.style.offset) if self.kind == "date" else plain
        figures = {"lower": self.lower, "upper": self.upper, "typical": self.typical}
        spelled = {key: None if value is None else spell(value) for key, value in figures.items()}
        return {"name": self.name, "kind": self.kind, **spelled}

    def to_json(self) -> dict[str, Any]:
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        return {**fields, "style": self.style.to_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        frozen: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()
        }
        return cls(**{**frozen, "style": Style.from_json(fields["style"])})


def number_feature(column: Column) -> Feature:
    """A number or a date, from the rows used in training."""
    values = np.sort(column.values[~np.isnan(column.values)])
    if not len(values):
        return Feature(column.name, column.kind, column.style)
    lower, typical, upper = values[[0, len(values) // 2, -1]].tolist()
    cycles = _cycles(values) if column.kind == "date" else ()
    return Feature(column.name, column.kind, column.style, lower, upper, typical, cycles=cycles)


def _cycles(seconds: Array) -> tuple[str, ...]:
    """The periods that the dates go round more than once, at enough phases to trace a wave."""
    moments = np.unique(seconds)
    if len(moments) < 20:
        return ()
    wanted = {"year": (1.5, 12, 4), "week": (3, 7, 5), "day": (3, 24, 4)}
    return tuple(
        cycle
        for cycle, (turns, parts, least) in wanted.items()
        if moments[-1] - moments[0] >= turns * PERIODS[cycle]
        and len(np.unique(moments // (PERIODS[cycle] / parts) % parts)) >= least
    )


def category_feature(column: Column, most_levels: int, drop_first_level: bool) -> Feature:
    """Beyond `most_levels`, the rarest levels are pooled into one."""
    read_as = column.kind if column.kind in ("number", "date") else None
    column = as_category(column)
    codes = column.values[~np.isnan(column.values)].astype(np.int64)
    counts = np.bincount(codes, minlength=len(column.levels))
    kept = np.arange(len(counts))
    if len(counts) > most_levels:
        commonest = np.argsort(-counts, kind="stable")[: most_levels - 1]
        kept = commonest[: max(1, int((counts[commonest] > 1).sum()))]
    kept = np.array(sorted(kept, key=lambda index: level_order(column.levels[index])))
    levels, sizes = [column.levels[index] for index in kept], counts[kept].tolist()
    pooled = tuple(sorted(set(column.levels) - set(levels)))
    if pooled:
        other = OTHER
        while other in column.levels:
            other = f"({other})"
        levels.append(other)
        sizes.append(len(codes) - sum(sizes))
    return Feature(
        column.name,
        "category",
        column.style,
        typical=float(np.argmax(counts[kept])),
        levels=tuple(levels),
        shares=tuple(size / len(codes) for size in sizes),
        pooled=pooled,
        first_level=int(drop_first_level),
        read_as=read_as,
    )


def scaling(values: Array, request: EncodingRequest) -> tuple[float, float]:
    """What to take from a number column, and what to divide it by."""
    if not request.standardize:
        return 0.0, 1.0
    centre, scale = centre_and_scale(values)
    return centre if request.centre else 0.0, scale
