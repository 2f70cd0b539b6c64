"""The search for one mode, with α and β learned by the evidence on the way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.functions.priors import WeightPrior
from core.inference.energy import Energy
from core.inference.laplace import descent, least_squares
from core.inference.laplace.curvature import (
    affords_dense,
    by_least_squares,
    sampled_curvatures,
    suits_single,
)
from core.inference.laplace.pace import THOROUGH, pace
from core.likelihoods import Likelihood
from core.likelihoods.numbers import best_precision
from core.linalg.covariance import Covariance
from core.linalg.curvature import Curvature
from core.model import Model
from core.problem import Problem
from core.stages import pulse
from core.values import Array, Arrays

EXACT_STEPS = 40
# A nonlinear function first settles under its starting α and β: the evidence of a fit that has not
# yet found the signal would prune it away.
SETTLING_ROUNDS = 2
# A rough search raises a network's α by only this power of what the evidence asks. A feature that
# is pruned before the fit has found its use does not come back.
PRUNING_POWER = 0.5


@dataclass(frozen=True, eq=False)
class Search:
    """A search in progress: `precision` has one α a group, and the model holds the noise.

    `single` says whether its next round can work in single precision.
    """

    model: Model
    weights: Array
    precision: Array
    rounds: int
    round: int = 0
    damping: float = 1.0
    fit_variance: Array | None = None
    single: bool = False

    def energy(self, problem: Problem, prior: WeightPrior, dtype: type = np.float64) -> Energy:
        observed = replace(problem.observed, fit_variance=self.fit_variance)
        return Energy(self.model, problem.x, observed, self.precision[prior.index], dtype)

    def widened(self) -> Self:
        """With the α that error bars are taken under: see `Function.widened`."""
        precision = self.model.function.widened(self.precision)
        return self if precision is self.precision else replace(self, precision=precision)

    def to_arrays(self) -> Arrays:
        return ({} if self.fit_variance is None else {"fit_variance": self.fit_variance}) | {
            "model": self.model.pack(),
            "weights": self.weights,
            "precision": self.precision,
            "counters": np.array([self.rounds, self.round, self.damping, self.single]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        rounds, current, damping, single = arrays["counters"].tolist()
        model, weights = Model.unpack(arrays["model"]), arrays["weights"]
        rest = int(rounds), int(current), damping, arrays.get("fit_variance"), bool(single)
        return cls(model, weights, arrays["precision"], *rest)


def start(problem: Problem, model: Model, rounds: int, rng: np.random.Generator) -> Search:
    """Begin from zero if there is only one mode, and else from random weights."""
    model = replace(model, function=model.function.tuned(problem, model.likelihood))
    function, likelihood, precision = model.function, model.likelihood, model.prior(problem).start
    if function.linear or not problem.rows:
        model = replace(model, likelihood=function.opening(likelihood))
        return Search(model, np.zeros(function.size), precision, rounds, damping=0.0)
    weights = function.start(problem, likelihood.offset(problem.observed), rng)
    likelihood = likelihood.opening(problem)
    if function.searches:
        likelihood = _at_residuals(problem, model, weights, function.shared.size)
    return Search(replace(model, likelihood=likelihood), weights, precision, rounds)


def _at_residuals(problem: Problem, model: Model, weights: Array, determined: float) -> Likelihood:
    """With the noise that a number's residuals give it, down to their rounding."""
    likelihood = model.likelihood
    if problem.data.classes or not likelihood.learned:
        return likelihood
    residuals = model.function.values(weights, problem.x)[0] - problem.observed.y
    squares = float(np.square(residuals[np.isfinite(residuals)]).sum())
    exact = likelihood.quadratic and not model.function.effects
    beta = best_precision(problem, determined, squares, exact)
    return likelihood.with_parameters(np.r_[beta, likelihood.parameters[1:]])


