"""How much work a search may do, in nominal seconds."""

from core.inference.laplace.restarts import Restart
from core.inference.mcmc.schedule import CHAINS, by_rows
from core.model import Model
from core.problem import Problem

# For all restarts, by the number of rows.
SECONDS = {20: 0.1, 50: 0.5, 100: 1.2, 300: 2.3, 2000: 3.0, 7000: 30.0, 12_000: 30.0, 40_000: 120.0}
RESTARTS = 4


def seconds(problem: Problem) -> float:
    """Wide tables get the time of a longer one, since even their smallest network costs more."""
    return by_rows(SECONDS, int(problem.rows * max(1, min(problem.x.shape[1] / 12, 4))))


def wanted_restarts(problem: Problem, restart: Restart) -> int:
    """How many restarts of one model the method uses."""
    if Model.build(problem, restart.family).function.linear or not problem.rows:
        return 1
    if problem.method.name in ("metropolis", "hmc"):
        return problem.method.chains or CHAINS
    affordable = int(2 * by_rows(SECONDS, max(problem.rows, 2000)) / restart.seconds(problem))
    return problem.method.restarts or min(max(affordable, 1), RESTARTS)
