"""Steps downhill on the energy, at fixed hyperparameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from core.inference.energy import Energy
from core.linalg.covariance import Covariance
from core.linalg.curvature import Curvature
from core.values import Array


class Descent(NamedTuple):
    """Where the steps ended, the damping to go on with, and what the last of them gained."""

    weights: Array
    damping: float
    gain: float


def levenberg_marquardt(
    energy: Energy,
    start: Descent,
    curvature: Curvature,
    curvature_at: Callable[[Array], Curvature],
    *,
    steps: int,
    tolerance: float,
) -> Descent:
    """Damped Gauss-Newton steps, until one gains less than `tolerance`.

    `curvature` is the data's at the start. The damping follows Nielsen 1999.
    """
    weights, damping, gain = start
    value, gradient = energy.gradient(weights)
    for step in range(steps):
        if step:
            curvature = curvature_at(weights)
        for attempt in range(1, 13):
            move = curvature.solve(energy.precision + damping, -gradient)
            if move is not None:
                promised = 0.5 * float(move @ (damping * move - gradient))
                trial, slope = energy.gradient(weights + move)
                gain = value - trial
                if promised < 1e-13 * abs(value) and np.isfinite(trial):
                    # The gain is lost in rounding, but the step still refines the mode.
                    return Descent(weights + move, damping / 10, 0.0)
                if gain > 0:
                    break
            damping = max(damping * 2**attempt, 1e-12 * float(curvature.diagonal().sum()), 1e-12)
        else:
            return Descent(weights, start.damping, 0.0)
        damping *= max(1 / 5, 1 - (2 * min(gain / promised, 1) - 1) ** 3)
        weights, value, gradient = weights + move, trial, slope
        if gain < tolerance:
            break
    return Descent(weights, damping, gain)


def within_limits(energy: Energy, weights: Array, *, steps: int) -> Descent:
    """Gauss-Newton steps to a mode's last digits, for weights of any size that may have limits.

    Each is damped by its own curvature (Marquardt 1963), and held while it presses on a limit.
    """
    (lower, upper), damping, total = energy.model.function.limits, 1e-12, 0.0
    value, gradient = energy.gradient(weights)
    for _ in range(steps):
        curvature = energy.curvature(weights)
        diagonal = curvature.diagonal() + energy.precision + 1e-150
        pinned = np.where(gradient > 0, weights <= lower, weights >= upper)
        while damping < 1e8:
            added = energy.precision + diagonal * np.where(pinned, 1e20, damping)
            move = curvature.solve(added, -gradient * ~pinned)
            if move is not None:
                promised, moved = -float(move @ gradient), (weights + move).clip(lower, upper)
                trial, slope = energy.gradient(moved)
                if trial < value:
                    break
                if promised < 1e-9:
                    return Descent(weights, 0.0, total)
            damping = max(10 * damping, 1e-8)
        else:
            break
        damping, total = max(damping / 10, 1e-14), total + value - trial
        weights, value, gradient = moved, trial, slope
    return Descent(weights, 0.0, total)


def quasi_newton(energy: Energy, start: Descent, covariance: Covariance, *, steps: int) -> Descent:
    """L-BFGS in the coordinates that `covariance` whitens, for models too large for JᵀJ."""

    def objective(white: Array) -> tuple[float, Array]:
        value, gradient = energy.gradient(start.weights + covariance.colour(white))
        return value, covariance.whiten(gradient)

    options = {"maxiter": steps, "ftol": 1e-14, "maxcor": 20}
    found = minimize(objective, 0 * start.weights, jac=True, method="L-BFGS-B", options=options)
    gain = energy.value(start.weights) - float(found.fun)
    return Descent(start.weights + covariance.colour(found.x), start.damping, gain)