def with_noise(problem: Problem, search: Search, kind: str, rounds: int) -> Search:
    """Go on from a fit with constant Gaussian noise, under another kind.

    From a random start, a noise output would explain hard rows away before the mean fits them.
    """
    model = search.model.with_noise(kind)
    weights, prior = np.zeros(model.function.size), model.prior(problem)
    model.function.copy_weights(search.model.function, search.weights, weights)
    known = dict(zip(search.model.prior(problem).names, search.precision, strict=True))
    precision = np.array([known.get(*pair) for pair in zip(prior.names, prior.start, strict=True)])
    first = SETTLING_ROUNDS
    return Search(
        model,
        weights,
        precision,
        first + rounds,
        first,
        max(search.damping, 1.0),
        None,
        search.single,
    )


def retuned(problem: Problem, search: Search) -> Search:
    """Ready to go on with these rows, from where it ended on most of them."""
    old, weights = search.model, np.zeros_like(search.weights)
    model = replace(old, function=old.function.retuned(problem, old.likelihood))
    if model.function is old.function:
        return search
    model.function.copy_weights(old.function, search.weights, weights)
    prior = model.prior(problem)
    precision = np.where(prior.free, search.precision, prior.start)
    return replace(search, model=model, weights=weights, precision=precision)


def run(problem: Problem, search: Search) -> Iterator[Search]:
    """Yield the search after each round, until `round` reaches `rounds`."""
    prior = search.model.prior(problem)
    if search.round >= search.rounds:
        return
    function = search.model.function.for_rows(problem.x)
    search = replace(search, model=replace(search.model, function=function))
    if by_least_squares(problem, search.model):
        yield _least_squares(problem, prior, search)
        return
    while search.round < search.rounds:
        # A trial step may overflow; it is then refused like any other that does not descend.
        with np.errstate(over="ignore", invalid="ignore"):
            search = (_exact_round if function.searches else _round)(problem, prior, search)
        yield search


def _least_squares(problem: Problem, prior: WeightPrior, search: Search) -> Search:
    noise, precision = search.model.likelihood, search.precision
    triangle = least_squares.compress(search.model.function, problem.x, problem.observed.y)
    beta = noise.parameters[0]
    fit = least_squares.solve(triangle, precision[prior.index], beta)
    for _ in range(300 if len(triangle) < 300 else 20):
        pulse()
        before = np.append(precision, beta)
        determined = prior.determined(precision, fit.covariance.diagonal())
        precision = prior.update(precision, fit.weights, determined)
        if noise.learned:
            beta = best_precision(problem, determined.sum(), fit.residual_squares, exact=True)
        fit = least_squares.solve(triangle, precision[prior.index], beta)
        if np.allclose(
            np.append(precision, beta),
            before,
            rtol=1e-7 if prior.free.any() or len(triangle) < 50 else 1e-2,
            atol=0,
        ):
            break
    model = search.model.with_parameters(np.r_[beta, noise.parameters[1:]])
    return Search(model, fit.weights, precision, search.rounds, search.rounds)


def _round(problem: Problem, prior: WeightPrior, search: Search) -> Search:
    """Update the hyperparameters from the curvature here, then descend under them."""
    function, before = search.model.function, search
    linear, learning = function.linear, prior.free.any() or search.model.likelihood.learned
    _, _, steps, enough = pace(problem, function) if learning else THOROUGH
    dtype = np.float32 if search.single else np.float64
    energy, dense = search.energy(problem, prior, dtype), affords_dense(problem.rows, function)

    def curvatures() -> Callable[[Array], Curvature]:
        return sampled_curvatures(energy, search.round) if enough else energy.curvature

    covariance: Covariance
    if dense:
        curvature = curvatures()(search.weights)
    else:
        covariance, _ = energy.unit_covariance(search.weights)

    settled = search.round >= (1 if linear else SETTLING_ROUNDS)
    if settled and learning:
        if dense:
            covariance, _ = curvature.inverse(energy.precision)
        search = _learn(problem, prior, search, energy, covariance)
        energy = search.energy(problem, prior, dtype)

    here = descent.Descent(search.weights, search.damping, 0.0)
    last = search.round + 1 == search.rounds
    # One mode can be found exactly, which matters where its weights are the answer.
    exactly = (
        linear and function.tuning_seconds(problem.rows) == 0 and problem.family.kind != "auto"
    )
    tolerance = 0.2 * enough or (1e-3 if learning and not exactly else 1e-11)
    if dense:
        if search.model.function is function:
            beta, old = (each.model.likelihood.parameters[0] for each in (search, before))
            curvature = curvature.scaled(beta / old)
        else:
            curvature = energy.curvature(search.weights)
        if linear and (enough or (not last and prior.free.any())):
            steps = 1 if search.model.least_squares else 2
        elif linear and last:
            steps = 30
        here = descent.levenberg_marquardt(
            energy, here, curvature, curvatures(), steps=steps, tolerance=tolerance
        )
        inexact = enough or (learning and function.dtype is np.float32)
        search = replace(search, single=bool(inexact) and suits_single(energy, curvature))
    else:
        here = descent.quasi_newton(energy, here, covariance, steps=4 * THOROUGH.steps)

    moves = np.log(_hyperparameters(search, prior) / _hyperparameters(before, prior))
    if enough:
        converged = _evidence_gain(problem, prior, search, moves) + here.gain < enough
    else:
        still = np.abs(moves).max() < (1e-3 if exactly else 0.02 if linear else 0.01)
        converged = still and here.gain < 10 * tolerance
    following = search.round + 1
    if settled and converged and not last:
        following = search.rounds - exactly
    return replace(search, weights=here.weights, damping=here.damping, round=following)


