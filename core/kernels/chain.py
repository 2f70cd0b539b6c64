"""What the compiled samplers share: the metric, tuning, and draws of the hyperparameters."""

import math
from typing import Any

import numpy as np

from core.kernels.network import Workspace, evaluate
from core.kernels.state import DIAGONAL, KRONECKER, Chain, Kept, Rules
from core.likelihoods import numbers, ordinal
from core.likelihoods.likelihood import INTERVALS, ORDINAL
from core.simd.compiler import inlined, inner, subroutine
from core.values import Array

_log_normaliser, _draw_noise = numbers.compiled_draw(evaluate)
_draw_cuts = ordinal.compiled_draw(evaluate)


@inner
def spread_precisions(rules: Rules, chain: Chain, each: Array, scale: Array) -> None:
    """Write each weight's α, and its step under any but a dense metric."""
    beta = chain.parameters[0]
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
    for p in range(len(chain.parameters)):
        kept.parameters[count, p] = chain.parameters[p]
    normaliser = _log_normaliser(space, chain.parameters) if space.likelihood <= INTERVALS else 0.0
    kept.log_likelihoods[count] = normaliser - cost
    return count + 1


@subroutine
def draw_hyperparameters(
    space: Workspace, rules: Rules, chain: Chain, squares: float, rest: float, rng: Any
) -> float:
    """Draw α and the likelihood's parameters given the weights (Neal 1996); return the new
    `rest`."""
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
    if rules.learned and space.likelihood == ORDINAL:
        return float(_draw_cuts(space, chain.position, chain.parameters, rest, rng))
    if rules.learned:
        return float(_draw_noise(space, chain.position, chain.parameters, squares, rest, rng))
    return rest
