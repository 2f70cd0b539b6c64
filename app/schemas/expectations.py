"""The mean of a formula of the weights."""

from typing import Annotated

from pydantic import BaseModel, Field

from app.schemas.base import WHOLE, Notice, Strict


class ExpectationRequest(Strict):
    formula: str = Field(
        description="Of `w[0]`, `w[1]`, … in the order of the posterior's `names`, or of those.",
        examples=["w[1] > 0"],
    )
    member: Annotated[int, Field(ge=0), WHOLE] | None = Field(
        None, description="One Laplace mode or one model of an average; by default, all."
    )
    level: float = Field(
        0.9, gt=0, lt=1, description="The probability between `lower` and `upper`."
    )


class Expectation(BaseModel):
    model_id: str
    mean: float | None
    sd: float | None = Field(description="The formula's deviation under the posterior.")
    median: float | None
    lower: float | None = Field(description="Of the central interval at `level`.")
    upper: float | None
    mcse: float | None = Field(
        description="The Monte Carlo error of `mean`: 0 for an exact sum, null if it is unknown."
    )
    warnings: list[Notice]