def _exact_round(problem: Problem, prior: WeightPrior, search: Search) -> Search:
    """For a function that `searches`: descend all the way, then update the hyperparameters."""
    before, energy = search, search.energy(problem, prior)
    here = descent.within_limits(energy, search.weights, steps=EXACT_STEPS)
    search, model = replace(search, weights=here.weights), search.model
    if search.round + 1 < search.rounds and (prior.free.any() or model.likelihood.learned):
        covariance, _ = energy.curvature(here.weights).inverse(energy.precision)
        if model.likelihood.quadratic and not model.function.effects:
            determined = float(prior.determined(search.precision, covariance.diagonal()).sum())
            noise = _at_residuals(problem, model, here.weights, determined)
            search = replace(search, model=replace(model, likelihood=noise))
        else:
            search = _learn(problem, prior, search, energy, covariance)
    drift = np.abs(np.log(_hyperparameters(search, prior) / _hyperparameters(before, prior))).max()
    settled = drift < 1e-4 and search.round + 1 < search.rounds
    return replace(search, round=search.rounds - 1 if settled else search.round + 1)


def _hyperparameters(search: Search, prior: WeightPrior) -> Array:
    parameters = search.model.likelihood.parameters
    return np.append(
        search.precision[prior.free], parameters[[0, *search.model.likelihood.coupled]]
    )


def _evidence_gain(problem: Problem, prior: WeightPrior, search: Search, moves: Array) -> float:
    """In nats, from these moves of the logs of `_hyperparameters`.

    The log evidence has a curvature of γ/2 in the log of an α, where γ = α‖w‖² after the update,
    and of about rows/2 in that of β. So the α of weights that are switched off may go on rising.
    """
    determined = (search.precision * prior.total(search.weights**2))[prior.free]
    counts = np.append(determined, np.full(len(moves) - len(determined), problem.rows))
    return float(counts @ moves**2) / 4


def _learn(
    problem: Problem, prior: WeightPrior, search: Search, energy: Energy, covariance: Covariance
) -> Search:
    model, likelihood = search.model, search.model.likelihood
    determined = prior.determined(search.precision, covariance.diagonal())
    precision = prior.update(search.precision, search.weights, determined)
    if likelihood.learned:
        fit = energy.output_variance(search.weights, None if likelihood.quadratic else covariance)
        likelihood, variance = likelihood.update(problem, *fit, determined.sum())
        search = replace(search, fit_variance=variance)
    if not model.function.linear and problem.family.kind == "auto":
        rise = np.maximum(precision / search.precision, 1)
        precision = np.where(
            prior.roles == "effects", precision, precision * rise ** (PRUNING_POWER - 1)
        )
    function, weights, precision = model.function.learn(
        problem, prior, search.weights, search.precision, precision, covariance
    )
    model = replace(model, function=function, likelihood=likelihood)
    return replace(search, model=model, weights=weights, precision=precision)
