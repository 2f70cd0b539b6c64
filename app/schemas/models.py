"""A request to fit a model, and the model that comes of it."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.schemas.base import WHOLE, Name, Names, Notice, Page, Status, Strict, Task
from app.schemas.forms import Form
from app.schemas.inference import ExactInference, Inference, LaplaceInference
from app.schemas.outcomes import Censoring, FittedOutcome, NumberOutcome, Outcome
from app.schemas.predictions import RowSource
from app.schemas.specs import AutoFamily, AutoNoise, Family, GaussianPrior, Label, Noise, Prior


class ModelSpec(Strict):
    """Everything about a fit but its rows."""

    target: Name = Field(description="The column to predict.")
    features: Names | None = Field(
        None, description="The columns to predict from; by default, every usable one."
    )
    leave_out: Names = Field(
        [], description="Columns that are no features. The rest stay as they are."
    )
    categorical: Names = Field([], description="Number columns to treat as categories.")
    task: Task | None = Field(
        None, description="By default, text, booleans and a column of 0 and 1 are classes."
    )
    classes: list[Label] | None = Field(
        None,
        min_length=2,
        max_length=10_000,
        description="All the classes, if the rows do not show them all.",
    )
    outcome: Outcome = Field(
        default_factory=NumberOutcome, description="What values the target can take."
    )
    censored: Censoring | None = Field(
        None, description="Target cells such as `<0.5` and `>8064` are bounds without it."
    )
    group: Name | None = Field(
        None,
        description="A column whose rows belong together. A new or empty level is a new group.",
    )
    time: Name | None = Field(
        None, description="A date or number column that orders the rows. Later rows are forecasts."
    )
    family: Family = Field(default_factory=AutoFamily, description="By default, `auto`.")
    prior: Prior = Field(default_factory=GaussianPrior, description="By default, α is learned.")
    noise: Noise = Field(
        default_factory=AutoNoise, description="For regression; by default, `auto`."
    )
    standardize: bool = Field(
        True, description="Whether α speaks of standardised inputs and target, or of raw numbers."
    )
    inference: Inference = Field(
        default_factory=LaplaceInference,
        description="By default, `laplace`; for hypotheses, `exact`.",
    )
    effort: Literal["standard", "quick"] = Field(
        "standard", description="`quick` is several times faster, and a little less accurate."
    )
    seed: Annotated[int, Field(ge=0, le=2**53), WHOLE] = 0

    @model_validator(mode="after")
    def _enumerates_hypotheses_by_default(self) -> Self:
        if self.family.kind == "hypotheses" and "inference" not in self.model_fields_set:
            self.inference = ExactInference()
        return self


class ModelRequest(ModelSpec, RowSource):
    """`dataset_id` or `rows`, and `target`, are a whole request."""


class Feature(BaseModel):
    """What a form needs to ask for a feature."""

    name: str
    kind: Literal["number", "category", "date"]
    levels: list[str] | None = Field(None, description="A category's values in training.")
    lower: float | str | None = Field(None, description="The least number or date in training.")
    upper: float | str | None = Field(None, description="The greatest.")
    typical: float | str | None
    form: Form = Form()


class LeaveOneOut(BaseModel):
    """The sum of ln p(target | x, the other rows) over the training rows, with its error."""

    elpd: float | None
    se: float | None


class Shape(BaseModel):
    family: str
    hidden: list[int]
    noise: str | None


class Candidate(Shape):
    restarts: int
    elpd_loo: float | None
    weight: float = Field(description="Its share of the blend.")
    left_out: list[str] = Field([], description="The features that it does without.")


class Chosen(Shape):
    """The leading model, why `auto` chose it, and what else was tried."""

    reason: str
    candidates: list[Candidate]


class Member(BaseModel):
    model_id: str
    weight: float


class Baseline(BaseModel):
    """Scores of predictions that ignore the features."""

    rmse: float | None
    crps: float | None
    log_likelihood: float | None
    accuracy: float | None


class Validation(BaseModel):
    """How the model does on rows that it did not learn from, in the target's units."""

    scheme: Literal["rows", "groups", "time"] = Field(description="How the rows were held out.")
    rows: int
    skill: float | None = Field(description="1 − loss ÷ the baseline's, by CRPS or log loss.")
    rmse: float | None
    r2: float | None
    crps: float | None
    log_likelihood: float | None
    coverage: float | None = Field(description="The share of rows inside their 90% interval.")
    accuracy: float | None
    baseline: Baseline


