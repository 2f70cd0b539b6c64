"""Whether a fit can be trusted: convergence of chains, and leave-one-out calibration."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.problem import Problem
from core.results import Diagnostics, LeaveOneOut
from core.values import Array

VERDICTS = ("ok", "doubtful", "unreliable")
LEAST_DRAWS = 4


class Finding(NamedTuple):
    """A verdict other than ok, with its reason and what to try."""

    verdict: str
    reason: str


def judged(diagnostics: Diagnostics, findings: Sequence[Finding]) -> Diagnostics:
    """The diagnostics under the worst of the findings."""
    worst_first = sorted(findings, key=lambda finding: -VERDICTS.index(finding.verdict))
    verdict = worst_first[0].verdict if findings else "ok"
    return replace(diagnostics, verdict=verdict, reasons=tuple(f.reason for f in worst_first))


def convergence(values: Array) -> tuple[Array, Array]:
    """Rank-normalised split R-hat and bulk ESS of (quantities, chains, draws), where defined.

    ArviZ gives a constant chain full marks, so quantities that a chain never moved are left out.
    """
    from arviz_stats.base import array_stats

    moving = values[(np.ptp(values, axis=2) > 0).all(axis=1)]
    if not len(moving) or values.shape[2] < LEAST_DRAWS:
        return np.zeros(0), np.zeros(0)
    with np.errstate(all="ignore"):
        ess = array_stats.ess(moving, chain_axis=1, draw_axis=2)
        if values.shape[1] == 1:  # compare the halves of a lone chain
            moving = moving[:, 0, : values.shape[2] // 2 * 2].reshape(len(moving), 2, -1)
        r_hat = array_stats.rhat(moving, chain_axis=1, draw_axis=2)
    return r_hat[np.isfinite(r_hat)], ess[np.isfinite(ess)]


def loo_coverage(loo: LeaveOneOut | None) -> float | None:
    """The share of rows inside the 90% interval that the other rows give them."""
    if loo is None or loo.rank is None or not len(loo.rank):
        return None
    return float(np.mean(np.abs(loo.rank - 0.5) <= 0.45))


def calibration(problem: Problem, loo: LeaveOneOut | None) -> list[Finding]:
    """Departures that are both large and beyond what so many rows could show by chance."""
    if loo is None or problem.rows < 2:
        return []
    covered = loo_coverage(loo)
    if covered is None:
        return _against_base_rate(problem, loo)
    chance = 2.5 * math.sqrt(0.9 * 0.1 / problem.rows)
    seen = f"Left out in turn, {covered:.0%} of the rows fall inside their 90% interval"
    fixed = problem.noise.precision is not None
    advice = (
        "Leave noise.precision out, so that it is learned."
        if fixed
        else "Try family auto and noise auto, or method hmc."
    )
    if covered < 0.9 - max(0.06, chance):
        verdict = "unreliable" if covered < 0.75 - chance else "doubtful"
        return [Finding(verdict, f"{seen}: the error bars are too narrow. {advice}")]
    # A target that never varies is inside any interval.
    if covered > 0.9 + max(0.085, chance) and fixed and np.ptp(problem.y) > 0:
        return [Finding("doubtful", f"{seen}: the error bars are too wide. {advice}")]
    return []


def _against_base_rate(problem: Problem, loo: LeaveOneOut) -> list[Finding]:
    counts = np.bincount(problem.y, minlength=problem.classes)[problem.y]
    gap = loo.log_density - np.log(counts / (problem.rows - 1 + problem.classes))
    if gap.mean() + 2 * gap.std() / math.sqrt(problem.rows) > -0.05:
        return []
    reason = (
        "Left out in turn, the rows are predicted worse than by the classes' frequencies alone: "
        "the model is overconfident. Leave prior.precision out, or try family auto."
    )
    return [Finding("unreliable" if gap.mean() < -0.3 else "doubtful", reason)]
