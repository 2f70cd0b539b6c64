"""The standard Student-t distribution. Infinite degrees of freedom make it Gaussian."""

import math

import numpy as np
from scipy.special import gammaln, log_ndtr, ndtr, stdtr

from core.values import Array

# An interval narrower than this is its width times the density at its middle.
NARROW = 1e-3


def student_log_density(squared: Array, dof: Array | float) -> Array:
    """At ±√`squared`."""
    gaussian = -0.5 * (squared + math.log(2 * math.pi))
    finite = np.isfinite(dof)
    if not finite.any():
        return gaussian
    nu = np.where(finite, dof, 1.0)
    constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * np.log(nu * math.pi)
    return np.where(finite, constant - (nu + 1) / 2 * np.log1p(squared / nu), gaussian)


def student_cdf(z: Array, dof: Array) -> Array:
    return np.asarray(stdtr(dof, z) if np.isfinite(dof).any() else ndtr(z))


def student_log_cdf(z: Array, dof: Array | float) -> Array:
    if not np.isfinite(dof).any():
        return np.asarray(log_ndtr(z))
    with np.errstate(all="ignore"):
        direct = np.log(stdtr(dof, z))
        if not (far := (direct < -600) & np.isfinite(z)).any():
            return np.asarray(direct)
        # Where that underflows, the tail is the density over its rate of fall.
        rate = np.abs(z) * (1 + 1 / dof) / (1 + z * z / dof)
        return np.asarray(np.where(far, student_log_density(z * z, dof) - np.log(rate), direct))


def student_log_mass(lower: Array, upper: Array, dof: Array | float) -> Array:
    """ln P(lower < z < upper), from the nearer tail, where small probabilities keep their
    digits."""
    with np.errstate(all="ignore"):
        flip = lower + upper > 0
        a, b = np.where(flip, -upper, lower), np.where(flip, -lower, upper)
        top = student_log_cdf(b, dof)
        mass = top + np.log(-np.expm1(student_log_cdf(a, dof) - top))
        if (narrow := b - a < NARROW).any():
            middle = student_log_density(((a + b) / 2) ** 2, dof) + np.log(b - a)
            mass = np.where(narrow, middle, mass)
    return np.asarray(mass)
