"""Linear models with Gaussian noise, by orthogonal factorisation: no normal equations."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular, svd

from core.blocks import row_blocks
from core.functions import Function
from core.linalg.covariance import Dense, invert_lower
from core.preprocessing.skew import skewed
from core.problem import Problem
from core.values import Array, InputsError, ModelError, Note, Remedy

SKEW_ROWS = 3000


class Solution(NamedTuple):
    weights: Array
    covariance: Dense
    residual_squares: float


_GAUSSIAN_PRIOR = (Remedy("model", "prior", None, "to use a Gaussian prior"),)


def _triangle(matrix: Array) -> Array:
    return np.asarray(qr(matrix, mode="r", check_finite=False)[0][: matrix.shape[1]])


def compress(function: Function, x: Array, y: Array) -> Array:
    """The square R with ‖Φw − y‖ = ‖R·(w, −1)‖ for every w, built a block of rows at a time."""
    width = function.shared.size // function.outputs + 1
    triangle = np.zeros((width, width))
    for rows in row_blocks(len(y), min(width, 256)):
        block = np.vstack([function.design(x[rows]), y[rows]]).T
        triangle = _triangle(np.vstack([block, triangle]))
    if not np.isfinite(triangle).all():
        raise ModelError("The powers of the inputs overflow. Lower the degree, or standardize.")
    return triangle


def solve(triangle: Array, prior_precision: Array, noise_precision: float) -> Solution:
    size = len(prior_precision)
    prior = np.sqrt(prior_precision)[:, None] * np.eye(size, size + 1)
    # QR of one triangle on top of another.
    joint = lapack.dtpqrt(size, min(size + 1, 32), np.sqrt(noise_precision) * triangle, prior)[0]
    weights = solve_triangular(joint[:size, :size], joint[:size, size], check_finite=False)
    residual = triangle @ np.append(weights, -1)
    covariance = Dense(invert_lower(joint[:size, :size].T))
    return Solution(weights, covariance, float(residual @ residual))


def has_skewed_residuals(problem: Problem, function: Function) -> bool:
    """Judged on a sample of the rows, with a slight ridge for inputs that are collinear."""
    rows = slice(None, None, 1 + problem.rows // SKEW_ROWS)
    design, y = function.design(problem.x[rows]), problem.observed.y[rows]
    gram = design @ design.T
    gram += np.diag(1e-9 * gram.diagonal() + 1e-100)
    return bool(np.isfinite(gram).all()) and skewed(y - np.linalg.solve(gram, design @ y) @ design)


def require_full_rank(function: Function, x: Array) -> None:
    """Refuse inputs that leave a flat prior's weights undetermined."""
    width = function.shared.size // function.outputs
    if len(x) < width:
        statement = (
            f"A flat prior cannot determine {width} weights from {len(x)} rows. Use fewer features "
            "or a lower degree."
        )
        raise ModelError(Note("too_few_rows", statement, {"weights": width}, _GAUSSIAN_PRIOR))
    triangle = compress(function, x, np.zeros(len(x)))[:width, :width]
    _, values, directions = svd(triangle / np.maximum(np.linalg.norm(triangle, axis=0), 1e-300))
    null = values <= 1e-12 * values[0]
    if null.any():
        statement = (
            "Under a flat prior the weights are not determined, because these columns are "
            "collinear: {inputs}. Leave some out, or lower the degree."
        )
        involved = function.involved_inputs(np.linalg.norm(directions[null], axis=0))
        raise InputsError(Note("collinear", statement, {}, _GAUSSIAN_PRIOR), involved)
