"""`hmc` and `metropolis` for a curve. Each chain is a population that is warmed up on its own.

Between draws a walker makes sweeps of a random-walk step and some jumps, and under `hmc` a
Hamiltonian path. All are fixed after warm-up. A chain lists its draws walker after walker, so that
one which is stuck shows in the effective sample size.
"""

import json
import math
from collections.abc import Iterator, Sequence

import numpy as np

from core.functions import Curve
from core.inference.curves import population
from core.inference.curves.charts import Straightened
from core.inference.curves.density import Density
from core.inference.curves.population import JUMPS, WALKERS, Population
from core.inference.curves.proposal import Proposal
from core.inference.mcmc.method import convergence, unmixed
from core.inference.mcmc.sampling import CHAIN_STREAM
from core.inference.mcmc.schedule import CHAINS
from core.inference.results import Fitted, Selection, of_points
from core.model import Model
from core.problem import Problem
from core.stages import Step
from core.validation.verdict import Diagnostics
from core.values import Arrays, nested, under

KIND, PHASE, SEARCH_SHARE = "walkers", "sampling", 0.15
# Past this many weights a mixture proposes too few good jumps to earn its cost.
MOST_WEIGHTS = 24
# Rounds of warm-up, and how many of a request's `warmup` steps count as one.
ROUNDS, STEPS_A_ROUND = 4, 125
# A walker makes about this many jumps between draws, within these bounds on its sweeps.
MOVES, SWEEPS = 1.3, (1, 12)
# Draws of each chain. More make an interval's ends more exact, and predictions slower.
DRAWS = 2000
# Jumps do the travelling, so paths are short. Longer ones cost more than they add.
LEAPFROG_STEPS, PATH_ACCEPTANCE, TUNING_PATHS = 4, 0.85, 3


def suits(problem: Problem) -> bool:
    """A step size, a path length or a spherical proposal asks for the textbook chain."""
    method = problem.method
    textbook = method.step_size or method.leapfrog_steps or method.proposal == "spherical"
    if textbook or problem.data.groups or problem.likelihood == "ordinal":
        return False
    return Model.build(problem).function.size <= MOST_WEIGHTS


def needs_modes(problem: Problem) -> bool:
    return True


def _rounds(problem: Problem) -> int:
    warmup = problem.method.warmup
    return ROUNDS if warmup is None else -(-warmup // STEPS_A_ROUND)


def _draws(problem: Problem) -> int:
    return problem.method.draws or DRAWS


def point_seconds(problem: Problem, model: Model) -> float:
    function = model.function
    assert isinstance(function, Curve)
    return 1e-6 + 1e-9 * problem.rows * function.equation.formula.cost


def size(problem: Problem, model: Model) -> tuple[float, float]:
    chains, draws = problem.method.chains or CHAINS, _draws(problem)
    points = 6 * WALKERS * (10 + _rounds(problem)) + draws * (4 * (problem.method.thin or 2) + 20)
    return chains * draws * model.function.size, chains * points * point_seconds(problem, model)


def units(problem: Problem, selection: Selection | None) -> list[Arrays]:
    assert selection
    search = selection.leaders[0].search
    shared = {"kind": np.array(KIND), "model": search.model.pack(), "mode": search.weights}
    return [shared | {"chain": np.array(k)} for k in range(problem.method.chains or CHAINS)]


def _warmed_up(problem: Problem, density: Density, state: Arrays) -> Arrays:
    """`plan` is the sweeps a draw and the step of a path. `counts` is the draws that each walker
    has made, the moves that were accepted as a share of the walkers, and the divergences."""
    rng = problem.generator(CHAIN_STREAM, int(state["chain"]))
    walkers = population.begin(density, state["mode"], rng)
    rate, step = walkers.settle(_rounds(problem), rng), 0.5
    metric = walkers.metric(rng) if problem.method.name == "hmc" else np.zeros(0)
    for _ in range(TUNING_PATHS if len(metric) else 0):
        accepted = walkers.path(step * metric, LEAPFROG_STEPS, rng)[0].mean()
        step *= math.exp(min(3 * (accepted - PATH_ACCEPTANCE), 0.3))
    sweeps = problem.method.thin or np.clip(math.ceil(MOVES / max(JUMPS * rate, 1e-9)), *SWEEPS)
    own = {"plan": np.array([sweeps, step]), "counts": np.zeros(3), "metric": metric}
    return state | own | _saved(walkers, rng) | nested("proposal", walkers.proposal.to_arrays())


def _saved(walkers: Population, rng: np.random.Generator) -> Arrays:
    return {
        "free": walkers.free.copy(),
        "log_posterior": walkers.log_posterior.copy(),
        "rng": np.array(json.dumps(rng.bit_generator.state)),
    }


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    density = Density.of(problem, Model.unpack(state["model"]))
    if "plan" not in state:
        state = _warmed_up(problem, density, state)
        yield Step(state, 0.5, {})
    proposal, rng = Proposal(**under("proposal", state)), np.random.default_rng()
    rng.bit_generator.state = json.loads(state["rng"].item())
    chart = Straightened.of(density, state["mode"])
    walkers = Population(chart, proposal, state["free"].copy(), state["log_posterior"].copy())
    (sweeps, step), each = state["plan"], -(-_draws(problem) // WALKERS)
    while state["counts"][0] < each:
        rates = [walkers.sweep(rng)[1] for _ in range(int(sweeps))]
        counts = np.array([1, np.mean(rates), 0])
        if problem.method.name == "hmc":
            moved, diverged = walkers.path(step * state["metric"], LEAPFROG_STEPS, rng)
            counts[1:] = moved.mean(), diverged.sum()
        state = state | _saved(walkers, rng) | {"counts": state["counts"] + counts}
        yield Step(state, (1 + state["counts"][0] / each) / 2, {"kept": walkers.points[None]})


def finish(problem: Problem, selection: Selection | None, results: Sequence[Arrays]) -> Fitted:
    assert selection
    density, hmc = (
        Density.of(problem, Model.unpack(results[0]["model"])),
        problem.method.name == "hmc",
    )
    size, draws = results[0]["free"].shape[1], _draws(problem)
    kept = np.array([r["kept"].swapaxes(0, 1).reshape(-1, size)[:draws] for r in results])
    points = density.member(kept, density(kept.reshape(-1, size)).reshape(kept.shape[:2]))
    r_hats, sizes = convergence(points.positions.transpose(2, 0, 1))
    made, accepted, divergences = np.sum([result["counts"] for result in results], axis=0)
    measured = Diagnostics(
        acceptance_rate=float(accepted / made),
        r_hat=float(r_hats.max()) if len(r_hats) else None,
        ess=float(sizes.min()) if len(sizes) else None,
        divergences=int(divergences) if hmc else None,
        step_size=float(np.mean([result["plan"][1] for result in results])) if hmc else None,
        leapfrog_steps=LEAPFROG_STEPS if hmc else None,
    )
    findings = unmixed(problem, True, measured.r_hat, measured.ess)
    determined = selection.leaders[0].determined
    return of_points(
        problem, points, selection, measured, findings, effective_parameters=determined
    )
