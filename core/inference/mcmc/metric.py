"""The metric of a chain: the shape that the Gauss-Newton curvature gives its steps."""

import numpy as np

from core.inference.energy import Energy
from core.inference.mcmc.schedule import Schedule
from core.kernels.state import DENSE, DIAGONAL, KRONECKER, SPHERICAL, Chain
from core.linalg.covariance import Dense
from core.model import Model
from core.problem import Problem
from core.values import Array

# A metric that only the NumPy sampler has, for effects by group. The chain's `curvature` is the
# arrow over β, flattened, and is factorised anew whenever α and β move.
ARROW = KRONECKER + 1
DENSE_WEIGHTS = 512
# A named network smaller than this mixes well enough under a diagonal metric.
KRONECKER_WEIGHTS = 128
KRONECKER_WIDTH = 512
WARMUP_UPDATES = 12
# A Kronecker metric fits only near where it was made, so it follows the chain more closely.
KRONECKER_UPDATES = 30
# A unit that is unused now may not stay so: each gets this share of its neighbours' curvature.
DIAGONAL_POOLING, KRONECKER_POOLING = 0.3, 0.05


def kind(problem: Problem, model: Model) -> int:
    """A network's posterior curves too much for one dense metric to fit a long path."""
    method, function = problem.method, model.function
    if method.proposal == "spherical":
        return SPHERICAL
    if function.effects and (method.name == "metropolis" or function.identified or function.linear):
        return ARROW if function.shared.size <= DENSE_WEIGHTS else DIAGONAL
    if method.name == "metropolis" or function.identified:
        return DENSE if function.size <= DENSE_WEIGHTS else DIAGONAL
    # A rotation costs as much as a gradient over about this many rows.
    width = max(map(sum, function.shapes))
    affordable = model.compiled and width <= min(KRONECKER_WIDTH, problem.rows / 2)
    large = function.size >= KRONECKER_WEIGHTS or problem.family.kind == "auto"
    return KRONECKER if large and affordable and method.step_size is None else DIAGONAL


def next_update(metric: int, plan: Schedule, done: int) -> int:
    """The iteration after `done` at which the metric is fitted again, or the chain ends.

    It is frozen for the last quarter of warm-up and after: a metric that followed the chain would
    bias it.
    """
    count = KRONECKER_UPDATES if metric == KRONECKER else WARMUP_UPDATES
    updates = [3 * plan.warmup * k // (4 * count) for k in range(count + 1)]
    return min(update for update in [*updates, plan.iterations] if update > done)


def refit(problem: Problem, model: Model, index: Array, chain: Chain) -> Chain:
    """The chain under the metric of the place where it now is."""
    metric = kind(problem, model)
    if metric == SPHERICAL:
        return chain
    energy = Energy(
        model.with_parameters(chain.parameters), problem.x, problem.observed, chain.precision[index]
    )
    if metric == DENSE:
        covariance, _ = Dense.inverting(energy.gauss_newton(chain.position), energy.precision)
        return chain._replace(root=np.ascontiguousarray(covariance.root))
    if metric == ARROW:
        return chain._replace(curvature=energy.arrow(chain.position).flat() / chain.parameters[0])
    if metric == KRONECKER:
        return _kronecker(energy, chain)
    curvature = energy.gauss_newton_diagonal(chain.position) / chain.parameters[0]
    _pool(model, curvature, DIAGONAL_POOLING)
    if chain.curvature.any():
        curvature = (curvature + chain.curvature) / 2
    return chain._replace(curvature=curvature)


def _pool(model: Model, curvature: Array, share: float) -> None:
    for layer in model.function.shared.layers(curvature)[:-1]:
        layer += share * layer.mean(axis=1, keepdims=True)


def _kronecker(energy: Energy, chain: Chain) -> Chain:
    """Turn each layer to the eigenvectors of its inputs and of its units' errors, and take the
    curvature along them (George et al. 2018). Inputs are first scaled by their prior."""
    network, bases = energy.model.function, []
    priors = network.layers(energy.precision)
    for prior, (inputs, errors) in zip(priors, energy.layer_moments(chain.position), strict=True):
        sd = prior[:, :1] ** -0.5
        left = sd * np.linalg.eigh(sd * inputs * sd.T)[1]
        # The outputs are not turned, since each has a prior of its own.
        bases.append(
            (left, np.eye(len(errors)) if prior is priors[-1] else np.linalg.eigh(errors)[1])
        )
    mass = energy.gauss_newton_diagonal(chain.position, bases)
    _pool(energy.model, mass, KRONECKER_POOLING)
    for layer, prior, (left, right) in zip(network.layers(mass), priors, bases, strict=True):
        layer += left.T**2 @ prior @ right**2
    there = [part.ravel() for left, right in bases for part in (left, right.T)]
    back = [part.ravel() for left, right in bases for part in (left.T, right)]
    return chain._replace(curvature=mass, bases=np.array([np.hstack(there), np.hstack(back)]))
