"""How much work a search may do, in nominal seconds."""

from core.auto.constants import RESTARTS, SECONDS
from core.inference.laplace.restarts import Restart
from core.inference.mcmc.schedule import CHAINS, by_rows
from core.model import Model
from core.problem import Problem


def seconds(problem: Problem) -> float:
    """Wide tables get the time of a longer one, since even their smallest network costs more."""
    return by_rows(SECONDS, int(problem.rows * max(1, min(problem.x.shape[1] / 12, 4))))


def wanted_restarts(problem: Problem, restart: Restart) -> int:
    """How many restarts of one model the method uses."""
    function = Model.build(problem, restart.family).function
    if function.linear or function.searches or not problem.rows:
        return 1
    if problem.method.name in ("metropolis", "hmc"):
        return problem.method.chains or CHAINS
    if problem.quick:
        return problem.method.restarts or 1
    affordable = int(2 * by_rows(SECONDS, max(problem.rows, 2000)) / restart.seconds(problem))
    return problem.method.restarts or min(max(affordable, 1), RESTARTS)
