"""What a finished fit reports. Figures are in the target's units."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from core.inference.laplace.approximation import Mode
from core.posterior import Posterior
from core.posterior.parametric import Parametric
from core.problem import Family, Problem
from core.validation import verdict
from core.validation.leave_one_out import LeaveOneOut, duplicate_notes
from core.validation.relevance import relevance
from core.validation.verdict import Diagnostics, Finding
from core.values import Array, Note


class Candidate(NamedTuple):
    """A model that `auto` tried, with its leave-one-out total and its share of the blend."""

    family: str
    hidden: tuple[int, ...]
    noise: str | None
    restarts: int
    elpd_loo: float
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
    first, with their `shares`. `sampled` is the family that chains run on.
    """

    leaders: list[Mode]
    modes: list[Mode]
    shares: Array
    sampled: Family
    chosen: Chosen | None
    notes: tuple[Note, ...]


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


def assemble(
    problem: Problem,
    members: Sequence[Parametric],
    shares: Array,
    loo: LeaveOneOut,
    *,
    measured: Diagnostics = Diagnostics(),  # noqa: B008 (it is immutable)
    findings: Sequence[Finding],
    notes: Sequence[Note],
    **figures: Any,
) -> Fitted:
    """Figures of single weights and of the noise are those of the first member."""
    groups = tuple(member.model.prior(problem).names for member in members)
    model, (precision, parameters) = members[0].model, members[0].hyperparameters()
    own = model.likelihood.figures(parameters, model.warp.scale)
    return Fitted(
        Posterior(tuple(members), shares, groups),
        weight_count=model.function.size,
        prior_precision=dict(zip(groups[0], precision.tolist(), strict=True)),
        likelihood_figures={name: values.tolist() for name, values in own.items()},
        relevance=relevance(problem.data, members, shares),
        loo=loo if problem.rows else None,
        diagnostics=verdict.judged(
            replace(measured, loo_coverage=verdict.loo_coverage(loo)),
            [*findings, *verdict.calibration(problem, loo)],
        ),
        notes=(*notes, *duplicate_notes(problem)),
        **figures,
    )


class Estimate(NamedTuple):
    """The size of a fit before it is made: weights, stored numbers, and arithmetic operations."""

    weights: int
    stored_values: float
    operations: float
