"""From the modes that were found to those that the posterior is made of."""

from collections.abc import Sequence

import numpy as np

from core.auto import report, scoring
from core.auto.candidates import LEAST_SHARE
from core.auto.scoring import Contender, mode_score
from core.auto.widening import sampled_family
from core.inference.laplace.approximation import Mode
from core.inference.results import Selection
from core.problem import Problem


def select(problem: Problem, modes: Sequence[Mode]) -> Selection:
    blended = _blend(problem, modes)
    leader = blended[0][0]
    # The leader's restarts come first, and restarts of one model count alike.
    weighted = sorted(
        (
            (each is not leader, -share / len(each.modes), -mode_score(problem, mode), mode)
            for each, share in blended
            for mode in each.modes
        ),
        key=lambda entry: entry[:3],
    )
    family = sampled_family(problem, leader.modes[0].search.model.function)
    return Selection(
        leader.modes,
        [entry[3] for entry in weighted],
        -np.array([entry[1] for entry in weighted]),
        family,
        report.chosen(problem, modes, blended, family),
        report.limitations(problem, modes, leader),
    )


def _blend(problem: Problem, modes: Sequence[Mode]) -> list[tuple[Contender, float]]:
    """The models to predict with and their shares, the largest first."""
    if scoring.wants_one_model(problem):
        return [(scoring.winner(problem, modes), 1.0)]
    contenders = scoring.contenders_of(problem, modes)
    shares = scoring.shares(problem, contenders)
    shares[shares < min(LEAST_SHARE, shares.max())] = 0
    order = np.argsort(-shares, kind="stable")
    return [(contenders[k], float(shares[k] / shares.sum())) for k in order if shares[k]]
