"""Quick fits on one scale, to choose the scale by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.auto.scoring import mode_score
from core.inference.laplace import search
from core.inference.laplace.approximation import assess, left_out_outputs
from core.inference.laplace.restarts import ROUNDS, Restart
from core.inference.learner import Learner
from core.model import Model
from core.problem import Family, Problem
from core.stages import Step
from core.values import Arrays

MOST_ROWS = 400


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
            mode = assess(sample, found)
            crps = 0.0
            if not problem.data.classes:
                g, mean, spread = left_out_outputs(sample, found)
                left = sample.warp.apply(
                    found.model.likelihood.predictive(mean, spread, g.residual_dof)
                )
                crps = float(np.nanmean(left.row_scores(sample.data.target)["crps"]))
            scores.append([mode_score(sample, mode), mode.loo[0].sum(), crps, sample.rows])
        yield Step({"scores": np.array(scores)}, 1.0, {})


def _sample(problem: Problem) -> Problem:
    rows = np.sort(problem.generator().permutation(problem.rows)[:MOST_ROWS])
    return (
        replace(problem, data=problem.data.take(rows)) if problem.family.kind == "auto" else problem
    )


def _families(problem: Problem) -> list[Family]:
    if problem.family.kind != "auto":
        return [problem.family]
    return [Family("linear"), Family("gaussian_process")][: 1 + bool(problem.data.numeric)]


def best_scale(results: Sequence[Arrays]) -> int:
    """The first scale, which is the plainest, stands unless another scores a nat more."""
    scores = np.array([result["scores"][:, 0].max() for result in results])
    scores[0] += 1
    return int(scores.argmax())
