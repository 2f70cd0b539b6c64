"""Why a row's prediction is what it is."""

from pydantic import BaseModel, Field

from app.schemas.base import Notice, Row
from app.schemas.predictions import RowSource
from app.schemas.specs import Label


class ExplanationRequest(RowSource):
    """The rows to explain."""

    label: Label | None = Field(
        None, description="The class whose probability is explained. Of two, by default the last."
    )


class Explanation(BaseModel):
    """baseline + the contributions = prediction."""

    baseline: float | None = Field(description="The mean prediction for the training rows.")
    contributions: dict[str, float | None] = Field(description="Shapley values, by feature.")
    prediction: float | None = Field(description="Its `mean`, or the class's probability.")
    sampling_error: float | None = Field(
        description="The largest standard error of a contribution, from sampling; 0 if exact."
    )
    row: Row = Field(description="The features' values.")
    extrapolating: bool = Field(description="Whether the row lies outside the training data.")


class Explanations(BaseModel):
    model_id: str
    target: str
    label: str | None = Field(description="The class whose probability is explained.")
    explanations: list[Explanation]
    warnings: list[Notice]
