"""What a fit would do, known before it runs."""

from typing import Literal

from pydantic import BaseModel, Field

from app.schemas.base import Name, Notice, Task
from app.schemas.models import ModelRequest
from app.schemas.outcomes import FittedOutcome, OutcomeKind, TransformKind

Role = Literal[
    "target", "feature", "category", "group", "time", "known_error", "censoring", "left_out"
]


class PlanRequest(ModelRequest):
    """A model's request, in which `target` may be left out."""

    target: Name | None = Field(  # type: ignore[assignment]
        None, description="By default, the last column that can be predicted."
    )


class PlannedColumn(BaseModel):
    name: str
    role: Role = Field(description="A `category` and the `time` are features too.")
    reason: str | None = Field(description="Why it is left out.")


class PlannedOutcome(BaseModel):
    """What the target is taken to be. The fit settles on one of the `candidates`."""

    kind: OutcomeKind = Field(description="A target between 0 and 1 may yet end as `bounded`.")
    transform: TransformKind | None = Field(description="Null if the fit has to choose.")
    lower: float | None = Field(None, description="Of a bounded outcome.")
    upper: float | None = None
    candidates: list[FittedOutcome]


class Plan(BaseModel):
    target: str
    task: Task
    classes: list[str] | None
    outcome: PlannedOutcome | None = Field(description="Null for classes without an order.")
    rows_used: int
    columns: list[PlannedColumn] = Field(description="Every column, in the table's order.")
    parameters: list[str] | None = Field(description="Those of a curve.")
    warnings: list[Notice] = Field(description="Those that are known without fitting.")
