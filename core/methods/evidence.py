"""The evidence of a Gaussian fit, and the noise that maximises it (MacKay 1992)."""

import math
from dataclasses import replace

import numpy as np

from core.covariance import Covariance
from core.energy import Energy
from core.likelihoods import DOF_GRID, Regression, student_log_density
from core.values import Array


def log_evidence(energy: Energy, mode: Array, covariance: Covariance) -> float:
    """ln p(y | X) = −S(w) − ½ ln|A| + ½Σ ln α. The likelihood's normaliser is part of S."""
    occam = 0.5 * (covariance.log_determinant() + float(np.log(energy.precision).sum()))
    return occam - replace(energy, slack=None).value(mode)


def noise_precision(rows: int, determined: float, squares: float, least_variance: float) -> float:
    """β ← (m − γ)/Σr², kept finite where the fit is exact."""
    return 1 / max(squares / max(rows - determined, 0.05 * min(rows, 10)), least_variance)


def update_noise(
    noise: Regression, outputs: Array, variance: Array, y: Array, least_variance: float
) -> Regression:
    """The same update for weighted rows, where `variance` is that of each row's fitted mean.

    Heavy tails take the degrees of freedom that best explain the leave-one-out residuals.
    """
    residual, precision, _, weight = noise.terms(outputs, y, variance)
    leverage = np.minimum(weight * precision * variance, 0.999)
    squares = float(np.sum(weight * precision * residual**2)) / noise.precision
    noise = replace(
        noise, precision=noise_precision(len(y), float(leverage.sum()), squares, least_variance)
    )
    if math.isinf(noise.dof):
        return noise
    return replace(noise, dof=_best_dof(precision * residual**2 / (1 - leverage), noise.dof))


def _best_dof(squared: Array, current: float) -> float:
    """Move at most two places along the grid, judging each place at its own best scale."""
    place = int(np.abs(DOF_GRID - current).argmin())
    dof = DOF_GRID[max(place - 2, 0) : place + 3, None]
    scale = np.ones_like(dof)
    for _ in range(6):
        scale = np.mean((dof + 1) * squared / (dof + squared / scale), axis=1, keepdims=True)
        scale = np.maximum(scale, 1e-12)
    fit = (student_log_density(squared / scale, dof) - 0.5 * np.log(scale)).sum(axis=1)
    return float(dof[fit.argmax(), 0])
