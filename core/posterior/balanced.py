"""Random deviates whose sample moments are those of their distribution."""

import math

import numpy as np
from scipy.special import chdtri

from core.values import Array

# Up to so many dimensions the covariance is made exact. More would cost more than it gains.
MOST_WHITENED = 128


def balanced(rng: np.random.Generator, count: int, size: int, dof: float) -> tuple[Array, Array]:
    """(count, size) standard Student-t deviates in mirrored pairs, for an even count.

    Also the (count,) values of χ²/dof, by whose roots the Gaussian deviates were divided.
    """
    pairs = count // 2
    half, factors = rng.standard_normal((pairs, size)), np.ones(pairs)
    if size <= min(MOST_WHITENED, pairs // 2):
        half = np.linalg.qr(half)[0] * math.sqrt(pairs)
    if math.isfinite(dof):
        factors = chdtri(dof, (rng.permutation(pairs) + 0.5) / pairs) / dof
    half /= np.sqrt(factors)[:, None]
    return np.vstack([half, -half]), np.tile(factors, 2)
