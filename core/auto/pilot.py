"""Quick fits on one scale, to choose the scale by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.auto.constants import PILOT_ROWS, PLAIN_LEAD
from core.auto.scoring import mode_score
from core.inference.laplace import search
from core.inference.laplace.approximation import assess
from core.inference.laplace.restarts import ROUNDS, Restart
from core.inference.learner import Learner
from core.model import Model
from core.problem import Family, Problem
from core.stages import Step
from core.values import Arrays


@Learner.register
@dataclass(frozen=True)
class Pilot(Learner):
    kind = "pilot"

    def seconds(self, problem: Problem) -> float:
        sample = _sample(problem)
        return sum(Restart(family, 0, ()).seconds(sample) for family in _families(problem))

    def units(self, problem: Problem) -> list[Arrays]:
        return [{"kind": np.array(self.kind)}]

    @staticmethod
    def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
        sample, scores = _sample(problem), []
        for family in _families(problem):
            model = Model.build(sample, family).with_noise("")
            *_, found = search.run(sample, search.start(sample, model, ROUNDS, sample.generator()))
            scores.append(mode_score(sample, assess(sample, found)))
        yield Step({"scores": np.array(scores)}, 1.0, {})


def _sample(problem: Problem) -> Problem:
    rows = np.sort(problem.generator().permutation(problem.rows)[:PILOT_ROWS])
    return (
        replace(problem, data=problem.data.take(rows)) if problem.family.kind == "auto" else problem
    )


def _families(problem: Problem) -> list[Family]:
    if problem.family.kind != "auto":
        return [problem.family]
    return [
        Family("linear"),
        Family("gaussian_process" if problem.data.time is None else "time_series"),
    ][: 1 + bool(problem.data.numeric)]


def best_scale(results: Sequence[Arrays]) -> int:
    """The first scale, which is the plainest, stands unless another scores clearly more."""
    scores = np.array([result["scores"].mean() for result in results])
    scores[0] += PLAIN_LEAD
    return int(scores.argmax())
