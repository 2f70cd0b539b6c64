"""A whole fit as stages: choose a scale, find modes, weigh them on held-out rows, and hand them to
the method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from core import batches
from core.auto import budget, candidates, cross_validation, scoring
from core.auto.blending import select
from core.auto.cross_validation import Decision
from core.auto.pilot import Pilot
from core.inference.curves import checks, sampling, weighing
from core.inference.laplace import least_squares, restarts
from core.inference.laplace import method as laplace
from core.inference.laplace.approximation import Mode
from core.inference.laplace.curvature import affords_dense
from core.inference.learner import Learner
from core.inference.mcmc import method as mcmc
from core.inference.results import Estimate, Fitted, Selection
from core.inference.weighted import grid, importance
from core.model import Model
from core.problem import Problem
from core.stages import Stage, Step
from core.values import Arrays, nested, under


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
    sampling.KIND: sampling,
    weighing.KIND: weighing,
}
SCALING, SIZING, NOISES = "choosing a scale", "trying models", "trying kinds of noise"
REPEATING, VALIDATING = "restarting the best", "predicting held-out rows"
REFITTING = "fitting all rows"
_SEARCHING = SCALING, SIZING, NOISES, REPEATING, VALIDATING, REFITTING
# On so few rows, a unit of the search takes about as long as handing it to another worker does.
BRIEF_ROWS, QUICK_BRIEF_ROWS = 100, 1500
# Up to so many rows it takes not much longer, so a stage goes out in at most so many batches.
BATCHED_ROWS, BATCHES = 600, 4
# The share of the progress bar that is done when only the result is left to assemble.
LAST = 0.97
OPERATIONS_A_SECOND = 3e10


def _method(problem: Problem) -> Method | None:
    """None for `map` and `laplace`. A curve has its own way with each of the others."""
    method = METHODS.get(problem.method.name)
    if method is None or not problem.family.equation:
        return method
    if method is mcmc:
        return sampling if sampling.suits(problem) else mcmc
    return weighing


def plan(problem: Problem, carried: Arrays | None, results: Sequence[Arrays]) -> Stage | Fitted:
    """The next stage, or the result. Call it first with (None, [])."""
    if carried is None and len(problem.scales) > 1:
        return _stage(SCALING, 0.0, 0.0, [], Pilot().units(problem))
    results = batches.unbatched(results)
    scale = 0 if carried is None else int(carried.get("tag.scale", 0))
    if carried is not None and carried["phase"] == SCALING:
        scale, carried = int(results[0]["scale"]), None
    own, tag = problem.scales[scale], {"tag.scale": np.array(scale)}
    planned = _begin(own) if carried is None else _go_on(own, carried, results)
    if isinstance(planned, Fitted):
        if carried and own.family.equation:
            mode = (restarts.unpack(carried) or restarts.unpack(results[0]))[0]
            planned = checks.judged(own, mode, planned)
        return replace(planned, scale=scale)
    units = [unit | tag for unit in planned.units]
    brief = planned.phase in _SEARCHING and problem.rows <= (
        QUICK_BRIEF_ROWS if problem.quick else BRIEF_ROWS
    )
    if planned.phase in _SEARCHING and problem.rows <= BATCHED_ROWS and not brief:
        units = batches.batched(units, BATCHES) if len(units) > BATCHES else units
    return planned._replace(carried=planned.carried | tag, units=units, brief=brief)


def _begin(problem: Problem) -> Stage:
    method = _method(problem)
    if problem.prior.flat and (function := Model.build(problem).function).linear:
        least_squares.require_full_rank(function, problem.x)
    elif method and not method.needs_modes(problem):
        return _stage(method.PHASE, 0.0, LAST, [], method.units(problem, None))
    first = candidates.first_restarts(problem) + candidates.screened_restarts(problem)
    return _searching(
        problem, SIZING, 0.0, [], _units(problem, candidates.smooth_restarts(problem) + first)
    )


def _go_on(problem: Problem, carried: Arrays, results: Sequence[Arrays]) -> Stage | Fitted:
    """`map` and `laplace` end with the search. The other `METHODS` have a stage of their own."""
    method, phase, reached = (
        _method(problem),
        carried["phase"].item(),
        float(carried["reached"]),
    )
    found, kept = restarts.unpack(carried), under("decision", carried)
    decision = Decision.from_arrays(problem, kept) if kept else None
    if method and phase == method.PHASE:
        return method.finish(problem, select(problem, found, decision) if found else None, results)
    if phase == REFITTING:
        return laplace.finish(problem, select(problem, found, decision, results))
    if phase == VALIDATING:
        decision = cross_validation.decide(problem, found, results)
        blend = not scoring.wants_one_model(problem)
        if blend and (units := cross_validation.refits(problem, found, results, decision)):
            return _stage(REFITTING, reached, LAST, found, units, decision)
    else:
        found += [mode for result in results for mode in restarts.unpack(result)]
        if phase == SIZING and (more := candidates.larger_sizes(problem, found)):
            return _searching(problem, SIZING, reached, found, _units(problem, more))
        if phase == SIZING and (more := candidates.other_noises(problem, found)):
            return _searching(problem, NOISES, reached, found, _units(problem, more))
        if phase in (SIZING, NOISES) and (more := candidates.repeats(problem, found)):
            return _searching(problem, REPEATING, reached, found, _units(problem, more))
        if method in (None, mcmc, sampling) and cross_validation.needs_folds(problem, found):
            units = cross_validation.units(problem, found)
            stage = _searching(problem, VALIDATING, reached, found, units)
            return stage if units else _go_on(problem, stage.carried, [])
    selection = select(problem, found, decision)
    if method is None:
        return laplace.finish(problem, selection)
    units = method.units(problem, selection) + (
        mcmc.validation_units(problem, selection, results) if decision else []
    )
    return _stage(method.PHASE, reached, LAST, found, units, decision)


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    """Take one unit of a stage on from its state. Its `kind` is a learner's, or a method's name.

    Its tags say which scale and fold of the problem it works on, and come back with its result.
    """
    if state["kind"] == batches.KIND:
        yield from batches.advance(state, partial(advance, problem))
        return
    tags = {name: v for name, v in state.items() if name == "kind" or name.startswith("tag.")}
    owner = Learner.kinds.get(kind := tags["kind"].item()) or METHODS[kind]
    problem = problem.scales[int(tags.get("tag.scale", 0))]
    if "tag.fold" in tags:
        problem = problem.folds[int(tags["tag.fold"])].problem
    if "tag.folds" in tags:
        problem = mcmc.shortened(problem, int(tags["tag.folds"]))
    for step in owner.advance(problem, {name: v for name, v in state.items() if name not in tags}):
        yield step._replace(state=step.state | tags)


def _units(problem: Problem, learners: Sequence[Learner]) -> list[Arrays]:
    return [unit for learner in learners for unit in learner.units(problem)]


def _stage(
    phase: str,
    start: float,
    end: float,
    found: Sequence[Mode],
    units: list[Arrays],
    decision: Decision | None = None,
) -> Stage:
    carried = restarts.pack(found) | nested("decision", decision.to_arrays() if decision else {})
    return Stage(
        phase, start, end, carried | {"phase": np.array(phase), "reached": np.array(end)}, units
    )


def _searching(
    problem: Problem, phase: str, start: float, found: Sequence[Mode], units: list[Arrays]
) -> Stage:
    """A stage of the search takes a share of what is left of the search's progress bar."""
    method = _method(problem)
    share = 0.85 if phase == VALIDATING else 0.2 if problem.family.kind == "auto" else 0.5
    return _stage(
        phase,
        start,
        start + share * ((method.SEARCH_SHARE if method else LAST) - start),
        found,
        units,
    )


def estimate(problem: Problem) -> Estimate:
    """The size of the fit, for limits. Under `auto`, which sizes itself, that of its first fits."""
    first = candidates.first_restarts(problem)
    model = Model.build(problem, first[-1].family).with_noise(first[-1].noises[-1])
    function, copies = model.function, budget.wanted_restarts(problem, first[-1])
    seconds = sum(restart.seconds(problem) for restart in first)
    # Under `auto` the restarts are fits to folds. A named network is fitted to those as well.
    if problem.family.kind == "auto" or not function.identified:
        seconds += copies * first[-1].seconds(problem)
    dense = affords_dense(problem.rows, function)
    held = function.size * function.row_weights
    held = held if dense else sum(u * fan_in**2 for fan_in, u in function.shapes)
    stored = float(function.size if problem.method.name == "map" else copies * held)
    if method := _method(problem):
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
