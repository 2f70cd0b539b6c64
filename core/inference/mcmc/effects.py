"""Markov steps for the spread between groups, under the prior of `core.functions.group_spread`.

The correlations among a level's effects stay as the search left them.
"""

from typing import cast

import numpy as np

from core.functions.group_spread import WIDEST
from core.functions.grouped import Grouped
from core.kernels.state import Chain
from core.model import Model
from core.problem import Problem
from core.values import Array


def draw_spread(problem: Problem, model: Model, chain: Chain, rng: np.random.Generator) -> None:
    """Draw each α given its effects; then scale one term's effects and their spread together.

    The first step is slow where each level says little and the second where it says much, so they
    take turns (Yu & Meng 2011).
    """
    function, widest = cast(Grouped, model.function), WIDEST * problem.target_variance
    floors, seen = np.array(function.floors), function.seen
    precision, own = chain.precision[-len(floors) :], function.own(chain.position)
    count = max(int(seen.sum()), 1) * function.means

    def cost(weights: Array) -> float:
        outputs = function.values(weights, problem.x)
        return float(model.likelihood.cost(outputs, problem.observed).sum())

    drawn = rng.gamma(count / 2, 2 / (floors + np.square(own[seen]).sum(axis=(0, 2))))
    gain = (1 / precision - 1 / drawn) / (2 * widest)
    precision[:] = np.where(-rng.standard_exponential(len(gain)) < gain, drawn, precision)

    term, trial = rng.integers(len(floors)), chain.position.copy()
    factor = np.exp(2 * rng.standard_normal() / np.sqrt(count))
    function.own(trial)[:, term] *= factor
    old, new = precision[term], precision[term] / factor**2
    gain = floors[term] * (old - new) / 2 + (1 / old - 1 / new) / (2 * widest)
    if -rng.standard_exponential() < gain + cost(chain.position) - cost(trial):
        chain.position[:], precision[term] = trial, new
    own[~seen] = rng.standard_normal(own[~seen].shape) / np.sqrt(precision)[:, None]
