"""The Matérn 5/2 kernel of unit variance, and a few points whose span nearly holds all of it.

Points are (count, inputs), already divided by their length scales.
"""

import numpy as np

from core.stages import pulse
from core.values import Array

# The kernel is zero to rounding past this distance, and subnormal numbers are slow.
_FARTHEST = 60.0


def _distances(a: Array, b: Array) -> Array:
    """√5 times the distance between each pair, from one matrix product."""
    left = np.column_stack([-10 * a, 5 * np.square(a).sum(axis=1), np.ones(len(a))])
    right = np.column_stack([b, np.ones(len(b)), 5 * np.square(b).sum(axis=1)])
    squares: Array = left @ right.T
    return np.asarray(np.sqrt(squares.clip(0, _FARTHEST**2, out=squares), out=squares))


def kernel_and_derivative(a: Array, b: Array) -> tuple[Array, Array]:
    """k = (1 + t + t²/3)·exp(−t) for t = √5·distance, and its derivative by the squared distance.

    Both are (len(a), len(b)), and are computed in place, which halves the time.
    """
    t = _distances(a, b)
    derivative = np.negative(t)
    np.exp(derivative, out=derivative)
    values = t * derivative
    derivative += values
    values *= t
    values *= 1 / 3
    values += derivative
    derivative *= -5 / 6
    return values, derivative


def kernel(a: Array, b: Array) -> Array:
    return kernel_and_derivative(a, b)[0]


def pivots(
    points: Array, tolerance: float, most: int, rng: np.random.Generator
) -> tuple[list[int], Array]:
    """At most `most` points, given which no other has more variance than `tolerance`.

    Also each point's variance given them. This is randomly pivoted Cholesky (Chen, Epperly, Tropp &
    Webber 2022): always taking the largest variance would spend a limited rank on outlying points.
    """
    matrix, left = kernel(points, points), np.ones(len(points))
    factor = np.empty((most, len(points)))
    chosen: list[int] = []
    for rank, chance in enumerate(rng.random(most)):
        pulse()
        cumulative = np.cumsum(left * (left > tolerance))
        if not cumulative[-1]:
            break
        pivot = int(cumulative.searchsorted(chance * cumulative[-1], side="right"))
        factor[rank] = (matrix[pivot] - factor[:rank, pivot] @ factor[:rank]) / left[pivot] ** 0.5
        left -= np.square(factor[rank])
        left[pivot] = 0
        chosen.append(pivot)
    return chosen, np.maximum(left, 0)
