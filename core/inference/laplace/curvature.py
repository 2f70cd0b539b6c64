"""The covariance of the Gaussian at a mode, from the curvature there."""

import numpy as np

from core.inference.energy import Energy
from core.inference.laplace import least_squares
from core.inference.laplace.search import affords_dense, by_least_squares
from core.linalg.covariance import Covariance, Dense, finite
from core.problem import Problem
from core.values import Array, Note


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
