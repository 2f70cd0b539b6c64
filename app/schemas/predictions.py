"""Predictions and scores."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from app.schemas.base import Id, Notice, Row, Rows, Strict
from core.values import Action, Note

Probability = Annotated[float, Field(gt=0, lt=1)]
MOST_QUANTILES = 200
_NO_ROWS = Note(
    "no_rows",
    "The request must have either rows or a stored table, and not both.",
    {},
    (Action("send_rows", 'give either `dataset_id` or `rows`, as [{"x": 1.5}]', "to say which"),),
)


class RowSource(Strict):
    """Rows to use, given in place or as a stored dataset."""

    rows: Rows | None = None
    dataset_id: Id | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_one_source(cls, value: Any) -> Any:
        """Checked first, so that a bare row is told where it belongs."""
        if isinstance(value, dict) and (value.get("rows") is None) == (
            value.get("dataset_id") is None
        ):
            raise ValueError(_NO_ROWS)
        return value


class EvaluationRequest(RowSource):
    """Rows that carry the target."""


class PredictionRequest(RowSource):
    level: Probability = Field(0.9, description="The probability between `lower` and `upper`.")
    quantiles: list[Probability] = Field([], max_length=MOST_QUANTILES)
    thresholds: list[float] = Field(
        [], max_length=MOST_QUANTILES, description="Values to give `probability_above` for."
    )


class Answer(BaseModel):
    extrapolating: bool = Field(description="Whether the row lies outside the training data.")
    log_density: float | None = Field(
        description="ln p(target | x), if the row has the target: "
        "a probability for a count, a bound or the end of a range, and else a density."
    )


class NumberPrediction(Answer):
    """sd² = noise_sd² + weight_sd². Intervals and quantiles are those of the whole mixture."""

    mean: float | None
    median: float | None
    sd: float | None
    noise_sd: float | None = Field(description="The scatter of the measurements.")
    weight_sd: float | None = Field(
        description="The model's uncertainty, which shrinks as rows are added."
    )
    lower: float | None
    upper: float | None
    quantiles: list[float | None]
    probability_above: list[float | None] = Field(description="P(target > each threshold).")


class ClassPrediction(Answer):
    label: str | None
    probabilities: dict[str, float | None]
    disagreement: float | None = Field(
        description="The mutual information between label and weights, in nats."
    )


class Predictions(BaseModel):
    model_id: str
    predictions: list[NumberPrediction | ClassPrediction]
    warnings: list[Notice]


class Cells(BaseModel):
    model_id: str
    rows: list[Row] = Field(description='Dates are ISO 8601, and a bound is text such as "<5".')
    warnings: list[Notice]


class Evaluation(BaseModel):
    """Scores on labelled rows. Those of the other task are null."""

    model_id: str
    row_count: int = Field(description="The rows that were scored.")
    log_likelihood: float | None = Field(description="The mean of ln p(target | x).")
    rmse: float | None = None
    crps: float | None = None
    coverage: dict[str, float] | None = Field(
        None, description="The share of targets inside the 0.5, 0.9 and 0.95 intervals."
    )
    accuracy: float | None = None
    brier: float | None = None
    calibration_error: float | None = None
    warnings: list[Notice]
