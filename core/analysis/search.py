"""The best points of a space of numbers and categories, under a constraint.

An even sample finds the hills. From the tops of the highest, sequential quadratic programming
climbs along the numbers. Scans along each axis then try the levels and steps, and get past the
edges of a surface that is not smooth. Every point that was tried counts, so no stage loses ground.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.analysis.axes import Axis
from core.values import Array

# A space with no more points than this is tried whole.
WHOLE_SPACE = 4096
# The sample's size and the hills climbed trade the chance of missing a narrow peak against time.
SAMPLE, STARTS, SCANS = 512, 4, 3
# A climb asks for so many gradients at most, by central differences wide enough to span the steps
# of a forest.
GRADIENTS, DIFFERENCE = 30, 0.005
# It stops at a gain of this share of the sample's spread: to compare hills, and then on the best.
ROUGH, FINE = 1e-2, 1e-6
# A scan tries so many places along each axis, these moves either way, and so many random ones.
SCAN_PLACES, SCAN_MOVES, SCAN_RANDOM = 9, (0.03, 0.003), 48
# Later optima keep this distance from earlier ones, where each axis has the length 1.
APART = 0.2
# A climb aims this far inside the constraint, so that rounding leaves it there.
_INSIDE = 1e-4


class Merit(NamedTuple):
    """For each point, the `value` to maximise, and a `margin` that must not be negative."""

    value: Array
    margin: Array


Judge = Callable[[Array], Merit]


def snapped(axes: Sequence[Axis], points: Array) -> Array:
    result = np.empty_like(points)
    for k, axis in enumerate(axes):
        result[:, k] = axis.snapped(points[:, k])
    return result


def sample(axes: Sequence[Axis], count: int) -> Array:
    """(points, axes) places: all there are if they are few, else `count`, a power of 2, at most.

    A share of them lie on the faces, where optima and informative rows often do.
    """
    from scipy.stats import qmc

    if (total := size(axes)) <= WHOLE_SPACE:
        points, rest = np.empty((int(total), len(axes))), np.arange(int(total))
        for k, axis in enumerate(axes):
            rest, index = np.divmod(rest, int(axis.size))
            points[:, k] = (index + 0.5) / axis.size
        return points
    points = qmc.Sobol(len(axes), seed=0).random(count)
    points = 0.5 + (points - 0.5) * [1.1 if axis.ordered else 1.0 for axis in axes]
    return np.unique(snapped(axes, points), axis=0)


def nearby(axes: Sequence[Axis], points: Array, rng: np.random.Generator) -> Array:
    """Each point moved at random, by from a three-hundredth to a third of each ordered axis."""
    sizes = 10 ** rng.uniform(-2.5, -0.5, (len(points), 1)) * [axis.ordered for axis in axes]
    return snapped(axes, points + sizes * rng.standard_normal(points.shape))


def most_points(axes: Sequence[Axis], count: int) -> int:
    """A bound on the points that `best_points` has judged."""
    if (total := size(axes)) <= WHOLE_SPACE:
        return int(total)
    climb = GRADIENTS * (1 + 2 * sum(axis.size == math.inf for axis in axes))
    scan = SCAN_RANDOM + sum(len(_scan_places(axis, 0.5)) for axis in axes)
    return SAMPLE + count * ((STARTS + 1 + SCANS) * climb + SCANS * scan)


def best_points(judge: Judge, axes: Sequence[Axis], count: int) -> Array:
    """Up to `count` (points, axes), best first, and `APART` from one another.

    If no point meets the constraint, the one that comes nearest. If no value is finite, none.
    """
    search = _Search(judge, axes)
    while len(search.found) < count:
        if size(axes) > WHOLE_SPACE:
            search.improve()
        best = search.ranked()[:1]
        if not len(best) or (search.found and search.margins[best[0]] < 0):
            break
        search.found.append(search.points[best[0]])
        if search.margins[best[0]] < 0:
            break
    return np.reshape(search.found, (len(search.found), len(axes)))


def size(axes: Sequence[Axis]) -> float:
    return math.prod(float(axis.size) for axis in axes)


def _scan_places(axis: Axis, place: float) -> Array:
    if axis.size <= 2 * SCAN_PLACES or not axis.ordered:
        return (np.arange(axis.size) + 0.5) / axis.size
    moves = np.array([*SCAN_MOVES, *[1 / axis.size] * bool(axis.step)])
    return np.concatenate([np.linspace(0, 1, SCAN_PLACES), place + moves, place - moves])


class _SpentError(Exception):
    """A climb has had its gradients, or has met a point without a value."""


class _Search:
    def __init__(self, judge: Judge, axes: Sequence[Axis]) -> None:
        self.judge, self.axes, self.rng = judge, axes, np.random.default_rng(0)
        self.ordered = np.array([axis.ordered for axis in axes], bool)
        self.smooth = np.flatnonzero([axis.size == math.inf for axis in axes])
        self.points, self.values, self.margins = np.empty((0, len(axes))), np.empty(0), np.empty(0)
        self.found: list[Array] = []
        values = self.tried(sample(axes, SAMPLE)).value
        self.sampled, values = len(values), values[np.isfinite(values)]
        quartiles = np.quantile(values, [0.25, 0.75]) if len(values) else np.zeros(1)
        self.scale = float(np.ptp(quartiles)) or 1.0

    def tried(self, points: Array) -> Merit:
        merit = self.judge(points)
        self.points = np.vstack([self.points, points])
        self.values = np.append(self.values, merit.value)
        self.margins = np.append(self.margins, merit.margin)
        return merit

    def distances(self, points: Array, point: Array) -> Array:
        gaps = np.where(self.ordered, points - point, points != point)
        return np.asarray(np.linalg.norm(gaps, axis=1))

    def clearances(self, points: Array) -> Array:
        """(found, points): negative where a point is too near one that was found."""
        each = [self.distances(points, point) - APART for point in self.found]
        return np.reshape(each, (len(self.found), len(points)))

    def ranked(self) -> Array:
        """The points that may be chosen: by value if they meet the constraint, else by margin."""
        order = np.lexsort((-self.values, -np.minimum(self.margins, 0)))
        usable = np.isfinite(self.values) & ~np.isnan(self.margins)
        usable &= (self.clearances(self.points) >= 0).all(axis=0)
        return np.asarray(order[usable[order]])

    def tops(self) -> list[int]:
        """The best of the sample's points that are better than all their nearest."""
        order = self.ranked()
        order = order[order < self.sampled]
        points, tops = self.points[order], []
        for rank, point in enumerate(points):
            nearest = np.argsort(self.distances(points, point), kind="stable")[:10]
            if nearest.min() == rank:
                tops.append(int(order[rank]))
            if len(tops) == STARTS:
                break
        return tops

    def improve(self) -> None:
        if not (tops := self.tops()):
            return
        for top in tops:
            self.climb(top, ROUGH)
        self.climb(self.ranked()[0], FINE)
        for _ in range(SCANS):
            before = self.ranked()[0]
            self.scan(self.points[before])
            after = self.ranked()[0]
            value = (self.values[after] - self.values[before]) / self.scale
            if max(value, min(self.margins[after], 0) - min(self.margins[before], 0)) < 1e-4:
                return
            self.climb(after, FINE)

    def scan(self, point: Array) -> None:
        lines = [nearby(self.axes, np.tile(point, (SCAN_RANDOM, 1)), self.rng)]
        for k, axis in enumerate(self.axes):
            places = np.unique(axis.snapped(_scan_places(axis, point[k])))
            places = places[places != point[k]]
            lines.append(np.tile(point, (len(places), 1)))
            lines[-1][:, k] = places
        self.tried(np.vstack(lines))

    def climb(self, start: int, tolerance: float) -> None:
        """While no point meets the constraint, up its margin; else up the value."""
        from scipy.optimize import minimize

        smooth, origin, calls = self.smooth, self.points[start], iter(range(GRADIENTS))
        if not (width := len(smooth)):
            return
        feasible = self.margins[self.ranked()[0]] >= 0
        steps = DIFFERENCE * np.vstack([np.zeros(width), np.eye(width), -np.eye(width)])

        @lru_cache(maxsize=4)
        def at(*place: float) -> tuple[Array, Array]:
            """The cost and then each constraint, and their gradients."""
            if next(calls, None) is None or not np.isfinite(place).all():
                raise _SpentError
            points = np.tile(origin, (len(steps), 1))
            points[:, smooth] = moved = (np.clip(place, 0, 1) + steps).clip(0, 1)
            value, margin = self.tried(points)
            own = [-value / self.scale, margin] if feasible else [-margin, np.ones(len(steps))]
            figures = np.vstack([*own, self.clearances(points)])
            if not np.isfinite(figures).all():
                raise _SpentError
            spans = (moved[1 : width + 1] - moved[width + 1 :]).diagonal()
            return figures[:, 0], (figures[:, 1 : width + 1] - figures[:, width + 1 :]) / spans

        with suppress(_SpentError):
            minimize(
                lambda u: at(*u)[0][0],
                origin[smooth],
                jac=lambda u: at(*u)[1][0],
                method="SLSQP",
                bounds=[(0, 1)] * width,
                constraints={
                    "type": "ineq",
                    "fun": lambda u: at(*u)[0][1:] - _INSIDE,
                    "jac": lambda u: at(*u)[1][1:],
                },
                options={"ftol": tolerance},
            )
