"""Hamiltonian Monte Carlo, compiled. Momenta live in the coordinates that the metric whitens."""

import math
from typing import Any

import numpy as np

from core.kernels.chain import draw_hyperparameters, keep, move, prior_cost, spread_precisions, tune
from core.kernels.network import Workspace, evaluate
from core.kernels.state import (
    DIVERGENCE,
    HMC_ACCEPTANCE,
    KRONECKER,
    KRONECKER_ACCEPTANCE,
    LARGEST_LOG_STEP,
    Chain,
    Kept,
    Rules,
)
from core.simd.compiler import inlined, inner, kernel, subroutine
from core.values import Array


@inlined
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@subroutine
def _rotate(values: Array, bases: Array, plan: Array, spare: Array) -> None:
    """Multiply each layer's matrix, in place, by the two square ones that `bases` holds for it."""
    at = 0
    for layer in range(len(plan)):
        fan_in, units, start = plan[layer, 0], plan[layer, 1], plan[layer, 2]
        matrix = values[start : start + fan_in * units].reshape(fan_in, units)
        half = spare[: fan_in * units].reshape(fan_in, units)
        middle = at + fan_in * fan_in
        np.dot(bases[at:middle].reshape(fan_in, fan_in), matrix, half)
        at = middle + units * units
        np.dot(half, bases[middle:at].reshape(units, units), matrix)


@inner
def _kick(momentum: Array, gradient: Array, step: float, scale: Array, root: Array) -> None:
    if len(root) == 0:
        for i in range(len(momentum)):
            momentum[i] -= step * scale[i] * gradient[i]
    for i in range(len(root)):
        total = 0.0
        for j in range(i + 1):
            total += root[i, j] * gradient[j]
        momentum[i] -= step * total


@inner
def _differentiate(
    space: Workspace, chain: Chain, each: Array, position: Array, gradient: Array
) -> float:
    """Write the energy's gradient; return the data's cost."""
    squares, rest = evaluate(space, position, chain.parameters, len(position) > 0)
    chain.status[0].evaluations += 1
    for i in range(len(position)):
        gradient[i] = space.gradient[i] + each[i] * position[i]
    return float(chain.parameters[0] * squares + rest)


@inlined
def _probing(rules: Rules, status: Any) -> bool:
    """Every other warm-up path goes on until it turns back, to measure how long that takes."""
    return bool(rules.tune_path and status.iteration < rules.warmup and status.iteration % 2 == 0)


@subroutine
def _begin(
    space: Workspace, rules: Rules, chain: Chain, each: Array, scale: Array, rng: Any
) -> None:
    """Draw the hyperparameters, a momentum, and the path's step size and length."""
    status, position = chain.status[0], chain.position
    path = chain.path
    trial, gradient, momentum, travelled = path[0], path[1], path[2], path[3]
    if rules.learned or rules.rate.any():
        squares, rest = evaluate(space, position, chain.parameters, len(each) < 0)
        draw_hyperparameters(space, rules, chain, squares, rest, rng)
        spread_precisions(rules, chain, each, scale)
    for i in range(len(position)):
        trial[i], momentum[i], travelled[i] = position[i], rng.standard_normal(), 0.0
    status.path_cost = _differentiate(space, chain, each, trial, gradient)
    if rules.metric == KRONECKER:
        _rotate(gradient, chain.bases[1], space.plan, np.empty(len(position)))
    status.path_energy = status.path_cost + prior_cost(each, trial) + 0.5 * _dot(momentum, momentum)
    # Jitter keeps a path from being periodic, and lets a short step through a stiff region.
    jitter = math.sqrt(1 - rng.random()) if rules.tune_step else 0.9 + 0.2 * rng.random()
    status.path_step = math.exp(status.log_step) * jitter
    status.path_left, status.path_taken = rules.leapfrog_steps, 0
    if rules.tune_path and not _probing(rules, status):
        # A Gaussian's path turns back at twice the time that gives an independent draw.
        wanted = (0.3 + 0.5 * rng.random()) * status.turn_time / status.path_step
        status.path_left = math.ceil(min(wanted, rules.leapfrog_steps))
    _kick(momentum, gradient, 0.5 * status.path_step, scale, chain.root)


@inner
def _adapt(rules: Rules, status: Any, acceptance: float, turned: bool, diverged: bool) -> None:
    """Tune during warm-up. A network wanders from where its Kronecker metric was frozen, so its
    step size goes on being tuned, by less and less (Roberts & Rosenthal 2007).
    """
    warming = status.iteration < rules.warmup
    if rules.tune_step and (warming or rules.metric == KRONECKER):
        target = KRONECKER_ACCEPTANCE if rules.metric == KRONECKER else HMC_ACCEPTANCE
        tune(status, acceptance, target, 1.5 * (status.iteration + 2) ** -0.55)
        status.log_step = min(status.log_step, LARGEST_LOG_STEP)
    if _probing(rules, status) and not diverged:
        time = status.path_taken * status.path_step * (1 if turned else 4)
        status.turn_time += (time - status.turn_time) * max(0.05, 1 / (status.iteration + 1))


@kernel
def run(
    space: Workspace, rules: Rules, chain: Chain, kept: Kept, rng: Any, stop: int, budget: int
) -> int:
    """Go on until iteration `stop`, or for `budget` leapfrog steps; return how many were kept."""
    status, position, size = chain.status[0], chain.position, len(chain.position)
    path = chain.path
    trial, gradient, momentum, travelled = path[0], path[1], path[2], path[3]
    each, scale, shift, spare = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    rotated = rules.metric == KRONECKER
    spread_precisions(rules, chain, each, scale)
    count = 0
    for _ in range(budget):
        if status.iteration >= stop:
            break
        if status.path_left == 0:
            _begin(space, rules, chain, each, scale, rng)
        warming, step = status.iteration < rules.warmup, status.path_step
        if rotated:
            for i in range(size):
                shift[i] = step * scale[i] * momentum[i]
            _rotate(shift, chain.bases[0], space.plan, spare)
            for i in range(size):
                trial[i] += shift[i]
        else:
            move(trial, momentum, step, scale, chain.root)
        cost = _differentiate(space, chain, each, trial, gradient)
        if rotated:
            _rotate(gradient, chain.bases[1], space.plan, spare)
        status.path_left -= 1
        status.path_taken += 1
        turned = False
        if _probing(rules, status):
            for i in range(size):
                travelled[i] += momentum[i]
            turned = _dot(travelled, momentum) < 0
        if status.path_left and not turned and cost < status.path_cost + 100 * DIVERGENCE:
            _kick(momentum, gradient, step, scale, chain.root)
            continue

        _kick(momentum, gradient, 0.5 * step, scale, chain.root)
        error = cost + prior_cost(each, trial) + 0.5 * _dot(momentum, momentum) - status.path_energy
        diverged = not error < DIVERGENCE or (status.path_left > 0 and not turned)
        acceptance = 0.0 if diverged else math.exp(min(-error, 0.0))
        # A path turns where the energy is highest. Moving there would drive a learned β down.
        accepted = rng.random() < acceptance and not turned
        if accepted:
            status.path_cost = cost
            for i in range(size):
                position[i] = trial[i]
        _adapt(rules, status, acceptance, turned, diverged)
        if not warming:
            status.accepted += accepted
            status.divergences += diverged
        status.path_left = 0
        count = keep(space, rules, chain, status.path_cost, kept, count)
    return count
