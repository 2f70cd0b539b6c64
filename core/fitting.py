"""A whole fit as stages: find modes, choose among them, and hand them to the method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from core.auto import budget, candidates
from core.auto.blending import select
from core.auto.pilot import Pilot, best_scale
from core.inference.laplace import least_squares, restarts, search
from core.inference.laplace import method as laplace
from core.inference.laplace.approximation import Mode
from core.inference.learner import Learner
from core.inference.mcmc import method as mcmc
from core.inference.results import Estimate, Fitted, Selection
from core.inference.weighted import grid, importance
from core.model import Model
from core.problem import Problem
from core.stages import Stage, Step
from core.values import Arrays


class Method(Protocol):
    """What the module of an inference method provides."""

    # What its own stage is called, and how much of the progress bar the search before it takes.
    PHASE: str
    SEARCH_SHARE: float

    def needs_modes(self, problem: Problem) -> bool: ...

    def size(self, problem: Problem, model: Model) -> tuple[float, float]:
        """The numbers that its stage stores, and its nominal seconds."""

    def units(self, problem: Problem, selection: Selection | None) -> list[Arrays]: ...

    def advance(self, problem: Problem, state: Arrays) -> Iterator[Step]: ...

    def finish(
        self, problem: Problem, selection: Selection | None, results: Sequence[Arrays]
    ) -> Fitted: ...


METHODS: dict[str, Method] = {
    "metropolis": mcmc,
    "hmc": mcmc,
    "grid": grid,
    "importance": importance,
}
SCALING, SIZING, REPEATING = "choosing a scale", "trying models", "restarting the best"
# The share of the progress bar that is done when only the result is left to assemble.
LAST = 0.97
OPERATIONS_A_SECOND = 3e10


def plan(problem: Problem, carried: Arrays | None, results: Sequence[Arrays]) -> Stage | Fitted:
    """The next stage, or the result. Call it first with (None, []).

    `map` and `laplace` end with the search. The other `METHODS` have a stage of their own.
    """
    if carried is None and len(problem.scales) > 1:
        units = [
            unit | {"scale": np.array(k)}
            for k, each in enumerate(problem.scales)
            for unit in Pilot().units(each)
        ]
        return _stage(SCALING, 0.0, 0.0, [], units)
    scale = 0 if carried is None else int(carried.get("scale", 0))
    if carried is not None and carried["phase"] == SCALING:
        scale, carried = best_scale(results), None
    planned, tag = _plan(problem.scales[scale], carried, results), {"scale": np.array(scale)}
    if isinstance(planned, Fitted):
        return replace(planned, scale=scale)
    return planned._replace(
        carried=planned.carried | tag, units=[unit | tag for unit in planned.units]
    )


def _plan(problem: Problem, carried: Arrays | None, results: Sequence[Arrays]) -> Stage | Fitted:
    method = METHODS.get(problem.method.name)
    if carried is None:
        if problem.prior.flat and (function := Model.build(problem).function).linear:
            least_squares.require_full_rank(function, problem.x)
        elif method and not method.needs_modes(problem):
            return _stage(method.PHASE, 0.0, LAST, [], method.units(problem, None))
        first = candidates.first_restarts(problem) + candidates.screened_restarts(problem)
        return _searching(problem, SIZING, 0.0, [], first)
    phase, reached = carried["phase"].item(), float(carried["reached"])
    found = restarts.unpack(carried)
    if method and phase == method.PHASE:
        return method.finish(problem, select(problem, found) if found else None, results)
    found += [mode for result in results for mode in restarts.unpack(result)]
    if phase == SIZING and (more := candidates.larger_sizes(problem, found)):
        return _searching(problem, SIZING, reached, found, more)
    if phase == SIZING and (more := candidates.repeats(problem, found)):
        return _searching(problem, REPEATING, reached, found, more)
    selection = select(problem, found)
    if method is None:
        return laplace.finish(problem, selection)
    return _stage(method.PHASE, reached, LAST, found, method.units(problem, selection))


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    """Take one unit of a stage on from its state. Its `kind` is a learner's, or a method's name."""
    tags = {name: state[name] for name in ("kind", "scale")}
    owner = Learner.kinds.get(kind := tags["kind"].item()) or METHODS[kind]
    own = {name: values for name, values in state.items() if name not in tags}
    for step in owner.advance(problem.scales[int(tags["scale"])], own):
        yield step._replace(state=step.state | tags)


def _stage(
    phase: str, start: float, end: float, found: Sequence[Mode], units: list[Arrays]
) -> Stage:
    carried = restarts.pack(found) | {"phase": np.array(phase), "reached": np.array(end)}
    return Stage(phase, start, end, carried, units)


def _searching(
    problem: Problem, phase: str, start: float, found: Sequence[Mode], wanted: Sequence[Learner]
) -> Stage:
    method = METHODS.get(problem.method.name)
    whole = method.SEARCH_SHARE if method else LAST
    last = phase == REPEATING or problem.family.kind != "auto"
    end = whole if last else start + (whole - start) / 4
    return _stage(
        phase, start, end, found, [unit for each in wanted for unit in each.units(problem)]
    )


def estimate(problem: Problem) -> Estimate:
    """The size of the fit, for limits. Under `auto`, which sizes itself, that of its first fits."""
    first = candidates.first_restarts(problem)
    model = Model.build(problem, first[-1].family).with_noise(first[-1].noises[-1])
    function, copies = model.function, budget.wanted_restarts(problem, first[-1])
    seconds = sum(restart.seconds(problem) for restart in first)
    if problem.family.kind == "auto":
        seconds += copies * first[-1].seconds(problem)
    dense = search.affords_dense(problem.rows, function)
    held = function.size * function.row_weights
    held = held if dense else sum(u * fan_in**2 for fan_in, u in function.shapes)
    stored = float(function.size if problem.method.name == "map" else copies * held)
    if method := METHODS.get(problem.method.name):
        stored, own_seconds = method.size(problem, model)
        seconds += own_seconds
    return Estimate(function.size, stored, seconds * OPERATIONS_A_SECOND)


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
