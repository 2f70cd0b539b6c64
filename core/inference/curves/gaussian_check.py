"""Whether the Gaussian at a curve's mode is a fair picture of its posterior.

By importance sampling: draws from a wider distribution are weighted for each of the two.
"""

import math
from typing import cast

import numpy as np
from scipy.special import softmax

from core.blocks import row_blocks
from core.functions import Curve
from core.inference.energy import Energy
from core.inference.weighted.importance import log_standard
from core.posterior import Gaussian
from core.posterior.points import quantiles
from core.problem import Problem
from core.validation.verdict import Finding, use_method
from core.values import ASK, Array, Note, Remedy

CHECK_STREAM = 19
# Draws × rows that are weighed, within these bounds on the draws.
BUDGET, DRAWS = 4_000_000, (500, 8000)
# The Gaussian passes if no more than this share of the posterior lies past one end of a 90%
# interval, if no interval is this many times too wide, and if the two share this much mass.
# Stricter limits would send sound fits of a dozen rows to the sampler.
MOST_TAIL, MOST_WIDTH, LEAST_OVERLAP = 0.14, 1.6, 0.4


def _costs(problem: Problem, gaussian: Gaussian, weights: Array) -> Array:
    function, likelihood = gaussian.model.function, gaussian.model.likelihood
    costs = np.zeros(len(weights))
    for rows in row_blocks(problem.rows, 1, 1 << 15):
        x, observed = problem.x[rows], problem.observed.take(rows)
        for some in row_blocks(len(weights), len(x), 1 << 15):
            costs[some] += likelihood.cost(function.values(weights[some], x), observed).sum(axis=1)
    return costs


def findings(problem: Problem, gaussian: Gaussian) -> list[Finding]:
    """Plain Gaussian noise is integrated out of both. Any other is held as it was fitted."""
    model, rng, size = gaussian.model, problem.generator(CHECK_STREAM), len(gaussian.mode)
    assert gaussian.covariance
    integrated = model.likelihood.quadratic and model.likelihood.learned
    integrated &= not model.function.effects
    dof = gaussian.residual_dof if integrated else math.inf
    count, wide = int(np.clip(BUDGET // max(problem.rows, size), *DRAWS)), min(dof, 2 + size / 2)
    white = rng.standard_normal((count, size)) * np.sqrt(wide / rng.chisquare(wide, (count, 1)))
    weights = gaussian.mode + gaussian.covariance.colour(white)
    allowed = model.function.allows(weights)
    white, weights = white[allowed], weights[allowed]
    costs = _costs(problem, gaussian, weights)
    if integrated:
        beta = model.likelihood.parameters[0]
        squares = 2 * costs + problem.rows * math.log(beta / math.tau)
        least = 2 * _costs(problem, gaussian, gaussian.mode[None])
        if least[0] + problem.rows * math.log(beta / math.tau) < 0.5 * dof:
            return []  # The fit is exact, and its noise is only the floor that rounding sets.
        costs = problem.rows / 2 * np.log(squares)
    costs += np.square(weights) @ gaussian.prior_precision[model.prior(problem).index] / 2
    fault = "most of its draws fall where the formula is undefined or out of bounds"
    if np.isfinite(costs).sum() > count / 50:
        proposal = log_standard(white, wide)
        true = softmax(np.where(np.isfinite(costs), -costs - proposal, -np.inf))
        stated = softmax(log_standard(white, dof) - proposal)
        if not (fault := _difference(cast(Curve, model.function.shared), weights, true, stated)):
            return []
    remedies = [use_method("hmc", "to sample its true shape")]
    if cast(Curve, model.function.shared).equation.open_sides.any():
        remedies.append(
            Remedy("model", "family.parameters", ASK, "to give any bounds that you know")
        )
    statement = f"A Gaussian is a poor picture of this posterior: {fault}."
    return [Finding("doubtful", Note("not_gaussian", statement, {}, tuple(remedies)))]


def _difference(curve: Curve, weights: Array, true: Array, stated: Array) -> str:
    """In words; empty if there is none that matters."""
    theta, overlap = curve.theta(weights), float(np.minimum(true, stated).sum())
    if overlap < LEAST_OVERLAP:
        return f"by importance sampling, they have only {overlap:.0%} of their mass in common"
    real, given = (
        np.array([quantiles(values, shares, [0.05, 0.95]) for values in theta.T])
        for shares in (true, stated)
    )
    beyond = np.maximum(true @ (theta < given[:, 0]), true @ (theta > given[:, 1]))
    beyond -= math.sqrt(MOST_TAIL) * np.linalg.norm(true)  # its Monte Carlo error
    widths = np.ptp(given, axis=1) / (np.ptp(real, axis=1) + 1e-300)
    faults = np.maximum(beyond / MOST_TAIL, widths / MOST_WIDTH)
    if faults[worst := int(faults.argmax())] <= 1:
        return ""
    return (
        f"by importance sampling, the 90% interval of {curve.equation.names[worst]!r} is nearer "
        "{:.4g} to {:.4g} than {:.4g} to {:.4g}".format(*real[worst], *given[worst])
    )


def evidence(problem: Problem, gaussian: Gaussian) -> float | None:
    """Laplace's ln p(y | X) at the fitted noise, if every parameter's prior is proper."""
    model, curve = gaussian.model, cast(Curve, gaussian.model.function.shared)
    assert gaussian.covariance
    if math.isinf(volume := curve.equation.log_prior_volume):
        return None
    precision = gaussian.prior_precision[model.prior(problem).index]
    volume += float(np.log(math.tau / precision[curve.equation.size :]).sum()) / 2
    white = problem.generator(CHECK_STREAM).standard_normal((DRAWS[0] * 4, len(precision)))
    inside = model.function.allows(gaussian.mode + gaussian.covariance.colour(white)).mean()
    if not inside:
        return None
    peak = -Energy(model, problem.x, problem.observed, precision).value(gaussian.mode)
    spread = (gaussian.covariance.log_determinant() + len(precision) * math.log(math.tau)) / 2
    copies = math.log(inside * len(curve.modes.mirrors))
    return peak + spread + copies - volume + float(problem.log_jacobian.sum())
