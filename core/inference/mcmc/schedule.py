"""How long the samplers run when the request leaves it to them. Never by the clock."""

import math
from typing import NamedTuple

import numpy as np

from core.model import Model
from core.problem import Problem

CHAINS = 4
# Nominal seconds for all of a network's chains, by the number of rows.
HMC_SECONDS = {10: 1.0, 100: 4.0, 300: 8.0, 1000: 14.0, 2000: 14.0, 10_000: 110.0, 40_000: 350.0}
# A network's chain makes paths of about so many steps, within these bounds on their number.
PATH_STEPS, PATHS = 250, (100, 1000)
DRAWS, IDENTIFIED_DRAWS = 250, 1000
METROPOLIS_SHARE, QUICK_SHARE = 0.25, 0.2


class Schedule(NamedTuple):
    """`leapfrog_steps` is the most that a self-tuning path takes; 1 for Metropolis."""

    chains: int
    warmup: int
    draws: int
    thin: int
    leapfrog_steps: int

    @property
    def iterations(self) -> int:
        return self.warmup + self.draws * self.thin


def by_rows(table: dict[int, float], rows: int) -> float:
    """Interpolate a table on logarithmic axes."""
    logs = np.interp(np.log(max(rows, 1)), np.log(list(table)), np.log(list(table.values())))
    return float(np.exp(logs))


def gradient_seconds(rows: int, model: Model) -> float:
    """The nominal cost of one gradient. NumPy's has a large fixed part."""
    function = model.function
    a_row = 0.05 * function.row_weights + 0.25 * function.hidden_units + 1.0 * function.outputs
    double = 2 if function.dtype is np.float64 else 1
    seconds = 1e-9 * ((rows + 32) * a_row * double + 3 * function.size + 200)
    return seconds if model.compiled else 5e-5 + 10 * seconds


def schedule(problem: Problem, model: Model) -> Schedule:
    method = problem.method
    seconds = by_rows(HMC_SECONDS, problem.rows) / CHAINS * (QUICK_SHARE if problem.quick else 1)
    plan = (_hmc if method.name == "hmc" else _metropolis)(problem, model, seconds)
    warmup = plan.warmup if method.warmup is None else method.warmup
    warmup, draws = (math.ceil(method.length * count) for count in (warmup, plan.draws))
    return plan._replace(chains=method.chains or CHAINS, warmup=warmup, draws=draws)


def _hmc(problem: Problem, model: Model, seconds: float) -> Schedule:
    """Distance grows linearly with path length but as √(number of paths), so a short budget goes
    to few long paths. With more time, α needs more paths to move."""
    method, gradients = problem.method, seconds / gradient_seconds(problem.rows, model)
    if not (identified := model.function.identified):
        paths = float(np.clip(gradients / PATH_STEPS, *PATHS))
        warmup, draws, limits = int(0.4 * paths), min(DRAWS, int(0.6 * paths)), (32, 512)
        thin = int(0.6 * paths / draws)
    else:
        warmup, draws, limits = 500, IDENTIFIED_DRAWS, (16, 1024)
        thin = int(np.clip(gradients / (100 * draws), 1, 8))
    if method.draws or method.leapfrog_steps:
        draws, thin = method.draws or (IDENTIFIED_DRAWS if identified else DRAWS), 1
    steps = method.leapfrog_steps or int(np.clip(gradients / (warmup + draws * thin), *limits))
    return Schedule(CHAINS, warmup, draws, thin, steps)


def _metropolis(problem: Problem, model: Model, seconds: float) -> Schedule:
    """A random walk needs about 3W steps for each independent draw, even of a Gaussian."""
    function = model.function
    draws = problem.method.draws or (IDENTIFIED_DRAWS if function.identified else DRAWS)
    step = 0.6 * gradient_seconds(problem.rows, model) + 1e-8 * function.size
    affordable = METROPOLIS_SHARE * seconds / step / (1.5 * draws)
    wanted = max(10, 3 * function.size) if function.identified else 1000
    thin = problem.method.thin or max(1, int(min(affordable, wanted)))
    return Schedule(CHAINS, max(1000, draws * thin // 2), draws, thin, 1)
