"""Deviance residuals, whose squares sum to twice the cost of a Bernoulli or a Poisson likelihood.

Each takes the formula's values and the targets, and gives the residuals and their derivatives.
"""

import numpy as np
from scipy.special import kl_div

from core.values import Array

# A probability is held this far from 0 and 1, and a mean count from 0, so no row is impossible.
LEAST_PROBABILITY = LEAST_COUNT = 1e-12


def bernoulli(values: Array, y: Array) -> tuple[Array, Array]:
    held = values.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    chance = np.where(y > 0, held, 1 - held)
    size = np.sqrt(-2 * np.log(chance))
    return np.where(y > 0, -size, size), (held == values) / (chance * size)


def poisson(values: Array, y: Array) -> tuple[Array, Array]:
    held = np.maximum(values, LEAST_COUNT)
    gap = held - y
    # Near the target the deviance is lost to rounding, and Pearson's residual equals it.
    near = np.abs(gap) < 1e-4 * held
    residuals = np.where(near, gap / np.sqrt(held), np.sign(gap) * np.sqrt(2 * kl_div(y, held)))
    return residuals, (held == values) * np.where(near, held**-0.5, gap / held / residuals)
