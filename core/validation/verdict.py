"""Whether a fit can be trusted: findings, and those of leave-one-out calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core.problem import Problem
from core.validation.leave_one_out import LeaveOneOut
from core.validation.scores import coverage

VERDICTS = ("ok", "doubtful", "unreliable")


@dataclass(frozen=True)
class Diagnostics:
    """`verdict` is ok, doubtful or unreliable. `loo_coverage` is that of 90% intervals."""

    verdict: str = "ok"
    reasons: tuple[str, ...] = ()
    acceptance_rate: float | None = None
    r_hat: float | None = None
    ess: float | None = None
    divergences: int | None = None
    pareto_k: float | None = None
    log_evidence_se: float | None = None
    loo_coverage: float | None = None
    step_size: float | None = None
    leapfrog_steps: int | None = None


class Finding(NamedTuple):
    """A verdict other than ok, with its reason and what to try."""

    verdict: str
    reason: str


def judged(diagnostics: Diagnostics, findings: Sequence[Finding]) -> Diagnostics:
    """The diagnostics under the worst of the findings."""
    worst_first = sorted(findings, key=lambda finding: -VERDICTS.index(finding.verdict))
    verdict = worst_first[0].verdict if findings else "ok"
    return replace(diagnostics, verdict=verdict, reasons=tuple(f.reason for f in worst_first))


def loo_coverage(loo: LeaveOneOut | None) -> float | None:
    """The share of rows inside the 90% interval that the other rows give them."""
    if loo is None or loo.rank is None or not len(loo.rank):
        return None
    return coverage(loo.rank, 0.9)


def calibration(problem: Problem, loo: LeaveOneOut) -> list[Finding]:
    """Departures that are both large and beyond what so many rows could show by chance."""
    if problem.rows < 2:
        return []
    covered = loo_coverage(loo)
    if covered is None:
        return _against_base_rate(problem, loo) if problem.data.classes else []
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
    if covered > 0.9 + max(0.085, chance) and fixed and np.ptp(problem.observed.y) > 0:
        return [Finding("doubtful", f"{seen}: the error bars are too wide. {advice}")]
    return []


def _against_base_rate(problem: Problem, loo: LeaveOneOut) -> list[Finding]:
    counts = np.bincount(problem.observed.y, minlength=problem.data.classes)[problem.observed.y]
    gap = loo.log_density - np.log(counts / (problem.rows - 1 + problem.data.classes))
    if gap.mean() + 2 * gap.std() / math.sqrt(problem.rows) > -0.05:
        return []
    reason = (
        "Left out in turn, the rows are predicted worse than by the classes' frequencies alone: "
        "the model is overconfident. Leave prior.precision out, or try family auto."
    )
    return [Finding("unreliable" if gap.mean() < -0.3 else "doubtful", reason)]
