"""The target's mean, or the classes' probabilities, for very many rows at once."""

from typing import cast

import numpy as np
from scipy.ndimage import map_coordinates

from core.blocks import row_blocks
from core.distributions import ClassMixture
from core.distributions.numbers import Numbers
from core.model import Model
from core.posterior import Member
from core.posterior.parametric import Parametric
from core.values import Array

# The grid of a table of means: along output 0, and along the size of the noise.
LOCATIONS, NOISES = 400, 13


def predicted(member: Member, x: Array, column: int) -> Array:
    """The mean of a member's prediction for each row, or the probability of the class `column`."""
    result = np.empty(len(x))
    width = member.row_values
    if isinstance(member, Parametric) and not member.typical_is_mean:
        width += member.model.function.outputs**2  # The covariance between classes.
    for rows in row_blocks(len(x), width):
        if member.typical_is_mean:
            result[rows] = member.typical(x[rows])[column]
        elif isinstance(answer := member.predict(x[rows]), ClassMixture):
            result[rows] = answer.probabilities[:, column]
        else:
            result[rows] = cast(Numbers, answer).moments().mean
    return result


def expected(model: Model, outputs: Array, parameters: Array) -> Array:
    """`Model.expected` for (draws, outputs, rows) outputs and (draws, parameters).

    Through a warp each mean is an integral over the noise, so many are read from a table. It takes
    the noise's other parameters, such as its tails, at their medians.
    """
    if model.warp.affine or outputs[:, 0].size <= 2 * LOCATIONS * NOISES:
        return model.expected(outputs, parameters)
    # The log of the noise's variance, but for any floor.
    noise = -np.log(parameters[:, :1]) + (outputs[:, 1] if outputs.shape[1] > 1 else 0)
    # Knots are closest where most values are, however wild a few draws may be.
    locations, along = _knots(outputs[:, 0], LOCATIONS)
    noises, across = _knots(noise, NOISES)
    grid = np.zeros((NOISES, outputs.shape[1], LOCATIONS))
    grid[:, 0] = locations
    typical = np.tile(np.median(parameters, axis=0), (NOISES, 1))
    if outputs.shape[1] > 1:
        grid[:, 1] = noises[:, None] + np.log(typical[0, 0])
    else:
        typical[:, 0] = np.exp(-noises)
    table = model.expected(grid, typical)[:, 0]
    places = np.broadcast_arrays(across, along)
    return np.asarray(map_coordinates(table, places, order=1, mode="nearest"))[:, None]


def _knots(values: Array, count: int) -> tuple[Array, Array]:
    """Knots that span the values, and each value's place among them."""
    some = values.ravel()[:: 1 + values.size // 2003]
    lower, middle, upper = np.quantile(some, [0.1, 0.5, 0.9])
    width = (upper - lower) or 1.0
    places = np.arcsinh((values - middle) / width)
    first, step = places.min(), max(np.ptp(places), 1e-9) / (count - 1)
    return middle + width * np.sinh(first + step * np.arange(count)), (places - first) / step
