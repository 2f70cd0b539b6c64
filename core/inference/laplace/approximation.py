"""The Laplace approximation at one mode: its Gaussian, evidence and leave-one-out predictions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, cast
from weakref import WeakKeyDictionary

import numpy as np

from core.blocks import row_blocks
from core.distributions import Distribution
from core.distributions.distribution import randomised
from core.inference.energy import KEPT_VALUES, Energy
from core.inference.laplace.curvature import covariance_at
from core.inference.laplace.search import Search
from core.linalg.covariance import Covariance, Dense, finite, invert_lower
from core.posterior import Gaussian
from core.problem import Problem
from core.values import Array, Arrays, InputsError, Note, Remedy

# Where classes separate, the posterior is skewed away from the boundary, and a Gaussian at its mode
# spills across it. `auto` mends that by narrowing the Gaussian as far as leave-one-out asks.
NARROWEST = 1 / 32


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

    @property
    def scored(self) -> bool:
        return not math.isnan(self.determined)

    def member(self, problem: Problem) -> tuple[Gaussian, tuple[Note, ...]]:
        if problem.method.name == "map":
            return Gaussian(self.search.model, self.search.weights, None, self.search.precision), ()
        gaussian, notes = approximate(problem, self.search.widened())
        covariance = _with_parameters_unknown(problem, self.search, gaussian).scaled(self.narrowing)
        return replace(
            gaussian, covariance=covariance, prior_precision=self.search.precision
        ), notes

    def to_arrays(self) -> Arrays:
        figures = np.array([self.log_evidence, self.determined, self.narrowing])
        return self.search.to_arrays() | {"figures": figures, "loo": self.loo}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        log_evidence, determined, narrowing = arrays["figures"].tolist()
        return cls(Search.from_arrays(arrays), log_evidence, determined, narrowing, arrays["loo"])


def approximate(problem: Problem, search: Search) -> tuple[Gaussian, tuple[Note, ...]]:
    """The Gaussian where a search ended, and what had to be repaired or left out of it."""
    known = problem.memo.setdefault(approximate, WeakKeyDictionary())
    if search not in known:
        known[search] = _approximate(problem, search)
    return cast(tuple[Gaussian, tuple[Note, ...]], known[search])


def _approximate(problem: Problem, search: Search) -> tuple[Gaussian, tuple[Note, ...]]:
    model = search.model
    prior = model.prior(problem)
    covariance, notes = covariance_at(problem, search.energy(problem, prior), search.weights)
    determined = prior.determined(search.precision, covariance.diagonal())
    spent = float(determined[prior.roles != "noise"].sum())
    dof = (
        max(model.likelihood.informative_rows(problem.observed) - spent, 1.0)
        if model.likelihood.learned
        else math.inf
    )
    linearised = bool(problem.rows) or model.function.linear
    return Gaussian(model, search.weights, covariance, search.precision, dof, linearised), notes


def assess(problem: Problem, search: Search) -> Mode:
    prior = search.model.prior(problem)
    energy, (gaussian, _) = search.energy(problem, prior), approximate(problem, search)
    assert gaussian.covariance
    if problem.prior.flat and (problem.data.classes or problem.observed.lower is not None):
        _require_overlap(problem, gaussian)
    log_evidence = math.nan
    if prior.proper:
        # ln p(y | X) = −S(w) − ½ ln|A| + ½Σ ln α (MacKay 1992).
        occam = 0.5 * (
            gaussian.covariance.log_determinant() + float(np.log(energy.precision).sum())
        )
        log_evidence = occam - replace(energy, observed=problem.observed).value(search.weights)
        log_evidence += float(problem.log_jacobian.sum())
    determined = float(prior.determined(search.precision, gaussian.covariance.diagonal()).sum())
    return Mode(search, log_evidence, determined, *_leave_one_out(problem, energy, gaussian))


def unscored(search: Search, narrowing: float) -> Mode:
    """A mode that only has to predict. It takes its `narrowing` from one like it."""
    return Mode(search, math.nan, math.nan, narrowing, np.zeros((2, 0)))


def _with_parameters_unknown(problem: Problem, search: Search, gaussian: Gaussian) -> Covariance:
    """The weights' covariance with the likelihood's `coupled` parameters integrated out.

    With censored rows, a larger noise goes with other weights, and so do other cut points. The
    curvature A loses B·K⁻¹·Bᵀ, where B and K are those in the parameters' logs.
    """
    model, covariance = search.model, gaussian.covariance
    assert covariance
    coupled, step = model.likelihood.coupled, 1e-3
    if not (coupled and model.function.identified and covariance.kind == Dense.kind):
        return covariance
    energy, moves = search.energy(problem, model.prior(problem)), step * np.eye(len(coupled))

    def at(logs: Array) -> tuple[float, Array]:
        parameters = model.likelihood.parameters
        parameters[coupled] *= np.exp(logs)
        return replace(energy, model=model.with_parameters(parameters)).gradient(search.weights)

    cross = np.array([at(move)[1] - at(-move)[1] for move in moves]).T / (2 * step)
    own = np.array(
        [[at(a + b)[0] - at(a - b)[0] - at(b - a)[0] + at(-a - b)[0] for a in moves] for b in moves]
    )
    white = np.column_stack([covariance.whiten(column) for column in cross.T])
    # The share of the curvature that is lost is held below three quarters, where the mode is no
    # joint one.
    lost, axes = np.linalg.eigh(np.linalg.pinv(own / (2 * step) ** 2, hermitian=True))
    directions, shares, _ = np.linalg.svd(white @ axes * np.sqrt(lost.clip(0)), full_matrices=False)
    factor = invert_lower(cast(Dense, covariance).root)
    removed = factor @ directions * np.sqrt(np.minimum(shares**2, 0.75))
    return Dense.inverting(factor @ factor.T - removed @ removed.T, np.zeros(len(factor)))[0]


def _require_overlap(problem: Problem, gaussian: Gaussian) -> None:
    function = gaussian.model.function
    assert gaussian.covariance
    blocks = row_blocks(problem.rows, function.outputs**2)
    worst = max(float(gaussian.outputs(problem.x[rows])[1].max()) for rows in blocks)
    if gaussian.model.likelihood.separation(worst):
        variance = function.layers(gaussian.covariance.diagonal())[0].max(axis=1)
        sizes = np.mean(function.design(problem.x[:: max(1, problem.rows // 5000)]) ** 2, axis=1)
        what = "classes" if problem.data.classes else "rows at a bound, such as 0,"
        statement = (
            f"The {what} are separated perfectly by {{inputs}}, so under a flat prior the weights "
            "grow without bound."
        )
        remedy = Remedy("model", "prior", None, "to hold this separation with a Gaussian prior")
        involved = function.involved_inputs(np.sqrt(variance * sizes))
        raise InputsError(Note("separation", statement, {}, (remedy,)), involved)


def _left_out(energy: Energy, gaussian: Gaussian, rows: slice | Array) -> tuple[Array, Array]:
    """The outputs' mean and covariance with each row's quadratic share taken out of the Gaussian.

    With outputs N(f, V), the row's gradient g and curvature C, the other rows give
    V′ = (I − VC)⁻¹V and f′ = f + V′g (Vehtari et al. 2016). That is exact for least squares.
    """
    likelihood, observed = energy.model.likelihood, energy.observed.take(rows)
    mean, spread = gaussian.outputs(energy.x[rows])
    root = likelihood.fisher_root(mean, observed).transpose(2, 0, 1)
    # Woodbury's identity, with leverages held below 1 where the curvature is approximate.
    half = root @ spread
    if (product := finite(half @ root.mT)).shape[1] > 1:
        leverage, axes = np.linalg.eigh(product)
        half = axes.mT @ half
    else:
        leverage = product[:, 0]
    half = half / np.sqrt(np.maximum(1 - leverage, 1e-9))[:, :, None]
    spread = spread + half.mT @ half
    return mean + np.einsum("rkl,lr->kr", spread, likelihood.gradient(mean, observed)), spread


def left_out(problem: Problem, mode: Mode, rows: Array) -> Distribution:
    """Each of these rows on the latent scale, as a fit to all the others would predict it."""
    search, (gaussian, _) = mode.search, approximate(problem, mode.search)
    mean, spread = _left_out(search.energy(problem, search.model.prior(problem)), gaussian, rows)
    factor, dof = (
        (0.0, math.inf) if problem.method.name == "map" else (mode.narrowing, gaussian.residual_dof)
    )
    latent = search.model.likelihood.predictive(mean, factor * spread, dof)
    return latent.with_known_error(problem.observed, rows)


def _leave_one_out(problem: Problem, energy: Energy, gaussian: Gaussian) -> tuple[float, Array]:
    """The factor on the covariance, and under it (2, rows): each row's log-likelihood and rank."""
    likelihood, rows = energy.model.likelihood, problem.rows

    def blocks() -> Iterator[tuple[slice, Array, Array]]:
        for block in row_blocks(rows, 8 * likelihood.outputs**2):
            yield block, *_left_out(energy, gaussian, block)

    kept = list(blocks()) if rows * likelihood.outputs**2 <= KEPT_VALUES else None

    def scores(factor: float) -> Array:
        figures = np.full((3, rows), np.nan)
        for block, mean, spread in kept or blocks():
            observed = energy.observed.take(block)
            left = likelihood.predictive(mean, factor * spread, gaussian.residual_dof)
            left = left.with_known_error(observed)
            figures[0, block] = np.maximum(left.log_likelihood(observed), -1e6)
            figures[1:, block] = left.ranks(observed)
        return np.array([figures[0] + problem.log_jacobian, randomised(figures[1:])])

    factor, best = 1.0, scores(1.0)
    if problem.data.classes and problem.family.kind in ("auto", "gaussian_process"):
        # Each halving has to earn half a nat.
        while factor > NARROWEST and (trial := scores(factor / 2))[0].sum() > best[0].sum() + 0.5:
            factor, best = factor / 2, trial
    return factor, best
