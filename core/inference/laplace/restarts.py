"""One restart as a unit of work: a search under Gaussian noise, then on under other noises."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from core.functions import Function
from core.inference.laplace import search
from core.inference.laplace.approximation import Mode, assess, unscored
from core.inference.laplace.curvature import affords_dense
from core.inference.laplace.pace import THOROUGH, pace
from core.inference.laplace.search import Search
from core.inference.learner import Learner
from core.model import Model
from core.posterior import Member
from core.problem import Family, Problem
from core.stages import Step
from core.values import Arrays, nested, under

RESTART_STREAM = 0
REFIT_ROUNDS = 3
# A search offers its state for saving about this often, in nominal seconds.
PAUSE_SECONDS = 0.05
# With α and β fixed there is a true mode to reach, and a cheap search can afford to reach it.
PATIENT_SECONDS = 1.0


@Learner.register
@dataclass(frozen=True)
class Restart(Learner):
    """`noises` are the likelihood's variants to report a mode for.

    The search for them may have been `opened` already. Modes that only predict are given their
    `narrowing`, and are then not scored.
    """

    kind = "restart"

    family: Family
    number: int
    noises: tuple[str, ...]
    opened: Search | None = None
    narrowing: float = 0.0

    def _model(self, problem: Problem) -> Model:
        return Model.build(problem, self.family).with_noise("")

    def seconds(self, problem: Problem) -> float:
        """At a thorough pace, which is the most that it takes."""
        model = self._model(problem)
        steps = 1 + bool(problem.data.classes) if model.function.linear else THOROUGH.steps
        rounds = 1 if model.least_squares and not model.function.effects else THOROUGH.rounds
        seconds = rounds * steps * _step_seconds(problem, model.function)
        seconds += model.function.tuning_seconds(problem.rows)
        for noise in sorted(set(self.noises) - {model.likelihood.noise}):
            function = model.with_noise(noise).function
            seconds += THOROUGH.noise_rounds * (steps + 2) * _step_seconds(problem, function)
        return seconds

    def units(self, problem: Problem) -> list[Arrays]:
        """A Gaussian fit is pulled towards outlying targets, and heavy tails do not undo that. So
        where there are any, robust noise has a search of its own, which starts with them
        clipped."""
        likelihood = self._model(problem).likelihood
        robust = tuple(noise for noise in self.noises if likelihood.with_noise(noise).robust)
        if self.opened or not (robust and problem.clipped):
            return [self._unit(problem, self.noises)]
        others = tuple(noise for noise in self.noises if noise not in robust)
        return [self._unit(problem, others)] * bool(others) + [self._unit(problem.clipped, robust)]

    def _unit(self, problem: Problem, noises: tuple[str, ...]) -> Arrays:
        model = self._model(problem)
        rounds = pace(problem, model.function).rounds
        if problem.prior.precision is not None and not model.likelihood.learned:
            rounds = int(rounds * min(max(PATIENT_SECONDS / self.seconds(problem), 1), 10))
        fields = {"kind": self.kind, "noises": noises, "clipped": problem.clip_outliers}
        start = {"family": json.dumps(asdict(self.family)), "number": self.number, "rounds": rounds}
        unit = {name: np.array(value) for name, value in (fields | start).items()}
        opened = nested("searches.0", self.opened.to_arrays()) if self.opened else {}
        return unit | opened | {"narrowing": np.array(self.narrowing)}

    @staticmethod
    def _start(problem: Problem, state: Arrays) -> Search:
        fields = json.loads(state["family"].item())
        family = Family(**fields | {name: tuple(fields[name]) for name in ("hidden", "left_out")})
        rng = problem.generator(RESTART_STREAM, int(state["number"]), *family.hidden)
        return search.start(
            problem, Model.build(problem, family).with_noise(""), int(state["rounds"]), rng
        )

    @staticmethod
    def members(problem: Problem, result: Arrays) -> list[Member]:
        return [mode.member(problem)[0] for mode in unpack(result)]

    @staticmethod
    def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
        noises, modes = state["noises"].tolist(), unpack(state)
        # The opening search, and any under way from it.
        searches = [
            Search.from_arrays(found) for k in "01" if (found := under(f"searches.{k}", state))
        ]

        def step(done: float) -> Step:
            arrays = pack(modes) | {
                name: state[name] for name in ("noises", "clipped", "narrowing")
            }
            for k, each in enumerate(searches):
                arrays |= nested(f"searches.{k}", each.to_arrays())
            return Step(arrays, done / (2 + len(noises)), {})

        opening = problem.clipped if state["clipped"] and problem.clipped else problem
        searches = searches or [Restart._start(opening, state)]
        for searches[0] in _pauses(opening, searches[0]):  # noqa: B020
            yield step(2 * searches[0].round / searches[0].rounds)
        for noise in noises[len(modes) :]:
            if len(searches) == 1:
                first = searches[0]
                rounds = pace(problem, first.model.function).noise_rounds
                same = noise == first.model.likelihood.noise
                searches.append(first if same else search.with_noise(problem, first, noise, rounds))
            for searches[1] in _pauses(problem, searches[1]):  # noqa: B020
                yield step(2 + len(modes) + 0.9 * searches[1].round / searches[1].rounds)
            modes.append(_mode(problem, searches.pop(), state))
            yield step(2 + len(modes))


@Learner.register
@dataclass(frozen=True)
class Refit(Learner):
    """A search that ended on most of the same rows, carried on. For `narrowing`, see `Restart`."""

    kind = "refit"

    ended: Search
    narrowing: float = 0.0

    def seconds(self, problem: Problem) -> float:
        return REFIT_ROUNDS * THOROUGH.steps * _step_seconds(problem, self.ended.model.function)

    def units(self, problem: Problem) -> list[Arrays]:
        """The first round only descends: the new rows' residuals would pass for noise."""
        first = 0 if self.ended.model.function.linear else search.SETTLING_ROUNDS - 1
        begun = replace(self.ended, round=first, rounds=first + REFIT_ROUNDS, fit_variance=None)
        if (known := self.ended.fit_variance) is not None:
            begun = replace(begun, fit_variance=np.full(problem.rows, np.median(known)))
        fields = {"kind": np.array(self.kind), "narrowing": np.array(self.narrowing)}
        return [nested("ended", begun.to_arrays()) | fields]

    @staticmethod
    def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
        given, ended = {"narrowing": state["narrowing"]}, under("ended", state)
        current = Search.from_arrays(ended or under("search", state))
        if ended:
            current = search.retuned(problem, current)
        for current in _pauses(problem, current):  # noqa: B020
            done = 0.9 * current.round / current.rounds
            yield Step(nested("search", current.to_arrays()) | given, done, {})
        yield Step(pack([_mode(problem, current, state)]), 1.0, {})

    members = staticmethod(Restart.members)