class Parameter(BaseModel):
    """A constant of a curve, with its 90% interval."""

    name: str
    estimate: float | None = Field(description="The best fit; for draws and grids, the median.")
    sd: float | None
    lower: float | None
    upper: float | None


class Summary(BaseModel):
    task: Task
    target: str
    target_form: Form = Form()
    classes: list[str] | None
    features: list[str]
    feature_details: list[Feature]
    rows_used: int
    outcome: FittedOutcome | None = Field(None, description="Null for classes without an order.")
    log_features: list[str] = Field([], description="The features that are taken in logs.")
    parameters: list[Parameter] | None = Field(None, description="Those of a curve.")
    weight_count: int | None = None
    seconds: float | None = Field(None, description="From the start of the job to its end.")
    cpu_seconds: float | None = Field(None, description="Summed over the workers.")
    log_evidence: float | None = Field(None, description="ln p(y | X), given the fitted α and β.")
    effective_parameters: float | None = None
    prior_precision: dict[str, float | None] = Field({}, description="α, by group.")
    noise_precision: float | None = Field(
        None, description="β: 1/sd² of the noise, on the scale of `outcome.transform`."
    )
    cut_points: list[float] | None = Field(None, description="Between ordered classes.")
    noise_dof: float | None = Field(None, description="The degrees of freedom of Student-t noise.")
    relevance: dict[str, float | None] = Field(
        {}, description="Each feature's share of what shuffling one does; all 0 without skill."
    )
    validation: Validation | None = None
    group_levels: list[str] | None = Field(None, description="The groups: the first 200.")
    group_sd: dict[str, float | None] | None = Field(
        None, description="The spread between groups: of the intercept, and by each input."
    )
    loo: LeaveOneOut | None = None
    chosen: Chosen | None = None
    members: list[Member] | None = Field(None, description="Of an average; the weightiest first.")


class Finding(Notice):
    """One reason for a verdict."""

    verdict: Literal["doubtful", "unreliable"]


class Diagnostics(BaseModel):
    verdict: Literal["ok", "doubtful", "unreliable"]
    reasons: list[str] = Field(description="What is in doubt, and what to try.")
    findings: list[Finding] = Field(description="The same, with their facts and remedies.")
    acceptance_rate: float | None = None
    r_hat: float | None = None
    ess: float | None = None
    divergences: int | None = None
    pareto_k: float | None = None
    log_evidence_se: float | None = Field(None, description="That of importance sampling.")
    loo_coverage: float | None = Field(None, description="That of leave-one-out 90% intervals.")
    step_size: float | None = None
    leapfrog_steps: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, value: Any) -> Any:
        """Releases to 0.2.0 stored only the reasons."""
        if isinstance(value, dict) and "findings" not in value and "reasons" in value:
            verdict = value.get("verdict")
            found = [{"code": verdict, "message": r, "verdict": verdict} for r in value["reasons"]]
            return value | {"findings": found}
        return value


class Model(BaseModel):
    """`summary` and `diagnostics` are null until the model has succeeded."""

    id: str
    status: Status
    job_id: str
    dataset_id: str | None
    dataset_name: str | None = None
    names: list[str] = Field([], description="The names that stand for it now.")
    spec: dict[str, Any] = Field(description="The request, with its defaults.")
    warnings: list[Notice]
    error: str | None = Field(description="Why the fit failed, and what to change.")
    failure: Notice | None = Field(None, description="The same, with its facts and remedies.")
    summary: Summary | None
    diagnostics: Diagnostics | None
    created_at: datetime


class ModelPage(Page):
    items: list[Model]
