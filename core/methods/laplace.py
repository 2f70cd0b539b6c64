"""The Laplace approximation at one mode: its Gaussian, evidence and leave-one-out predictions."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from core import links
from core.blocks import row_blocks
from core.covariance import Covariance, Dense, finite
from core.energy import Energy
from core.likelihoods import Regression
from core.members import Gaussian
from core.methods import evidence, least_squares
from core.methods.search import (
    Search,
    affords_dense,
    dense_covariance,
    is_least_squares,
    learns_noise,
)
from core.predictive import Mixture
from core.priors import build_prior
from core.problem import Problem
from core.values import Array, Arrays, InputsError, Note

# A logit this uncertain under a flat prior is one that the rows let run off to infinity.
SEPARATED_VARIANCE = 1e6
# Where classes separate, the posterior is skewed away from the boundary, and a Gaussian at its mode
# spills across it. `auto` mends that by narrowing the Gaussian as far as leave-one-out asks.
NARROWINGS = (1.0, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32)


@dataclass(frozen=True, eq=False)
class Mode:
    """A finished search and the figures that it is judged by.

    `loo` is (2, rows): each row's leave-one-out log density and, for numbers, P(Y ≤ y).
    `log_evidence` is NaN under a flat prior. `narrowing` is the factor on the covariance.
    """

    search: Search
    log_evidence: float
    determined: float
    narrowing: float
    loo: Array

    def to_arrays(self) -> Arrays:
        figures = np.array([self.log_evidence, self.determined, self.narrowing])
        return self.search.to_arrays() | {"figures": figures, "loo": self.loo}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        log_evidence, determined, narrowing = arrays["figures"].tolist()
        return cls(Search.from_arrays(arrays), log_evidence, determined, narrowing, arrays["loo"])


def approximate(problem: Problem, search: Search) -> tuple[Gaussian, tuple[Note, ...]]:
    """The Gaussian where a search ended, and what had to be repaired or left out of it."""
    model = search.model
    prior = build_prior(problem, model.network)
    covariance, notes = _covariance(problem, search.energy(problem, prior), search.weights)
    determined = prior.determined(search.precision, covariance.diagonal())
    spent = float(determined[prior.roles != "noise"].sum())
    dof = max(problem.rows - spent, 1.0) if learns_noise(problem) else math.inf
    linearised = bool(problem.rows) or not model.network.hidden
    return Gaussian(model, search.weights, covariance, search.precision, dof, linearised), notes


def assess(problem: Problem, search: Search) -> Mode:
    prior = build_prior(problem, search.model.network)
    energy, (gaussian, _) = search.energy(problem, prior), approximate(problem, search)
    assert gaussian.covariance
    if problem.prior.flat and problem.classes:
        _require_overlap(problem, gaussian)
    log_evidence = math.nan
    if prior.proper:
        log_evidence = evidence.log_evidence(energy, search.weights, gaussian.covariance)
    determined = float(prior.determined(search.precision, gaussian.covariance.diagonal()).sum())
    factors = NARROWINGS if problem.classes and problem.family.kind == "auto" else NARROWINGS[:1]
    loo = _leave_one_out(energy, gaussian, factors)
    # Each halving has to earn half a nat.
    best = int(np.argmax(loo[:, 0].sum(axis=1) + 0.5 * np.log2(factors)))
    return Mode(search, log_evidence, determined, factors[best], loo[best])


def _covariance(
    problem: Problem, energy: Energy, mode: Array
) -> tuple[Covariance, tuple[Note, ...]]:
    network, noise = energy.model.network, energy.model.likelihood
    if is_least_squares(energy.model):
        assert isinstance(noise, Regression)
        triangle = least_squares.compress(network, problem.x, problem.y)
        return least_squares.solve(triangle, energy.precision, noise.precision).covariance, ()
    covariance: Covariance
    notes: tuple[Note, ...] = ()
    if not affords_dense(problem.rows, network):
        covariance, jitter = energy.unit_covariance(mode)
        message = (
            f"Full curvature is too costly for {network.size:,} weights on {problem.rows:,} rows, "
            "so only correlations among the weights into each unit are kept. The weights' part "
            "of the error bars and the evidence are rougher for it."
        )
        notes = (Note("curvature_approximated", message),)
    elif problem.method.curvature == "exact":
        return _exact_covariance(energy, mode)
    else:
        covariance, jitter = dense_covariance(energy.gauss_newton(mode), energy.precision)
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
    covariance, jitter = dense_covariance(hessian + lift @ lift.T, energy.precision)
    message = (
        f"{low.sum()} of the exact Hessian's {len(low)} eigenvalues were negative or near zero and "
        f"were raised to the prior's curvature (jitter {jitter:g}). Gauss-Newton needs no repair."
    )
    return covariance, (Note("eigenvalues_raised", message),) * bool(low.any() or jitter)


def _require_overlap(problem: Problem, gaussian: Gaussian) -> None:
    network = gaussian.model.network
    assert gaussian.covariance
    variance = network.layers(gaussian.covariance.diagonal())[0].max(axis=1)
    sizes = np.mean(network.design(problem.x[:: max(1, problem.rows // 5000)]) ** 2, axis=1)
    worst = max(
        float(gaussian.outputs(problem.x[rows])[1].max())
        for rows in row_blocks(problem.rows, network.outputs**2)
    )
    if worst > SEPARATED_VARIANCE:
        raise InputsError(
            "The classes are separated perfectly by {inputs}, so under a flat prior the weights "
            "grow without bound. This separation needs a Gaussian prior.",
            least_squares.involved_inputs(network, np.sqrt(variance * sizes)),
        )


def _leave_one_out(energy: Energy, gaussian: Gaussian, factors: tuple[float, ...]) -> Array:
    """Take each row's quadratic share out of the Gaussian: exact for least squares.

    With outputs N(f, V), the row's slope g and curvature C, the other rows give
    V′ = (I − VC)⁻¹V and f′ = f + V′g. Vehtari et al. 2016. The result is (factors on V′, 2, rows).
    """
    likelihood, outputs = energy.model.likelihood, energy.model.network.outputs
    result = np.full((len(factors), 2, len(energy.y)), np.nan)
    for rows in row_blocks(len(energy.y), 8 * outputs**2):
        y, slack = energy.y[rows], 0.0 if energy.slack is None else energy.slack[rows]
        mean, spread = gaussian.outputs(energy.x[rows])
        root = likelihood.root(mean, y, slack).transpose(2, 0, 1)
        # Woodbury's identity, with leverages held below 1 where the curvature is approximate.
        half = root @ spread
        leverage, axes = np.linalg.eigh(finite(half @ root.mT))
        half = (axes.mT @ half) / np.sqrt(np.maximum(1 - leverage, 1e-9))[:, :, None]
        spread = spread + half.mT @ half
        mean = mean + np.einsum("rkl,lr->kr", spread, likelihood.slope(mean, y, slack))
        for factor, (log_density, rank) in zip(factors, result, strict=True):
            left = links.from_gaussian(likelihood, mean, factor * spread, gaussian.residual_dof)
            log_density[rows] = np.maximum(left.log_density(y), -1e6)
            if isinstance(left, Mixture):
                rank[rows] = left.cdf(y[:, None])[:, 0]
    return result
