"""What a finished fit reports. Figures are in the units of the problem's y."""

from dataclasses import dataclass, field
from typing import NamedTuple

from core.posterior import Posterior
from core.values import Array, Note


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


class LeaveOneOut(NamedTuple):
    """For each training row, predicted from the others: ln p(y), and for numbers P(Y ≤ y)."""

    log_density: Array
    rank: Array | None = None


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


@dataclass(frozen=True)
class Fitted:
    """`prior_precision` is by group name and `relevance` by feature name. None is undefined."""

    posterior: Posterior
    weight_count: int
    log_evidence: float | None = None
    effective_parameters: float | None = None
    prior_precision: dict[str, float] = field(default_factory=dict)
    noise_precision: float | None = None
    noise_dof: float | None = None
    relevance: dict[str, float] = field(default_factory=dict)
    loo: LeaveOneOut | None = None
    chosen: Chosen | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    notes: tuple[Note, ...] = ()


class Estimate(NamedTuple):
    """The size of a fit before it is made: weights, stored numbers, and arithmetic operations."""

    weights: int
    stored_values: float
    operations: float
