"""What the compiled samplers share: a chain's state, its metric, and draws of α, β and ν."""

import math
from typing import Any, NamedTuple

import numpy as np

from core.kernels.compiler import inlined, inner, subroutine
from core.kernels.network import Workspace, evaluate
from core.likelihoods import DOF_GRID
from core.values import Array

SPHERICAL, DIAGONAL, DENSE, KRONECKER = range(4)
NOISE_SHAPE = 0.05

# A chain's scalars. `dof_place` indexes DOF_GRID, or is -1 for Gaussian noise. From `path_left` on
# they describe the Hamiltonian path under way, so that a chain can pause in the middle of one.
STATUS = np.dtype(
    [
        ("iteration", "i8"),
        ("evaluations", "i8"),
        ("divergences", "i8"),
        ("dof_place", "i8"),
        ("noise_precision", "f8"),
        ("log_step", "f8"),
        ("accepted", "f8"),
        ("turn_time", "f8"),
        ("path_left", "i8"),
        ("path_taken", "i8"),
        ("path_step", "f8"),
        ("path_energy", "f8"),
        ("path_cost", "f8"),
    ]
)


class Chain(NamedTuple):
    """All that changes as a chain runs. `status` is one STATUS record, `precision` one α a group.

    A diagonal metric's mass is α + β·`curvature`. A dense one's covariance is rootᵀ·root.
    A Kronecker one's mass is `curvature`, in coordinates that `bases[0]` rotates into weights;
    `bases[1]` is its transpose.
    `path` has the trial position, its gradient, the momentum, and the momenta's running sum.
    """

    status: Array
    position: Array
    precision: Array
    curvature: Array
    root: Array
    bases: Array
    path: Array


class Rules(NamedTuple):
    """All that stays fixed. `group` is that of each weight.

    A `noise_rate` of 0 holds β, and a group's `rate` of 0 its α.
    """

    group: Array
    rate: Array
    noise_rate: float
    metric: int
    warmup: int
    thin: int
    tune_step: bool
    tune_path: bool
    leapfrog_steps: int


class Kept(NamedTuple):
    """Room for the draws of one call. `figures` has the log-likelihood, β and ν of each."""

    positions: Array
    precisions: Array
    figures: Array


@inlined
def heaviness(place: int) -> float:
    return 0.0 if place < 0 else float(1 / DOF_GRID[place])


@inner
def log_normaliser(space: Workspace, precision: float, place: int) -> float:
    """What `evaluate` leaves out of the log-likelihood."""
    if space.classes:
        return 0.0
    constant = -0.5 * math.log(2 * math.pi)
    if place >= 0:
        dof = DOF_GRID[place]
        constant = math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2) - 0.5 * math.log(dof * math.pi)
    return space.rows * (constant + 0.5 * math.log(precision))


@inner
def spread_precisions(rules: Rules, chain: Chain, each: Array, scale: Array) -> None:
    """Write each weight's α, and its step under any but a dense metric."""
    beta = chain.status[0].noise_precision
    for i in range(len(each)):
        each[i] = chain.precision[rules.group[i]]
        mass = each[i] + beta * chain.curvature[i] if rules.metric == DIAGONAL else 1.0
        scale[i] = 1 / math.sqrt(chain.curvature[i] if rules.metric == KRONECKER else mass)


@inlined
def prior_cost(each: Array, position: Array) -> float:
    cost = 0.0
    for i in range(len(each)):
        cost += each[i] * position[i] * position[i]
    return 0.5 * cost


@inner
def move(position: Array, white: Array, step: float, scale: Array, root: Array) -> None:
    """Add `step` times a whitened vector to the position."""
    if len(root) == 0:
        for i in range(len(position)):
            position[i] += step * scale[i] * white[i]
    for i in range(len(root)):
        length = step * white[i]
        for j in range(i + 1):
            position[j] += length * root[i, j]


@inlined
def tune(status: Any, acceptance: float, target: float, gain: float) -> None:
    """A Robbins-Monro step of the log step size, towards the target acceptance rate."""
    status.log_step = min(max(status.log_step + gain * (acceptance - target), -40.0), 20.0)


@inner
def keep(space: Workspace, rules: Rules, chain: Chain, cost: float, kept: Kept, count: int) -> int:
    """End an iteration, keeping the position if it is due; return how many are now kept."""
    status = chain.status[0]
    status.iteration += 1
    if status.iteration <= rules.warmup or (status.iteration - rules.warmup) % rules.thin:
        return count
    for i in range(len(chain.position)):
        kept.positions[count, i] = chain.position[i]
    for g in range(len(chain.precision)):
        kept.precisions[count, g] = chain.precision[g]
    beta, place = status.noise_precision, status.dof_place
    kept.figures[count, 0] = log_normaliser(space, beta, place) - cost
    kept.figures[count, 1] = beta
    kept.figures[count, 2] = math.inf if place < 0 else DOF_GRID[place]
    return count + 1


@subroutine
def draw_hyperparameters(
    space: Workspace, rules: Rules, chain: Chain, squares: float, rest: float, rng: Any
) -> float:
    """Draw each free α, β and ν given the weights (Neal 1996). Return the cost's new `rest`.

    α and a plain Gaussian β are conjugate. Other noise takes Metropolis steps on ln β and ν.
    """
    status, groups = chain.status[0], len(rules.rate)
    if status.iteration < rules.warmup // 20:
        return rest
    shapes, rates = np.full(groups, 0.5), rules.rate.copy()
    for i in range(len(chain.position)):
        shapes[rules.group[i]] += 0.5
        rates[rules.group[i]] += 0.5 * chain.position[i] ** 2
    for g in range(groups):
        if rules.rate[g]:
            chain.precision[g] = rng.standard_gamma(shapes[g]) / rates[g]
    if not rules.noise_rate:
        return rest
    if status.dof_place < 0 and not space.floor:
        shape = NOISE_SHAPE + 0.5 * space.rows
        status.noise_precision = rng.standard_gamma(shape) / (rules.noise_rate + squares)
        return rest
    for jumps in (0, 1):
        old, place = status.noise_precision, status.dof_place
        new_place = place + jumps * (1 if rng.random() < 0.5 else -1)
        if jumps and (place < 0 or not 0 <= new_place < len(DOF_GRID)):
            continue
        # Heavier tails go with a narrower core: ln β rises by about 1.6 for each 1 in 1/ν.
        shift = 1.6 * (heaviness(new_place) - heaviness(place))
        shift += (4 - 3 * jumps) * rng.standard_normal() / math.sqrt(space.rows + 1)
        new = old * math.exp(shift)
        _, trial = evaluate(space, chain.position, new, heaviness(new_place), jumps < 0)
        gain = log_normaliser(space, new, new_place) - log_normaliser(space, old, place)
        gain += rest - trial + NOISE_SHAPE * shift - rules.noise_rate * (new - old)
        if -rng.standard_exponential() < gain:
            status.noise_precision, status.dof_place, rest = new, new_place, trial
    return rest
