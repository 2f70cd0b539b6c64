"""How long the samplers run when the request leaves it to them. Never by the clock."""

import os
from typing import NamedTuple

import numpy as np

from core.families.network import Network
from core.problem import Problem

CHAINS = 4
# Nominal seconds for all of a network's chains, by the number of rows.
HMC_SECONDS = {10: 1.0, 100: 4.0, 300: 8.0, 1000: 14.0, 2000: 14.0, 10_000: 110.0, 40_000: 350.0}
LEAST_PATHS = 100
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
    seconds = by_rows(HMC_SECONDS, problem.rows) * float(os.environ.get("TS", 1))
    gradients = seconds / CHAINS / gradient_seconds(problem.rows, network)
    draws = method.draws or (250 if network.hidden else 1000)
    if method.name == "hmc":
        warmup, thin, steps = 500, 1, int(np.clip(gradients / (500 + draws), 16, 1024))
        if network.hidden:
            # A chain travels as the path's length but only as the root of the number of paths, so
            # a short budget goes to few long paths. With more time, α needs more paths to move.
            paths = max(gradients / float(os.environ.get("PL", 250)), LEAST_PATHS)
            if method.draws is None and method.leapfrog_steps is None:
                draws, thin = min(draws, int(0.6 * paths)), max(1, int(0.6 * paths / draws))
            warmup = int(np.clip(0.4 * paths, LEAST_PATHS / 2, 1000))
            steps = int(np.clip(gradients / (warmup + draws * thin), 32, 512))
        steps = method.leapfrog_steps or steps
    else:
        # A random walk needs about 3W steps for each independent draw, even of a Gaussian.
        step = 0.6 * gradient_seconds(problem.rows, network) + 1e-8 * network.size
        affordable = METROPOLIS_SHARE * seconds / CHAINS / step / (1.5 * draws)
        wanted = 1000 if network.hidden else max(10, 3 * network.size)
        thin = method.thin or max(1, int(min(affordable, wanted)))
        warmup, steps = max(1000, draws * thin // 2), 1
    warmup = warmup if method.warmup is None else method.warmup
    return Schedule(method.chains or CHAINS, warmup, draws, thin, steps)
