"""Comparisons and averages of models."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

from app.schemas.base import Id, Notice, Strict


class SeveralModels(Strict):
    model_ids: list[Id] = Field(
        min_length=2, max_length=50, description="Ids or names of models of one target."
    )

    @field_validator("model_ids")
    @classmethod
    def _are_distinct(cls, model_ids: list[str]) -> list[str]:
        if len(set(model_ids)) < len(model_ids):
            raise ValueError("A model is listed twice. List each once")
        return model_ids


class ComparisonRequest(SeveralModels):
    dataset_id: Id | None = Field(
        None,
        description="Rows to score the models on. Without it, they must have been fitted to the "
        "same rows, each of which is left out in turn.",
    )


class AverageRequest(SeveralModels):
    weights: Literal["evidence", "stacking"] = Field(
        "evidence",
        description="`evidence` weighs each model by its probability. `stacking` finds the blend "
        "that best predicts each row from the others, and needs no evidence.",
    )


class Standing(BaseModel):
    model_id: str
    name: str | None = Field(None, description="The name by which the request listed it.")
    log_evidence: float | None
    probability: float | None = Field(
        description="By the evidence, among the models that have one, equally likely before."
    )
    elpd_loo: float | None = Field(
        description="The sum of ln p(target | x, the other rows), or over the rows of `dataset_id`."
    )
    elpd_se: float | None
    elpd_difference: float | None = Field(description="`elpd_loo` less the best; 0 or negative.")
    difference_se: float | None = Field(description="Its standard error, from paired rows.")
    stacking_weight: float | None = Field(description="Its share of an average by stacking.")
    log_likelihood: float | None = Field(None, description="With `dataset_id`: `elpd_loo` a row.")
    rmse: float | None = Field(None, description="With `dataset_id`, as in an evaluation.")
    crps: float | None = None
    coverage: float | None = Field(None, description="The share of rows in their 90% interval.")
    accuracy: float | None = None


class Comparison(BaseModel):
    models: list[Standing] = Field(description="The highest `elpd_loo` first.")
    row_count: int | None = Field(None, description="With `dataset_id`, the rows that were scored.")
    warnings: list[Notice]
