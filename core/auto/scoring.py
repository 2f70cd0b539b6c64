"""How the models that were tried are ranked."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from core.auto.constants import (
    CLASS_EVIDENCE_SHARE,
    DEPTH_BONUS,
    EVIDENCE_SHARES,
    LINEAR_LEAD,
    SCREENING_SHARE,
)
from core.auto.widening import GENERAL_NOISE, may_widen
from core.inference.laplace.approximation import Mode
from core.problem import Family, Problem
from core.values import Array


class Contender(NamedTuple):
    """The restarts of one family under one noise model, and their mean score."""

    family: Family
    noise: str
    modes: list[Mode]
    score: float

    @property
    def linear(self) -> bool:
        return self.modes[0].search.model.function.linear

    @property
    def pointwise(self) -> Array:
        return np.asarray(np.mean([mode.loo[0] for mode in self.modes], axis=0))


def mode_score(problem: Problem, mode: Mode) -> float:
    loo, function = float(mode.loo[0].sum()), mode.search.model.function
    gap = 0.0 if np.isnan(mode.log_evidence) else mode.log_evidence - loo
    if problem.data.classes:
        return loo + CLASS_EVIDENCE_SHARE * gap
    spent = mode.determined / max(problem.rows, 1) if gap < 0 else 0.0
    share = np.interp(spent, list(EVIDENCE_SHARES), list(EVIDENCE_SHARES.values()))
    left_out = {problem.data.input_features[i] for i in function.family.left_out}
    subsets = math.comb(len(problem.data.feature_names), len(left_out))
    lead = LINEAR_LEAD * (function.family.kind == "linear") - SCREENING_SHARE * math.log(subsets)
    return loo + float(share) * gap + lead


def contenders_of(
    problem: Problem, modes: Sequence[Mode], judged: int | None = None
) -> list[Contender]:
    """Each is scored on its first `judged` restarts, or on all."""
    found: dict[tuple[Family, str], list[Mode]] = {}
    for mode in modes:
        model = mode.search.model
        found.setdefault((model.function.family, model.likelihood.noise), []).append(mode)
    return [
        Contender(*key, alike, float(np.mean([mode_score(problem, m) for m in alike[:judged]])))
        for key, alike in found.items()
    ]


def shares(problem: Problem, contenders: Sequence[Contender]) -> Array:
    """Scores are noisy sums over rows, so differences count in units that grow with the rows."""
    rows, scores = max(problem.rows, 1), np.array([each.score for each in contenders])
    temperature = 0.4 * np.sqrt(rows) + 0.07 * rows / (1 + rows / 700)
    return np.asarray(softmax(scores / temperature * (2 if problem.data.classes else 1)))


def wants_one_model(problem: Problem) -> bool:
    """Whether the request is for a single model, and not for a blend."""
    named = problem.family.kind != "auto" or problem.method.restarts is not None
    return named or problem.method.name != "laplace" or not problem.folds


def winner(problem: Problem, modes: Sequence[Mode]) -> Contender:
    """The best score; but Gaussian noise stands unless another is clearly better. A network that
    HMC may widen takes varying, heavy-tailed noise, if that was tried.

    Under `auto` the choice is made before the winner is restarted, so only first restarts count.
    """
    judged = 1 if problem.family.kind == "auto" else None
    contenders = contenders_of(problem, modes, judged)
    if wants_one_model(problem):  # Scores on the training rows say nothing of forecasts.
        contenders = [c for c in contenders if c.family.kind == "time_series"] or contenders
    best = max(contenders, key=lambda each: each.score)
    if not best.linear and problem.method.name == "hmc":
        bonus = DEPTH_BONUS * problem.rows
        best = max(contenders, key=lambda each: each.score + bonus * (len(each.family.hidden) == 2))
    if may_widen(problem, best.family):
        for each in contenders:
            if each[:2] == (best.family, GENERAL_NOISE):
                return each
    for plain in contenders:
        if plain is not best and plain[:2] == (best.family, "gaussian"):
            own, other = (
                each._replace(modes=each.modes[:judged]).pointwise for each in (best, plain)
            )
            error = np.sqrt(problem.rows) * np.std(own - other)
            return best if best.score - plain.score > 3 + min(error, 0.05 * problem.rows) else plain
    return best
