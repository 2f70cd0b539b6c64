"""A whole fit as stages: find modes, choose among them, and if asked run chains from them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from core.methods import (
    grid,
    growth,
    importance,
    least_squares,
    modes,
    restarts,
    schedule,
    search,
    selection,
    weighing,
)
from core.methods.chosen import limitations, report
from core.methods.laplace import Mode
from core.methods.restarts import Restart
from core.model import build_model
from core.problem import Problem
from core.results import Estimate, Fitted
from core.stages import Stage, Step
from core.values import Arrays

SAMPLERS = ("metropolis", "hmc")
SIZING, REPEATING, SAMPLING = "trying models", "restarting the best", "sampling"
WEIGHING = "weighing points"
WEIGHERS: dict[str, weighing.Weigher] = {"grid": grid, "importance": importance}
# How much of the progress bar the search for modes takes.
SEARCH_SHARES = {"map": 0.97, "laplace": 0.97, "metropolis": 0.3, "hmc": 0.15}
OPERATIONS_A_SECOND = 3e10


def plan(problem: Problem, carried: Arrays | None, results: Sequence[Arrays]) -> Stage | Fitted:
    """The next stage, or the result. Call it first with (None, [])."""
    if carried is None:
        if problem.prior.flat:
            least_squares.require_full_rank(build_model(problem).network, problem.x)
        elif (weigher := WEIGHERS.get(problem.method.name)) and not weigher.needs_modes(problem):
            return _weighing(problem, 0.0, [])
        first = selection.first_restarts(problem) + selection.screened_restarts(problem)
        return _searching(problem, SIZING, 0.0, [], first)
    phase, reached = carried["phase"].item(), float(carried["reached"])
    found = restarts.unpack(carried)
    if phase == WEIGHING:
        return WEIGHERS[problem.method.name].finish(problem, results)
    if phase == SAMPLING:
        return _sampled(problem, found, results)
    found += [mode for result in results for mode in restarts.unpack(result)]
    if phase == SIZING and (more := selection.larger_sizes(problem, found)):
        return _searching(problem, SIZING, reached, found, more)
    if phase == SIZING and (more := selection.repeats(problem, found)):
        return _searching(problem, REPEATING, reached, found, more)
    if problem.method.name in SAMPLERS:
        return _sampling(problem, reached, found)
    if problem.method.name in WEIGHERS:
        return _weighing(problem, reached, found)
    return modes.finish(problem, found)


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    """Take one unit of a stage on from its state."""
    if "span" in state:
        return WEIGHERS[problem.method.name].advance(problem, state)
    if "status" not in state:
        return restarts.advance(problem, state)
    from core.methods import sampling

    return sampling.advance(problem, state)


def _carried(phase: str, reached: float, found: Sequence[Mode]) -> Arrays:
    return restarts.pack(found) | {"phase": np.array(phase), "reached": np.array(reached)}


def _searching(
    problem: Problem, phase: str, start: float, found: Sequence[Mode], wanted: Sequence[Restart]
) -> Stage:
    whole = SEARCH_SHARES.get(problem.method.name, 0.01)
    last = phase == REPEATING or problem.family.kind != "auto"
    end = whole if last else start + (whole - start) / 4
    units = [unit for restart in wanted for unit in restarts.units(problem, restart)]
    return Stage(phase, start, end, _carried(phase, end, found), units)


def _sampling(problem: Problem, start: float, found: Sequence[Mode]) -> Stage:
    from core.methods import sampling

    best = selection.blend(problem, found)[0][0].modes
    chains = problem.method.chains or schedule.CHAINS
    units = [sampling.start(problem, best[k % len(best)].search, k) for k in range(chains)]
    return Stage(SAMPLING, start, 0.97, _carried(SAMPLING, 0.97, found), units)


def _weighing(problem: Problem, start: float, found: Sequence[Mode]) -> Stage:
    units = WEIGHERS[problem.method.name].units(problem, found)
    return Stage(WEIGHING, start, 0.97, _carried(WEIGHING, 0.97, []), units)


def _sampled(problem: Problem, found: Sequence[Mode], results: Sequence[Arrays]) -> Fitted:
    from core.methods import chains

    fitted, blended = chains.finish(problem, results), selection.blend(problem, found)
    chosen = report(problem, found, blended)
    hidden = growth.sampled_hidden(problem, blended[0][0].modes[0].search)
    if chosen and hidden != chosen.hidden:
        widened = f" The chains widen its layers from {chosen.hidden[0]} units to {hidden[0]}."
        chosen = chosen._replace(hidden=hidden, reason=chosen.reason + widened)
    return replace(
        fitted,
        effective_parameters=float(np.mean([mode.determined for mode in blended[0][0].modes])),
        chosen=chosen,
        notes=fitted.notes + limitations(problem, found),
    )


def estimate(problem: Problem) -> Estimate:
    """The size of the fit, for limits. Under `auto`, which sizes itself, that of its first fits."""
    first = selection.first_restarts(problem)
    network = build_model(problem, first[-1].hidden).with_noise(first[-1].noises[-1]).network
    seconds = sum(restarts.nominal_seconds(problem, restart) for restart in first)
    copies = selection.wanted_restarts(problem, first[-1])
    if problem.family.kind == "auto":
        seconds += copies * restarts.nominal_seconds(problem, first[-1])
    dense = search.affords_dense(problem.rows, network)
    held = network.size**2 if dense else sum(u * fan_in**2 for fan_in, u in network.shapes)
    stored = float(network.size if problem.method.name == "map" else copies * held)
    if problem.method.name in SAMPLERS:
        run = schedule.schedule(problem, network)
        stored = float(run.chains * run.draws * network.size)
        gradients = run.chains * run.iterations * run.leapfrog_steps
        seconds += gradients * schedule.gradient_seconds(problem.rows, network)
    if problem.method.name in WEIGHERS:
        count = WEIGHERS[problem.method.name].count(problem)
        stored = float(min(count, weighing.capacity(network.size)) * network.size)
        seconds += count * weighing.point_seconds(problem)
    return Estimate(network.size, stored, seconds * OPERATIONS_A_SECOND)


def fit(problem: Problem) -> Fitted:
    """Run every stage here and now."""
    planned = plan(problem, None, [])
    while isinstance(planned, Stage):
        results = []
        for unit in planned.units:
            kept = []
            for step in advance(problem, unit):
                kept.append(step.kept)
            names = {name for part in kept for name in part}
            joined = {n: np.concatenate([part[n] for part in kept if part]) for n in names}
            results.append(step.state | joined)
        planned = plan(problem, planned.carried, results)
    return planned