def _mode(problem: Problem, ended: Search, state: Arrays) -> Mode:
    narrowing = float(state["narrowing"])
    return unscored(ended, narrowing) if narrowing else assess(problem, ended)


def _pauses(problem: Problem, begun: Search) -> Iterator[Search]:
    """The search after its last round, and after as many others as it is worth saving at."""
    seconds = THOROUGH.steps * _step_seconds(problem, begun.model.function)
    for current in search.run(problem, begun):
        if current.round >= current.rounds or not current.round % (
            1 + int(PAUSE_SECONDS / seconds)
        ):
            yield current


def _step_seconds(problem: Problem, function: Function) -> float:
    """The nominal cost of one step of the search."""
    size, outputs, rows = function.row_weights, function.outputs, problem.rows
    passes = rows * (1.4e-9 * outputs * size + 2e-8 * function.hidden_units + 6e-8 * outputs)
    if problem.observed.lower is not None:  # An interval takes a distribution function.
        passes += 2e-4 + 3e-7 * np.count_nonzero(~problem.observed.exact)
    if affords_dense(rows, function):
        return 1.8e-4 + passes + size**2 * (rows * outputs / 6.5e10 + size / 3.5e10)
    return 3 * passes + rows * sum(units * fan_in**2 for fan_in, units in function.shapes) / 1e11


def pack(modes: Sequence[Mode]) -> Arrays:
    parts = (nested(f"mode{k}", mode.to_arrays()) for k, mode in enumerate(modes))
    return {name: values for part in parts for name, values in part.items()}


def unpack(arrays: Arrays) -> list[Mode]:
    count = sum(name.startswith("mode") and name.endswith(".figures") for name in arrays)
    return [Mode.from_arrays(under(f"mode{k}", arrays)) for k in range(count)]
