"""From the modes that were found to the members that the posterior is made of."""

from collections.abc import Sequence

import numpy as np

from core.auto import cross_validation, report, scoring
from core.auto.cross_validation import Decision
from core.auto.scoring import mode_score
from core.auto.widening import sampled_family
from core.inference import forest
from core.inference.laplace import restarts
from core.inference.laplace.approximation import Mode
from core.inference.results import Selection
from core.posterior import Member
from core.problem import Problem
from core.values import Arrays


def select(
    problem: Problem,
    modes: Sequence[Mode],
    decision: Decision | None,
    refits: Sequence[Arrays] = (),
) -> Selection:
    """Restarts of one model count alike. The leader is the weightiest model that has weights."""
    own = {each[:2]: list(each.modes) for each in scoring.contenders_of(problem, modes)}
    weights = {scoring.winner(problem, modes)[:2]: 1.0}
    if decision and not scoring.wants_one_model(problem):
        weights = cross_validation.weighted(problem, modes, decision)
    others: list[tuple[Member, float]] = []
    if decision and decision.forest:
        (grown,) = forest.Growing.members(problem, decision.forest)
        others.append((grown, weights[forest.FAMILY, ""]))
    chosen = cross_validation.entries(problem, modes) if refits else []
    for result in refits:
        entry = chosen[int(result["tag.entry"])].in_fold(int(result["tag.from_fold"]))
        own[entry[:2]] += restarts.unpack(result)
    order = sorted(own.keys() & weights.keys(), key=lambda key: (-weights[key], key))
    pairs = [
        (mode, max(weights[key], 1e-9) / len(own[key]))
        for key in order
        if weights[key] or key == order[0]
        for mode in sorted(own[key], key=lambda m: -mode_score(problem, m) if m.scored else np.inf)
    ]
    leaders = [mode for mode in own[order[0]] if mode.scored]
    family = sampled_family(problem, leaders[0].search.model.function)
    restarted = {key: len(each) for key, each in own.items()}
    return Selection(
        leaders,
        [mode for mode, _ in pairs],
        np.array([share for _, share in pairs]),
        others,
        family,
        report.chosen(problem, modes, weights, restarted, order[0], family),
        report.limitations(problem, modes, order[0][0]),
        decision and decision.held_out,
        decision.stretch if decision else 1.0,
        decision.drift if decision else 0.0,
    )
