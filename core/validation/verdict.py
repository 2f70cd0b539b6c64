"""Whether a fit can be trusted: its findings, and their remedies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.folds import copies
from core.problem import Problem
from core.validation.leave_one_out import LeaveOneOut
from core.validation.scores import coverage
from core.values import Note

# From this share of the rows, copies make a fit much surer than its rows allow.
COPIED_SHARE = 0.25
_OF_CURVE = (
    "The formula may lack a term: compare it with a fit that leaves out `family`.",
    "Try the noise `heteroscedastic` or `student_t`, or the transform `log`.",
)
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


def with_findings(
    diagnostics: Diagnostics, more: Sequence[Finding], first: bool = False
) -> Diagnostics:
    earlier = [Finding(diagnostics.verdict, reason) for reason in diagnostics.reasons]
    return judged(diagnostics, [*more, *earlier] if first else [*earlier, *more])


def loo_coverage(loo: LeaveOneOut | None) -> float | None:
    """The share of rows inside the 90% interval that the other rows give them."""
    if loo is None or loo.rank is None or not len(loo.rank):
        return None
    return coverage(loo.rank, 0.9)


def remedy(problem: Problem, noise: bool = False) -> str:
    """A change to the request that was sent. With `noise`, one for the error bars comes first."""
    given, plain = problem.noise.precision is not None, problem.family.kind != "auto"
    of_noise = [
        (not problem.noise.extra, 'Set "extra": true in `noise`, so that more scatter is learned.'),
        (given, "Leave noise.precision and noise.sd out, so that the noise is learned."),
        (
            problem.noise.kind != "auto" and problem.observed.known_sd is None,
            "Leave out `noise`, so that its kind is chosen.",
        ),
    ]
    of_model = [
        (bool(problem.family.equation), _OF_CURVE[noise]),
        (plain, "Leave out `family`: `auto` would do better."),
        (problem.prior.precision is not None, "Leave prior.precision out, so that it is learned."),
    ]
    last = [
        (problem.method.name not in ("laplace", "hmc"), "Use the method `laplace` or `hmc`."),
        (
            problem.method.name == "laplace",
            "Add any feature that is missing, check `outcome`, or try the method `hmc`.",
        ),
        (True, "Add any feature that is missing, or leave out `inference` to blend more models."),
    ]
    ordered = (of_noise + of_model if noise else of_model + of_noise) + last
    return next(advice for applies, advice in ordered if applies)


def copy_notes(problem: Problem) -> list[Note]:
    count = copies(problem.data)
    message = (
        f"{count:,} of the {problem.rows:,} rows repeat another row exactly. They were held out "
        "together, but the fit counts each as a new measurement. If they are copies, remove them."
    )
    return [Note("duplicate_rows", message)] * bool(count)


def copied_rows(problem: Problem) -> list[Finding]:
    many = copies(problem.data) >= COPIED_SHARE * problem.rows
    return [Finding("doubtful", note.message) for note in copy_notes(problem) if many]
