"""The search for one mode, with α and β learned by the evidence on the way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.covariance import Covariance, Dense, cholesky, invert_lower
from core.energy import Energy
from core.families.network import Network
from core.likelihoods import Regression
from core.members import Gaussian
from core.methods import descent, evidence, least_squares
from core.model import Model
from core.preprocessing.outliers import winsorised_columns
from core.priors import WeightPrior, build_prior
from core.problem import Problem
from core.stages import pulse
from core.values import Array, Arrays

STEPS_A_ROUND = 5
# A network first settles under its starting α and β: the evidence of a fit that has not yet
# found the signal would prune it away.
SETTLING_ROUNDS = 2
STARTING_SIGNAL_TO_NOISE = 30.0
# Past these, curvature is kept only among the weights into each unit.
DENSE_WEIGHTS = 2500
DENSE_OPERATIONS = 2e11
# Single precision doubles the speed of JᵀJ, while its rounding stays well below the prior.
SINGLE_PRECISION_RANGE = 1e6


def dense_cost(rows: int, network: Network) -> float:
    """The operations in one Gauss-Newton step."""
    return float(network.size**2 * (rows * network.outputs + network.size))


def affords_dense(rows: int, network: Network) -> bool:
    single_unit = not network.hidden and network.outputs == 1
    small = network.size <= DENSE_WEIGHTS and dense_cost(rows, network) <= DENSE_OPERATIONS
    return single_unit or small


@dataclass(frozen=True, eq=False)
class Search:
    """A search in progress: `precision` has one α a group, and the model holds the noise."""

    model: Model
    weights: Array
    precision: Array
    rounds: int
    round: int = 0
    damping: float = 1.0
    slack: Array | None = None

    def energy(self, problem: Problem, prior: WeightPrior) -> Energy:
        return Energy(self.model, problem.x, problem.y, self.precision[prior.index], self.slack)

    def to_arrays(self) -> Arrays:
        return ({} if self.slack is None else {"slack": self.slack}) | {
            "model": self.model.pack(),
            "weights": self.weights,
            "precision": self.precision,
            "counters": np.array([self.rounds, self.round, self.damping]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        rounds, current, damping = arrays["counters"].tolist()
        model, weights = Model.unpack(arrays["model"]), arrays["weights"]
        counters = int(rounds), int(current), damping
        return cls(model, weights, arrays["precision"], *counters, arrays.get("slack"))


def start(problem: Problem, model: Model, rounds: int, rng: np.random.Generator) -> Search:
    """Begin from random weights that leave the units unsaturated, or from zero if linear."""
    network = model.network
    weights, precision = np.zeros(network.size), build_prior(problem, network).start
    if not network.hidden or not problem.rows:
        return Search(model, weights, precision, rounds, damping=0.0)
    layers = network.layers(weights)
    for layer in layers:
        layer[:] = rng.standard_normal(layer.shape) / math.sqrt(len(layer))
    layers[-1] *= 0.3 * math.sqrt(problem.target_variance)
    sample = winsorised_columns(problem.x[:: max(1, problem.rows // 2000)])
    if network.idle:
        sample = np.delete(sample, network.idle, axis=1)
    layers[0][1:] /= np.maximum(sample.std(axis=0), 1)[:, None]
    layers[0][0] -= sample.mean(axis=0) @ layers[0][1:]
    if isinstance(model.likelihood, Regression):
        layers[-1][0, 0] = problem.y.mean()
        if problem.noise.precision is None:
            noise = Regression(STARTING_SIGNAL_TO_NOISE / problem.target_variance)
            model = replace(model, likelihood=noise)
    return Search(model, weights, precision, rounds)


def with_noise(problem: Problem, search: Search, kind: str, rounds: int) -> Search:
    """Go on from a fit with constant Gaussian noise, under another kind.

    From a random start, a noise output would explain hard rows away before the mean fits them.
    """
    old, model = search.model.network, search.model.with_noise(kind)
    weights = np.zeros(model.network.size)
    for target, source in zip(
        model.network.layers(weights), old.layers(search.weights), strict=True
    ):
        target[:, : source.shape[1]] = source
    known = dict(zip(build_prior(problem, old).names, search.precision, strict=True))
    prior = build_prior(problem, model.network)
    precision = np.array([known.get(*pair) for pair in zip(prior.names, prior.start, strict=True)])
    first = SETTLING_ROUNDS
    return Search(model, weights, precision, first + rounds, first, max(search.damping, 1.0))


def least_variance(problem: Problem, model: Model) -> float:
    """The floor on the noise: rounding for least squares, more where JᵀJ must be factorised."""
    exact = problem.prior.flat and is_least_squares(model)
    return problem.target_variance * (1e-32 if exact else 1e-10)


def is_least_squares(model: Model) -> bool:
    return not model.network.hidden and model.noise == "gaussian"


def learns_noise(problem: Problem) -> bool:
    return not problem.classes and problem.noise.precision is None


def dense_covariance(curvature: Array, precision: Array) -> tuple[Dense, float]:
    """(curvature + diag(precision))⁻¹, and the jitter that it needed."""
    factor, jitter = cholesky(curvature + np.diag(precision))
    return Dense(invert_lower(factor)), jitter


def run(problem: Problem, search: Search) -> Iterator[Search]:
    """Yield the search after each round, until `round` reaches `rounds`."""
    prior = build_prior(problem, search.model.network)
    if search.round >= search.rounds:
        return
    if is_least_squares(search.model):
        yield _least_squares(problem, prior, search)
        return
    while search.round < search.rounds:
        # A trial step may overflow; it is then refused like any other that does not descend.
        with np.errstate(over="ignore", invalid="ignore"):
            search = _round(problem, prior, search)
        yield search


def _least_squares(problem: Problem, prior: WeightPrior, search: Search) -> Search:
    noise, precision = search.model.likelihood, search.precision
    assert isinstance(noise, Regression)
    triangle = least_squares.compress(search.model.network, problem.x, problem.y)
    beta, floor = noise.precision, least_variance(problem, search.model)
    fit = least_squares.solve(triangle, precision[prior.index], beta)
    for _ in range(300 if len(triangle) < 300 else 20):
        pulse()
        before = np.append(precision, beta)
        determined = prior.determined(precision, fit.covariance.diagonal())
        precision = prior.update(precision, fit.weights, determined)
        if learns_noise(problem):
            beta = evidence.noise_precision(
                problem.rows, determined.sum(), fit.residual_squares, floor
            )
        fit = least_squares.solve(triangle, precision[prior.index], beta)
        if np.allclose(np.append(precision, beta), before, rtol=1e-7, atol=0):
            break
    model = replace(search.model, likelihood=Regression(beta))
    return Search(model, fit.weights, precision, search.rounds, search.rounds)


def _round(problem: Problem, prior: WeightPrior, search: Search) -> Search:
    """Update the hyperparameters from the curvature here, then descend under them."""
    network, before = search.model.network, search
    energy, dense = search.energy(problem, prior), affords_dense(problem.rows, network)
    covariance: Covariance
    if dense:
        curvature = energy.gauss_newton(search.weights)
    else:
        covariance, _ = energy.unit_covariance(search.weights)

    settled = search.round >= (SETTLING_ROUNDS if network.hidden else 1)
    if settled and (prior.free.any() or learns_noise(problem)):
        if dense:
            covariance, _ = dense_covariance(curvature, energy.precision)
        search = _learn(problem, prior, search, covariance)
        energy = search.energy(problem, prior)

    here = descent.Descent(search.weights, search.damping, 0.0)
    last = search.round + 1 == search.rounds
    tolerance = 1e-3 if network.hidden and (prior.free.any() or learns_noise(problem)) else 1e-11
    if dense:
        curvature *= _noise_precision(search) / _noise_precision(before)
        steps = 30 if last and not network.hidden else STEPS_A_ROUND
        single = curvature.diagonal().max() < SINGLE_PRECISION_RANGE * (
            search.damping + np.median(energy.precision)
        )
        dtype = np.float32 if network.hidden and single else np.float64
        if not network.hidden and not last and prior.free.any():
            steps = 2
        here = descent.levenberg_marquardt(
            energy, here, curvature, steps=steps, tolerance=tolerance, dtype=dtype
        )
    else:
        here = descent.quasi_newton(energy, here, covariance, steps=4 * STEPS_A_ROUND)

    drift = np.abs(np.log(_hyperparameters(search, prior) / _hyperparameters(before, prior))).max()
    converged = (
        settled and drift < (0.01 if network.hidden else 1e-3) and here.gain < 10 * tolerance
    )
    following = search.round + 1
    if converged and not last:
        following = search.rounds - (not network.hidden)
    return replace(search, weights=here.weights, damping=here.damping, round=following)


def _noise_precision(search: Search) -> float:
    noise = search.model.likelihood
    return noise.precision if isinstance(noise, Regression) else 1.0


def _hyperparameters(search: Search, prior: WeightPrior) -> Array:
    return np.append(search.precision[prior.free], _noise_precision(search))


def _learn(problem: Problem, prior: WeightPrior, search: Search, covariance: Covariance) -> Search:
    model, noise = search.model, search.model.likelihood
    determined = prior.determined(search.precision, covariance.diagonal())
    learned = replace(search, precision=prior.update(search.precision, search.weights, determined))
    if not learns_noise(problem):
        return learned
    assert isinstance(noise, Regression)
    floor = least_variance(problem, model)
    fit = Gaussian(model, search.weights, None if noise.plain else covariance, search.precision)
    outputs, spread = fit.outputs(problem.x)
    if noise.plain:
        squares = float(np.square(problem.y - outputs[0]).sum())
        noise = Regression(evidence.noise_precision(problem.rows, determined.sum(), squares, floor))
        return replace(learned, model=replace(model, likelihood=noise))
    slack = noise.efficiency * spread[:, 0, 0]
    noise = evidence.update_noise(noise, outputs, slack, problem.y, floor)
    return replace(learned, model=replace(model, likelihood=noise), slack=slack)
