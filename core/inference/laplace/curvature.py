"""How much of the curvature a search takes, and the covariance of the Gaussian at a mode."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from core.functions import Function
from core.inference.energy import Energy
from core.inference.laplace import least_squares
from core.linalg.covariance import Covariance, Dense, finite
from core.linalg.curvature import Curvature
from core.model import Model
from core.problem import Problem
from core.values import Array, Note

# Past these, curvature is kept only among the weights into each unit.
DENSE_WEIGHTS = 2500
DENSE_OPERATIONS = 2e11
# Single precision doubles the speed of a JᵀJ of at least so many operations. Within this range over
# the prior's precision, its rounding stays well below that.
SINGLE_OPERATIONS, SINGLE_RANGE = 2e6, 1e6
# A sample for a curvature has about so many rows for each weight, and at least LEAST_SAMPLE.
SAMPLE_A_WEIGHT, LEAST_SAMPLE = 10, 1000


def affords_dense(rows: int, function: Function) -> bool:
    """Whether to keep the whole curvature. A single linear output has no smaller part to keep,
    and effects by group need their correlations with the shared weights."""
    operations = function.size**2 * (rows * function.outputs + function.size)
    small = function.size <= DENSE_WEIGHTS and operations <= DENSE_OPERATIONS
    whole = (function.linear and function.outputs == 1) or function.searches
    return small or whole or bool(function.effects)


def by_least_squares(problem: Problem, model: Model) -> bool:
    """Whether to solve by QR, which keeps twice the digits of the weights at several times the
    cost. Under `auto` only predictions matter."""
    return model.least_squares and not model.function.effects and problem.family.kind != "auto"


def suits_single(energy: Energy, curvature: Curvature) -> bool:
    function = energy.model.function
    if function.effects or len(energy.x) * function.size**2 < SINGLE_OPERATIONS:
        return False
    return bool(curvature.diagonal().max() < SINGLE_RANGE * np.median(energy.precision))


def sampled_curvatures(energy: Energy, turn: int) -> Callable[[Array], Curvature]:
    """On the way to a mode, a sample of the rows will do for a network's curvature.

    Each call takes the next sample, from this `turn` on.
    """
    function, rows = energy.model.function, len(energy.x)
    if function.effects or function.linear:
        return energy.curvature
    wanted = max(SAMPLE_A_WEIGHT * function.size, LEAST_SAMPLE)
    if (stride := rows // wanted) < 2:
        return partial(energy.curvature, seeds=-(-wanted // max(rows, 1)))
    turns = count(turn)

    def sampled(weights: Array) -> Curvature:
        # At random, since a table's order may have a period.
        some = np.random.default_rng(next(turns)).integers(stride, size=rows // stride)
        some += stride * np.arange(len(some))
        part = replace(energy, x=energy.x[some], observed=energy.observed.take(some))
        return part.curvature(weights, seeds=1).scaled(rows / len(some))

    return sampled


def covariance_at(
    problem: Problem, energy: Energy, mode: Array
) -> tuple[Covariance, tuple[Note, ...]]:
    function, beta = energy.model.function, energy.model.likelihood.parameters[0]
    if by_least_squares(problem, energy.model):
        triangle = least_squares.compress(function, problem.x, problem.observed.y)
        return least_squares.solve(triangle, energy.precision, beta).covariance, ()
    covariance: Covariance
    notes: tuple[Note, ...] = ()
    if not affords_dense(problem.rows, function):
        covariance, jitter = energy.unit_covariance(mode)
        message = (
            f"Full curvature is too costly for {function.size:,} weights on {problem.rows:,} rows, "
            "so only correlations among the weights into each unit are kept. The weights' part "
            "of the error bars and the evidence are rougher for it."
        )
        notes = (Note("curvature_approximated", message),)
    elif problem.method.curvature == "exact" and not function.effects:
        return _exact_covariance(energy, mode)
    else:
        covariance, jitter = energy.curvature(mode).inverse(energy.precision)
        if problem.method.curvature == "exact" and not energy.model.least_squares:
            message = "With a group, the curvature is Gauss-Newton's and not the exact Hessian."
            notes = (Note("curvature_approximated", message),)
    if jitter:
        message = f"The curvature was singular to rounding; {jitter:g} of its diagonal was added."
        notes += (Note("jitter_added", message),)
    return covariance, notes


def _exact_covariance(energy: Energy, mode: Array) -> tuple[Dense, tuple[Note, ...]]:
    """Away from an exact minimum the Hessian can be indefinite. Where it is, or nearly so, the
    direction gets the prior's curvature."""
    hessian = energy.hessian(mode)
    flat = energy.precision == 0
    scale = np.sqrt(np.where(flat, 1e-9 * np.abs(hessian.diagonal()) + 1e-300, energy.precision))
    values, vectors = np.linalg.eigh(
        finite((hessian + np.diag(energy.precision)) / np.outer(scale, scale))
    )
    low = values < 0.01
    lift = scale[:, None] * vectors[:, low] * np.sqrt(1 - values[low])
    covariance, jitter = Dense.inverting(hessian + lift @ lift.T, energy.precision)
    message = (
        f"{low.sum()} of the exact Hessian's {len(low)} eigenvalues were negative or near zero and "
        f"were raised to the prior's curvature (jitter {jitter:g}). Gauss-Newton needs no repair."
    )
    return covariance, (Note("eigenvalues_raised", message),) * bool(low.any() or jitter)
