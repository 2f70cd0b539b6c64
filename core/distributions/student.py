"""The standard Student-t distribution. Infinite degrees of freedom make it Gaussian."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import erfcx, gammaln, log_ndtr, ndtr, stdtr

from core.values import Array

# An interval narrower than this is its width times the density at its middle.
NARROW = 1e-3
# `tail_table` has this many cells, evenly spaced in ln(1 + |z|) up to REACH.
CELLS, REACH = 768, 12.0
# From this many values for each ν, reading the table is quicker than SciPy's `stdtr`.
TABLE_VALUES = 100
_GAUSSIAN_PEAK = -0.5 * math.log(2 * math.pi)
_FARTHEST = math.expm1(REACH)


def student_log_density(squared: Array, dof: Array | float) -> Array:
    """At ±√`squared`."""
    if isinstance(dof, float):
        if dof == math.inf:
            return _GAUSSIAN_PEAK - 0.5 * squared
        peak = math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2) - 0.5 * math.log(dof * math.pi)
        return np.asarray(peak - (dof + 1) / 2 * np.log1p(squared * (1 / dof)))
    if not (finite := np.isfinite(dof)).any():
        return _GAUSSIAN_PEAK - 0.5 * squared
    nu = np.where(finite, dof, 1.0)
    peak = gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * np.log(nu * math.pi)
    heavy = np.asarray(peak - (nu + 1) / 2 * np.log1p(squared * (1 / nu)))
    return heavy if finite.all() else np.where(finite, heavy, _GAUSSIAN_PEAK - 0.5 * squared)


def _far_ratio(size: Array, dof: Array | float) -> Array:
    """ln(tail ÷ density) at a large |z|."""
    return np.asarray(np.log(1 / size + size / dof))


def _exact_log_cdf(z: Array, dof: Array | float) -> Array:
    with np.errstate(all="ignore"):
        direct = np.log(stdtr(dof, z))
        if not (far := (direct < -600) & np.isfinite(z)).any():
            return np.asarray(direct)
        estimate = student_log_density(z * z, dof) + _far_ratio(np.abs(z), dof)
        return np.asarray(np.where(far, estimate, direct))


@lru_cache(maxsize=512)
def tail_table(dof: float) -> Array:
    """(4, CELLS) cubics, lowest power first, that match ln(tail ÷ density) and its slope."""
    z = np.expm1(np.linspace(0, REACH, CELLS + 1))
    if dof == math.inf:
        value = np.log(erfcx(z / math.sqrt(2)) * math.sqrt(math.pi / 2))
    else:
        value = _exact_log_cdf(-z, dof) - student_log_density(z * z, dof)
    slope = (z * (1 + 1 / dof) / (1 + z * z / dof) - np.exp(-value)) * (1 + z) * REACH / CELLS
    rise, start, end = np.diff(value), slope[:-1], slope[1:]
    return np.array([value[:-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise])


def _log_tail(z: Array, dof: Array | float) -> tuple[Array, Array]:
    """ln P(Z > |z|) from the tables, to about 10⁻¹⁰, and the log density."""
    size = np.abs(z)
    place = np.log1p(np.fmin(size, _FARTHEST)) * (CELLS / REACH * (1 - 1e-15))
    cell = place.astype(np.intp)
    place -= cell
    if np.ndim(dof):
        distinct, which = np.unique(dof, return_inverse=True)
        table = np.hstack([tail_table(each) for each in distinct.tolist()])
        cell += CELLS * which
    else:
        table = tail_table(float(dof))
    ratio = table[3].take(cell)
    for power in (2, 1, 0):
        ratio *= place
        ratio += table[power].take(cell)
    with np.errstate(all="ignore"):
        if (far := (size > _FARTHEST) & (size < 1e150)).any():
            ratio = np.where(far, _far_ratio(size, dof), ratio)
        density = student_log_density(size * size, dof)
    return ratio + density, density


def _few(z: Array, dof: Array | float) -> bool:
    return np.size(z) < TABLE_VALUES * np.size(dof)


def student_cdf(z: Array, dof: Array) -> Array:
    if not np.isfinite(dof).any():
        return np.asarray(ndtr(z))
    return np.asarray(stdtr(dof, z)) if _few(z, dof) else student_cdf_and_density(z, dof)[0]


def student_cdf_and_density(z: Array, dof: Array) -> tuple[Array, Array]:
    heavy, peak, power, rate = _density_terms(np.asarray(dof, float).tobytes())
    if not heavy:
        return ndtr(z), np.exp(_GAUSSIAN_PEAK - 0.5 * z * z)
    if _few(z, dof):
        return stdtr(dof, z), np.exp(peak - power * np.log1p(z * z * rate))
    tail, density = np.exp(_log_tail(z, dof))
    return np.where(z < 0, tail, 1 - tail), density


@lru_cache(maxsize=256)
def _density_terms(dofs: bytes) -> tuple[bool, Array, Array, Array]:
    """Whether any ν is finite; and each one's log density at 0, (ν + 1)/2 and 1/ν."""
    dof = np.frombuffer(dofs)
    nu = np.minimum(dof, 1e15)
    return bool(np.isfinite(dof).any()), student_log_density(0 * nu, dof), (nu + 1) / 2, 1 / nu


def student_log_mass(lower: Array, upper: Array, dof: Array | float) -> Array:
    """ln P(lower < z < upper), from the nearer tail, where small probabilities keep their
    digits."""
    with np.errstate(all="ignore"):
        ends = np.array([np.minimum(lower, -upper), np.minimum(upper, -lower)])
        if not np.isfinite(dof).any():
            below = log_ndtr(ends)
        elif _few(ends, dof):
            below = _exact_log_cdf(ends, dof)
        else:
            below = _log_tail(ends, dof)[0]
            below[1] = np.where(ends[1] > 0, np.log1p(-np.exp(below[1])), below[1])
        mass = below[1] + np.log(-np.expm1(below[0] - below[1]))
        if (narrow := upper - lower < NARROW).any():
            middle = student_log_density(((lower + upper) / 2) ** 2, dof) + np.log(upper - lower)
            mass = np.where(narrow, middle, mass)
    return np.asarray(mass)
