"""Under `auto`, HMC samples a wider network than the Laplace fits chose.

A mode overfits when it has too many weights, but an average over the posterior does not.
"""

import math
from dataclasses import replace

import numpy as np

from core.methods.schedule import by_rows
from core.methods.search import Search
from core.priors import build_prior
from core.problem import Problem

WEIGHTS_A_ROW = 0.65
# Past these widths a gradient costs more than the extra units bring, by the number of rows.
WIDEST = {1000: 20.0, 10_000: 32.0, 40_000: 40.0}


def sampled_hidden(problem: Problem, mode: Search) -> tuple[int, ...]:
    network = mode.model.network
    if problem.family.kind != "auto" or problem.method.name != "hmc" or len(network.hidden) != 2:
        return network.hidden
    # The width u that gives so many weights: u² + u·others.
    others = len(network.terms) + network.outputs + 2
    width = (math.sqrt(others**2 + 4 * WEIGHTS_A_ROW * problem.rows) - others) / 2
    width = min(width, by_rows(WIDEST, problem.rows))
    # The kernels take units four at a time.
    return (max(4 * round(width / 4 - 0.1), *network.hidden),) * 2


def widen(
    problem: Problem, mode: Search, hidden: tuple[int, ...], rng: np.random.Generator
) -> Search:
    """The same function in a wider network. New units start from the prior and feed no old."""
    old = mode.model.network
    if hidden == old.hidden:
        return mode
    network = replace(old, hidden=hidden)
    prior = build_prior(problem, network)
    weights = rng.standard_normal(network.size) / np.sqrt(mode.precision[prior.index])
    for target, source in zip(network.layers(weights), old.layers(mode.weights), strict=True):
        fan_in, units = source.shape
        target[:, :units] = 0
        target[:fan_in, :units] = source
    return replace(mode, model=replace(mode.model, network=network), weights=weights)
