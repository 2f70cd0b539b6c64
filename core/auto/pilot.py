"""Quick fits that choose the scale: a linear model on each, and a smooth one on the best few."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from core.auto.constants import PILOT_ROWS, PLAIN_LEAD
from core.auto.scoring import mode_score
from core.inference.laplace import search
from core.inference.laplace.approximation import assess
from core.inference.laplace.pace import THOROUGH
from core.inference.laplace.restarts import Restart
from core.inference.learner import Learner
from core.model import Model
from core.problem import Family, Problem
from core.stages import Step
from core.values import Arrays


@Learner.register
@dataclass(frozen=True)
class Pilot(Learner):
    """Its result is the index of one of the problem's `scales`."""

    kind = "pilot"

    def seconds(self, problem: Problem) -> float:
        return len(problem.scales) * Restart(problem.family, 0, ()).seconds(_sample(problem))

    def units(self, problem: Problem) -> list[Arrays]:
        return [{"kind": np.array(self.kind)}]

    @staticmethod
    def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
        samples = [_sample(each) for each in problem.scales]
        scores = {k: _score(each, problem.family) for k, each in enumerate(samples)}
        flexible = problem.family.kind == "auto" and not problem.quick
        if flexible and problem.data.numeric and not problem.data.classes:
            smooth = Family("gaussian_process" if problem.data.time is None else "time_series")
            best = {0, *sorted(scores, key=scores.__getitem__)[-2:]}
            scores = {k: (scores[k] + _score(samples[k], smooth)) / 2 for k in sorted(best)}
        scores[0] += PLAIN_LEAD
        yield Step({"scale": np.array(max(scores, key=scores.__getitem__))}, 1.0, {})


def _sample(problem: Problem) -> Problem:
    if problem.family.kind != "auto":
        return problem
    rows = np.sort(problem.generator().permutation(problem.rows)[:PILOT_ROWS])
    return replace(problem, data=problem.data.take(rows), quick=True)


def _score(problem: Problem, family: Family) -> float:
    """Scores include the transform's Jacobian, so those of all scales compare."""
    model = Model.build(problem, family).with_noise("")
    *_, found = search.run(
        problem, search.start(problem, model, THOROUGH.rounds, problem.generator())
    )
    return mode_score(problem, assess(problem, found))
