"""What a finished fit reports. Figures are in the target's units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from core import folds
from core.distributions import Distribution
from core.inference.laplace.approximation import Mode
from core.model import Drift
from core.posterior import Member, Points, Posterior
from core.posterior.parametric import Parametric
from core.problem import Family, Problem
from core.validation import leave_one_out, verdict
from core.validation.checks import Checks
from core.validation.held_out import Block, HeldOut
from core.validation.leave_one_out import LeaveOneOut
from core.validation.relevance import relevance
from core.validation.skill import Scored
from core.validation.verdict import Diagnostics, Finding
from core.values import Array, Note

# The most rows that leave-one-out is judged on.
JUDGED_ROWS = 2000
# Leave-one-out by reweighting fails for a row past this Pareto k. This share of the rows may fail.
PARETO_LIMIT, FAILED_SHARE = 0.7, 0.2


class Candidate(NamedTuple):
    """A model that `auto` tried, with its leave-one-out total and its share of the blend."""

    family: str
    hidden: tuple[int, ...]
    noise: str | None
    restarts: int
    elpd_loo: float | None
    weight: float
    left_out: tuple[str, ...]


class Chosen(NamedTuple):
    """The leading model of the posterior, why it was chosen, and what else was tried."""

    family: str
    hidden: tuple[int, ...]
    noise: str | None
    reason: str
    candidates: tuple[Candidate, ...]


class Selection(NamedTuple):
    """What the search hands to a method.

    `leaders` are the restarts of the best model. `modes` are all that are kept, the weightiest
    first, with their `shares`, and `others` the members that are no modes. `sampled` is the family
    that chains run on. For `stretch` and `drift`, see `core.auto.stacking`.
    """

    leaders: list[Mode]
    modes: list[Mode]
    shares: Array
    others: list[tuple[Member, float]]
    sampled: Family
    chosen: Chosen | None
    notes: tuple[Note, ...]
    held_out: HeldOut | None
    stretch: float
    drift: float


@dataclass(frozen=True)
class Fitted:
    """`prior_precision` is by group name and `relevance` by feature name. None is undefined.

    `scale` indexes the problem's `scales`.
    """

    posterior: Posterior
    weight_count: int
    log_evidence: float | None = None
    effective_parameters: float | None = None
    prior_precision: dict[str, float] = field(default_factory=dict)
    likelihood_figures: dict[str, Any] = field(default_factory=dict)
    relevance: dict[str, float] = field(default_factory=dict)
    loo: LeaveOneOut | None = None
    chosen: Chosen | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    notes: tuple[Note, ...] = ()
    scale: int = 0
    validation: dict[str, Any] | None = None


def assemble(
    problem: Problem,
    members: Sequence[tuple[Parametric, float]],
    selection: Selection | None,
    loo: LeaveOneOut,
    left_out: Callable[[Array], Distribution],
    *,
    measured: Diagnostics = Diagnostics(),  # noqa: B008 (it is immutable)
    findings: Sequence[Finding],
    notes: Sequence[Note],
    **figures: Any,
) -> Fitted:
    """Figures of single weights and of the noise are those of the first member.

    Where there were no folds, `left_out` predicts some rows, each from all the others.
    """
    posterior = _served(problem, members, selection)
    first, held_out = cast(Parametric, posterior.members[0]), selection and selection.held_out
    model, (precision, parameters) = first.model, first.hyperparameters()
    if held_out is None and problem.rows > 1:
        rows = np.arange(0, problem.rows, -(-problem.rows // JUDGED_ROWS))
        held_out = HeldOut([Block(rows, left_out(rows), np.arange(problem.rows))])
    findings, notes = (
        [*findings, *verdict.copied_rows(problem)],
        [*notes, *(selection.notes if selection else ())],
    )
    with np.errstate(all="ignore"):
        shares = relevance(problem.data, posterior)
        if held_out:
            checks = Checks(problem, held_out, Scored.of(problem, held_out))
            figures["validation"] = checks.figures
            findings, notes = findings + checks.findings(), notes + checks.notes()
            shares = shares if checks.skilful else dict.fromkeys(shares, 0.0)
            # Comparisons are by row, so folds of groups or of time cannot stand in there.
            if len(held_out.blocks) > 1 and folds.scheme(problem.data) == "rows":
                loo = held_out.by_row(problem) or loo
    own = model.likelihood.figures(parameters, model.warp.scale)
    return Fitted(
        posterior,
        weight_count=model.function.size,
        prior_precision=dict(zip(posterior.groups[0], precision.tolist(), strict=True)),
        likelihood_figures={name: values.tolist() for name, values in own.items()},
        relevance=shares,
        loo=loo if problem.rows else None,
        chosen=selection and selection.chosen,
        diagnostics=verdict.judged(
            replace(measured, loo_coverage=verdict.loo_coverage(loo)), findings
        ),
        notes=(*notes, *verdict.copy_notes(problem)),
        **figures,
    )


def of_points(
    problem: Problem,
    points: Points,
    selection: Selection | None,
    measured: Diagnostics,
    findings: list[Finding],
    notes: Sequence[Note] = (),
    **figures: Any,
) -> Fitted:
    """`assemble`, where leave-one-out comes from reweighting the points."""
    loo, shapes = leave_one_out.of_points(problem, points)
    failed = int((shapes > PARETO_LIMIT).sum())
    if failed > FAILED_SHARE * problem.rows and not (selection and selection.held_out):
        statement = (
            f"For {failed:,} rows, leaving the row out changes the fit too much to be judged from "
            f"these draws (Pareto k over {PARETO_LIMIT}), so the held-out scores flatter the "
            "model. More rows or a smaller model would help."
        )
        remedy = verdict.use_method("laplace", "to judge it without draws")
        note = Note("leave_one_out_unreliable", statement, {"count": failed}, (remedy,))
        findings = [*findings, Finding("doubtful", note)]
    elif failed > FAILED_SHARE * problem.rows:
        statement = (
            f"Pareto k is over {PARETO_LIMIT} for {failed:,} rows, so leave-one-out from these "
            "draws would flatter the model. Judge it by its held-out scores."
        )
        notes = [*notes, Note("leave_one_out_unreliable", statement, {"count": failed})]
    left_out = partial(leave_one_out.predictions, problem, points)
    return assemble(
        problem,
        [(points, 1.0)],
        selection,
        loo,
        left_out,
        measured=measured,
        findings=findings,
        notes=notes,
        **figures,
    )


def _served(
    problem: Problem, members: Sequence[tuple[Parametric, float]], selection: Selection | None
) -> Posterior:
    """With the corrections that held-out rows asked for."""
    groups = [member.model.prior(problem).names for member, _ in members]
    every: list[tuple[Member, float]] = list(members)
    if selection and selection.drift and (time := problem.data.time) is not None:
        drift = Drift(time, float(problem.x[:, time].max()), selection.drift)
        every = [(replace(m, model=replace(m.model, drift=drift)), share) for m, share in members]  # type: ignore[type-var]
    if selection:
        every = [(m.stretched(selection.stretch), share) for m, share in every + selection.others]
        groups += [()] * len(selection.others)
    shares = np.array([share for _, share in every])
    return Posterior(tuple(member for member, _ in every), shares / shares.sum(), tuple(groups))


class Estimate(NamedTuple):
    """The size of a fit before it is made: weights, stored numbers, and arithmetic operations."""

    weights: int
    stored_values: float
    operations: float
