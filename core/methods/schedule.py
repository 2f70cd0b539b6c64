"""How long the samplers run when the request leaves it to them. Never by the clock."""

from typing import NamedTuple

import numpy as np

from core.families.network import Network
from core.problem import Problem

CHAINS = 4
# Nominal seconds for all of a network's chains, by the number of rows.
HMC_SECONDS = {10: 1.0, 100: 4.0, 300: 8.0, 1000: 14.0, 2000: 14.0, 10_000: 110.0, 40_000: 350.0}
# A network's chain makes paths of about so many steps, within these bounds on their number.
PATH_STEPS, PATHS = 250, (100, 1000)
DRAWS, LINEAR_DRAWS = 250, 1000
METROPOLIS_SHARE = 0.25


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


def gradient_seconds(rows: int, network: Network) -> float:
    """The nominal cost of one compiled gradient."""
    a_row = 0.05 * network.size + 0.25 * sum(network.hidden) + 1.0 * network.outputs
    return 1e-9 * ((rows + 32) * a_row * (1 if network.hidden else 2) + 3 * network.size + 200)


def schedule(problem: Problem, network: Network) -> Schedule:
    method = problem.method
    seconds = by_rows(HMC_SECONDS, problem.rows) / CHAINS
    plan = (_hmc if method.name == "hmc" else _metropolis)(problem, network, seconds)
    warmup = plan.warmup if method.warmup is None else method.warmup
    return plan._replace(chains=method.chains or CHAINS, warmup=warmup)


def _hmc(problem: Problem, network: Network, seconds: float) -> Schedule:
    """A chain travels as a path's length but only as the root of the number of paths, so a short
    budget goes to few long paths. With more time, α needs more paths to move."""
    method, gradients = problem.method, seconds / gradient_seconds(problem.rows, network)
    if network.hidden:
        paths = float(np.clip(gradients / PATH_STEPS, *PATHS))
        warmup, draws, limits = int(0.4 * paths), min(DRAWS, int(0.6 * paths)), (32, 512)
        thin = int(0.6 * paths / draws)
    else:
        warmup, draws, limits = 500, LINEAR_DRAWS, (16, 1024)
        thin = int(np.clip(gradients / (100 * draws), 1, 8))
    if method.draws or method.leapfrog_steps:
        draws, thin = method.draws or (DRAWS if network.hidden else LINEAR_DRAWS), 1
    steps = method.leapfrog_steps or int(np.clip(gradients / (warmup + draws * thin), *limits))
    return Schedule(CHAINS, warmup, draws, thin, steps)


def _metropolis(problem: Problem, network: Network, seconds: float) -> Schedule:
    """A random walk needs about 3W steps for each independent draw, even of a Gaussian."""
    draws = problem.method.draws or (DRAWS if network.hidden else LINEAR_DRAWS)
    step = 0.6 * gradient_seconds(problem.rows, network) + 1e-8 * network.size
    affordable = METROPOLIS_SHARE * seconds / step / (1.5 * draws)
    wanted = 1000 if network.hidden else max(10, 3 * network.size)
    thin = problem.method.thin or max(1, int(min(affordable, wanted)))
    return Schedule(CHAINS, max(1000, draws * thin // 2), draws, thin, 1)
