"""Random-walk Metropolis, compiled."""

import math
from typing import Any

import numpy as np

from core.kernels.chain import draw_hyperparameters, keep, move, prior_cost, spread_precisions, tune
from core.kernels.network import Workspace, evaluate
from core.kernels.state import (
    METROPOLIS_ACCEPTANCE,
    STEPS_BETWEEN_HYPERPARAMETERS,
    Chain,
    Kept,
    Rules,
)
from core.simd.compiler import kernel


@kernel
def run(
    space: Workspace, rules: Rules, chain: Chain, kept: Kept, rng: Any, stop: int, budget: int
) -> int:
    """Step until iteration `stop`, or `budget` times; return how many draws were kept."""
    status, position, size = chain.status[0], chain.position, len(chain.position)
    each, scale, white, trial = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    learning = rules.learned or rules.rate.any()
    never = size < 0  # not a literal, which would compile the network a second time
    squares, rest = evaluate(space, position, chain.parameters, never)
    spread_precisions(rules, chain, each, scale)
    count = 0
    for _ in range(min(budget, stop - status.iteration)):
        if learning and status.iteration % STEPS_BETWEEN_HYPERPARAMETERS == 0:
            rest = draw_hyperparameters(space, rules, chain, squares, rest, rng)
            spread_precisions(rules, chain, each, scale)
        for i in range(size):
            white[i], trial[i] = rng.standard_normal(), position[i]
        move(trial, white, math.exp(status.log_step), scale, chain.root)
        beta = chain.parameters[0]
        new_squares, new_rest = evaluate(space, trial, chain.parameters, never)
        status.evaluations += 1
        gain = beta * (squares - new_squares) + (rest - new_rest)
        gain += prior_cost(each, position) - prior_cost(each, trial)
        # NaN compares false, so an undefined energy is rejected.
        accepted = -rng.standard_exponential() < gain
        if accepted:
            squares, rest = new_squares, new_rest
            for i in range(size):
                position[i] = trial[i]
        if status.iteration >= rules.warmup:
            status.accepted += accepted
        elif rules.tune_step:
            tune(status, 1.0 * accepted, METROPOLIS_ACCEPTANCE, 2 * (status.iteration + 10) ** -0.6)
        count = keep(space, rules, chain, beta * squares + rest, kept, count)
    return count
