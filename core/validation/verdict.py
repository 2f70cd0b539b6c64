"""Whether a fit can be trusted: its findings, and their remedies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.folds import copies
from core.problem import Problem
from core.validation.leave_one_out import LeaveOneOut
from core.validation.scores import coverage
from core.values import ASK, Note, Remedy

# From this share of the rows, copies make a fit much surer than its rows allow.
COPIED_SHARE = 0.25
VERDICTS = ("ok", "doubtful", "unreliable")


class Finding(NamedTuple):
    """A verdict other than ok, with its reason."""

    verdict: str
    note: Note


@dataclass(frozen=True)
class Diagnostics:
    """`verdict` is ok, doubtful or unreliable. `loo_coverage` is that of 90% intervals."""

    verdict: str = "ok"
    findings: tuple[Finding, ...] = ()
    acceptance_rate: float | None = None
    r_hat: float | None = None
    ess: float | None = None
    divergences: int | None = None
    pareto_k: float | None = None
    log_evidence_se: float | None = None
    loo_coverage: float | None = None
    step_size: float | None = None
    leapfrog_steps: int | None = None

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(finding.note.message for finding in self.findings)


def judged(diagnostics: Diagnostics, findings: Sequence[Finding]) -> Diagnostics:
    """The diagnostics under the worst of the findings."""
    worst_first = sorted(findings, key=lambda finding: -VERDICTS.index(finding.verdict))
    verdict = worst_first[0].verdict if findings else "ok"
    return replace(diagnostics, verdict=verdict, findings=tuple(worst_first))


def with_findings(
    diagnostics: Diagnostics, more: Sequence[Finding], first: bool = False
) -> Diagnostics:
    earlier = diagnostics.findings
    return judged(diagnostics, [*more, *earlier] if first else [*earlier, *more])


def loo_coverage(loo: LeaveOneOut | None) -> float | None:
    """The share of rows inside the 90% interval that the other rows give them."""
    if loo is None or loo.rank is None or not len(loo.rank):
        return None
    return coverage(loo.rank, 0.9)


def use_method(name: str, purpose: str = "to try another method") -> Remedy:
    return Remedy("model", "inference.method", name, purpose)


def remedies(problem: Problem, noise: bool = False) -> tuple[Remedy, ...]:
    """For a model that held-out rows fault. With `noise`, those for the error bars come first."""
    family, method = problem.family, problem.method.name
    of_noise = [
        (not problem.noise.extra, [Remedy("model", "noise.extra", True, "to learn more scatter")]),
        (
            problem.noise.precision is not None,
            [Remedy("model", "noise", None, "to have the noise learned")],
        ),
        (
            problem.noise.kind != "auto" and problem.observed.known_sd is None,
            [Remedy("model", "noise", None, "to have the kind of noise chosen")],
        ),
    ]
    other_noise = [
        Remedy("model", "noise.kind", "heteroscedastic", "if the scatter varies"),
        Remedy("model", "noise.kind", "student_t", "if there are outliers"),
        Remedy("model", "outcome.transform", "log", "if the scatter grows with the target"),
    ]
    lacks_term = [Remedy("model", "family", None, "to see whether the formula lacks a term")]
    of_model = [
        (bool(family.equation), other_noise if noise else lacks_term),
        (family.kind != "auto", [Remedy("model", "family", None, "to have a better model chosen")]),
        (
            problem.prior.precision is not None,
            [Remedy("model", "prior.precision", None, "to have the prior learned")],
        ),
    ]
    last = [
        (method not in ("laplace", "hmc"), [use_method("laplace"), use_method("hmc")]),
        (
            method == "laplace",
            [
                use_method("hmc", "to try a slower and more exact method"),
                Remedy("model", "outcome", ASK, "to say what values the target can take"),
            ],
        ),
        (True, [Remedy("model", "inference", None, "to blend more models")]),
    ]
    ordered = (of_noise + of_model if noise else of_model + of_noise) + last
    return tuple(next(found for applies, found in ordered if applies))


def copy_notes(problem: Problem) -> list[Note]:
    count = copies(problem.data)
    statement = (
        f"{count:,} of the {problem.rows:,} rows repeat another row exactly. They were held out "
        "together, but the fit counts each as a new measurement. If they are copies, remove them."
    )
    return [Note("duplicate_rows", statement, {"count": count, "rows": problem.rows})] * bool(count)


def copied_rows(problem: Problem) -> list[Finding]:
    many = copies(problem.data) >= COPIED_SHARE * problem.rows
    return [Finding("doubtful", note) for note in copy_notes(problem) if many]
