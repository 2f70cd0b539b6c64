"""What values the target can take, and which rows give only a bound."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.schemas.base import Name, Strict
from app.schemas.specs import Label, tagged

Transform = Annotated[
    Literal["auto", "none", "log"],
    Field(description="The scale to fit on. `auto` takes the one that predicts best."),
]
OutcomeKind = Literal["real", "positive", "nonnegative", "count", "bounded", "ordinal"]
TransformKind = Literal["none", "log", "sqrt", "softplus", "logit"]
End = Annotated[float, Field(ge=-1e100, le=1e100)]


class NumberOutcome(Strict):
    """`nonnegative` may be exactly 0. `auto` is inferred under the family `auto`, and else
    `real`."""

    kind: Literal["auto", "real", "positive", "nonnegative", "count"] = "auto"
    transform: Transform = "auto"


class BoundedOutcome(Strict):
    """A number in a range, such as a share or a percentage. The ends may occur."""

    kind: Literal["bounded"] = "bounded"
    lower: End = 0
    upper: End = 1
    transform: Transform = "auto"


class OrdinalOutcome(Strict):
    """Classes that have an order, such as grades. It answers as classes do."""

    kind: Literal["ordinal"] = "ordinal"
    levels: list[Label] | None = Field(
        None, min_length=2, max_length=1000, description="In order. Numbers need no listing."
    )
    transform: Literal["auto", "none"] = "auto"


Outcome = Annotated[
    NumberOutcome | BoundedOutcome | OrdinalOutcome,
    Field(discriminator="kind"),
    tagged("kind", "auto"),
]


class Censoring(Strict):
    """Where `column` has `value`, the target is only a bound. The column is no feature."""

    column: Name
    value: Label
    side: Literal["right", "left"] = Field(
        "right", description="`right`: the true value is at least the target. `left`: at most."
    )


class FittedOutcome(BaseModel):
    """What the target was taken to be."""

    kind: OutcomeKind
    transform: TransformKind
    shift: float | None = Field(
        None, description="What is added to the target before its log or root is taken."
    )
    lower: float | None = Field(None, description="Of a bounded outcome.")
    upper: float | None = None
    step: float | None = Field(None, description="What the values were taken to be rounded to.")
