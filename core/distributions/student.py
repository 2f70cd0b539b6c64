"""The standard Student-t distribution. Infinite degrees of freedom make it Gaussian."""

import math

import numpy as np
from scipy.special import gammaln, ndtr, stdtr

from core.values import Array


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
