"""Distribution functions and quantiles of large Student-t mixtures, from interpolated tables."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from core.distributions.student import student_log_density
from core.simd.compiler import inner, kernel
from core.stages import pulse
from core.values import Array

CELLS = 1024


@lru_cache(maxsize=256)
def _table(dof: float) -> Array:
    """(cells, 4) cubics that match F and its slope at even steps of u = z/(1 + |z|)."""
    u = np.linspace(-1, 1, CELLS + 1)[1:-1]
    z = u / (1 - np.abs(u))
    value = np.concatenate([[0], stdtr(dof, z), [1]])
    slope = np.pad(np.exp(student_log_density(z * z, dof)) * (1 + np.abs(z)) ** 2 * 2 / CELLS, 1)
    rise, start, end = np.diff(value), slope[:-1], slope[1:]
    return np.column_stack([value[:-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise])


def _arguments(
    weights: Array, dof: Array, location: Array, scale: Array
) -> tuple[Array, Array, Array, Array, Array]:
    distinct, which = np.unique(dof, return_inverse=True)
    tables = np.array([_table(value) for value in distinct.tolist()])
    weights, location, scale = (
        np.require(v, float, ["C", "W"]) for v in (weights, location, scale)
    )
    return tables, which, weights, location, scale


@inner
def _at(
    tables: Array, which: Array, weights: Array, location: Array, scale: Array, point: float
) -> tuple[float, float]:
    """One row's distribution function and density."""
    value = density = 0.0
    for k in range(len(weights)):
        gap = point - location[k]
        shrink = 1 / (scale[k] + abs(gap))
        place = (gap * shrink + 1) * (CELLS / 2)
        cell = min(max(int(place), 0), CELLS - 1)
        t, c = place - cell, tables[which[k], cell]
        value += weights[k] * (c[0] + t * (c[1] + t * (c[2] + t * c[3])))
        density += weights[k] * (c[1] + t * (2 * c[2] + t * 3 * c[3])) * scale[k] * shrink * shrink
    return value, density * (CELLS / 2)


@kernel
def _cdf(
    tables: Array, which: Array, weights: Array, location: Array, scale: Array, points: Array
) -> None:
    for r in range(points.shape[0]):
        for j in range(points.shape[1]):
            points[r, j] = _at(tables, which, weights, location[r], scale[r], points[r, j])[0]


def cdf(weights: Array, dof: Array, location: Array, scale: Array, points: Array) -> Array:
    result = np.array(points, dtype=float, order="C")
    _cdf(*_arguments(weights, dof, location, scale), result)
    return result


@kernel
def _quantile(
    tables: Array,
    which: Array,
    weights: Array,
    location: Array,
    scale: Array,
    tail: float,
    standard: Array,
    normal: float,
    result: Array,
) -> None:
    """Newton's method on ln F inside a bracket, from a Gaussian's quantile. For a lower tail."""
    for r in range(len(result)):
        low, high, narrowest = math.inf, -math.inf, math.inf
        mean = square = spread = 0.0
        for k in range(len(weights)):
            own = location[r, k] + scale[r, k] * standard[which[k]]
            low, high, narrowest = min(low, own), max(high, own), min(narrowest, scale[r, k])
            offset = location[r, k] - location[r, 0]
            mean += weights[k] * offset
            square += weights[k] * offset * offset
            spread += weights[k] * (own - location[r, k]) ** 2
        point = location[r, 0] + mean - math.sqrt(spread + normal**2 * max(square - mean**2, 0.0))
        for _ in range(100):
            if not low <= point <= high:
                point = (low + high) / 2
            value, density = _at(tables, which, weights, location[r], scale[r], point)
            low, high = (point, high) if value < tail else (low, point)
            change = math.log(tail / max(value, 1e-300)) * value / density
            point += change if change else math.nan if value != tail else 0.0
            if abs(change) < 1e-4 * narrowest and low <= point <= high:
                break
        result[r] = point if low <= point <= high else (low + high) / 2


def quantiles(weights: Array, dof: Array, location: Array, scale: Array, levels: Array) -> Array:
    """(rows, levels). Upper quantiles are lower ones of the mirror image."""
    tables, which, weights, location, scale = _arguments(weights, dof, location, scale)
    result = np.empty((len(levels), len(location)))
    for level, out in zip(levels.tolist(), result, strict=True):
        pulse()
        sign, tail = (-1.0, 1 - level) if level > 0.5 else (1.0, level)
        standard, normal = stdtrit(np.unique(dof), tail), float(ndtri(tail))
        _quantile(tables, which, weights, sign * location, scale, tail, standard, normal, out)
        out *= sign
    return result.T
