"""What a feature does to the target."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from app.schemas.base import Id, Name, Notice, Rows, Strict
from app.schemas.predictions import Probability
from app.schemas.specs import Label
from core.values import Action, Note

Setting = str | int | float | bool


class EffectRequest(Strict):
    """Effects are averaged over `rows` or a dataset, and by default over the training rows."""

    feature: Name | None = Field(None, description="By default, each in turn.")
    start: Label | None = Field(
        None,
        alias="from",
        description="By default a number's lower quartile, or a category's commonest level. "
        "With `to` and one row, that row's own value.",
    )
    to: Label | None = Field(
        None, description="By default a number's upper quartile, or each other level."
    )
    rows: Rows | None = Field(None, description="One row asks what would happen to it.")
    dataset_id: Id | None = None
    label: Label | None = Field(
        None, description="The class whose probability changes. Of two, by default the last."
    )
    level: Probability = Field(0.9, description="The probability between `lower` and `upper`.")

    @model_validator(mode="before")
    @classmethod
    def _has_one_source_at_most(cls, value: Any) -> Any:
        if isinstance(value, dict) and None not in (value.get("rows"), value.get("dataset_id")):
            remedy = Action("send_rows", "send `rows` or a `dataset_id`", "to say which")
            statement = "The request has both rows and a stored table."
            raise ValueError(Note("conflicting_choices", statement, {}, (remedy,)))
        return value


class Effect(BaseModel):
    """The change in the expected target, or in a class's probability, with the rest held."""

    feature: str
    start: Setting = Field(alias="from")
    to: Setting
    mean: float | None
    sd: float | None
    lower: float | None
    upper: float | None
    probability_positive: float | None


class Effects(BaseModel):
    model_id: str
    target: str
    label: str | None = Field(description="The class whose probability changes.")
    level: float
    row_count: int = Field(description="The rows that were averaged over.")
    effects: list[Effect]
    note: str = Field(description="When an effect is a cause.")
    warnings: list[Notice]
