"""From a count's mean to its latent number, so that a formula can be the mean.

A transform alone would make it the median before rounding, which lies well below the mean of a few
counts.
"""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

from core.distributions.warps import Warp
from core.functions.curves.deviances import LEAST_COUNT
from core.values import Array

LOG_MEANS = np.linspace(np.log(LEAST_COUNT), np.log(1e15), 400)
# The noise is followed so many deviations out.
REACH = 9.0
NODES, WEIGHTS = np.polynomial.legendre.leggauss(32)


def _mean(warp: Warp, latent: Array, sd: float) -> Array:
    """Σₖ P(count ≥ k): the first term exactly, and the others by their integral."""
    half, one = warp.latent(np.array([0.5, 1.0]))
    first = ((one - latent) / sd).clip(-REACH, REACH)
    width = (np.maximum(first, 0) + REACH - first) / 2
    noise = first[:, None] + width[:, None] * (NODES + 1)
    excess = np.maximum(warp.forward(latent[:, None] + sd * noise) - 1, 0)
    rest = width * ((excess * np.exp(-(noise**2) / 2)) @ WEIGHTS) / np.sqrt(2 * np.pi)
    return np.asarray(ndtr((latent - half) / sd) + rest)


@lru_cache(maxsize=64)
def _by_log_mean(warp: Warp, sd: float) -> CubicSpline:
    """By bisection."""
    means = np.exp(LOG_MEANS)
    lower = np.full(len(means), warp.latent(np.array(0.5)) - 2 * REACH * sd)
    upper = warp.latent(means + 1) + sd
    for _ in range(45):
        middle = (lower + upper) / 2
        above = _mean(warp, middle, sd) > means
        lower, upper = np.where(above, lower, middle), np.where(above, middle, upper)
    return CubicSpline(LOG_MEANS, (lower + upper) / 2)


def latent_of_mean(warp: Warp, sd: float, values: Array) -> tuple[Array, Array]:
    """The latent number that gives these mean counts under noise of `sd`, and its derivative."""
    spline, held = _by_log_mean(warp, sd), values.clip(*np.exp(LOG_MEANS[[0, -1]]))
    logs = np.log(held)
    return spline(logs), spline(logs, 1) / held * (held == values)
