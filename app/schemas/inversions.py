"""The unknown feature behind some readings."""

from typing import Literal

from pydantic import BaseModel, Field, InstanceOf

from app.schemas.base import Name, Notice, Row, Strict
from app.schemas.predictions import Probability


class InversionRequest(Strict):
    feature: Name = Field(description="The unknown, which is a number.")
    readings: list[float | Name] = Field(
        min_length=1,
        max_length=1000,
        description='Measurements of the target, all of one unknown. One may be a bound: "<0.5".',
    )
    row: InstanceOf[Row] = Field({}, description="The other features; `null` where unknown.")
    lower: float | None = Field(None, description="The least value to search.")
    upper: float | None = Field(None, description="The greatest value to search.")
    prior: Literal["auto", "flat"] = Field(
        "auto",
        description="`auto` is flat too, but on a log scale if the training values crowd towards "
        "0, as a dilution series does.",
    )
    level: Probability = Field(0.9, description="The probability between `lower` and `upper`.")


class Solution(BaseModel):
    """The unknown's distribution, if this is the right solution."""

    probability: float
    median: float
    mean: float
    sd: float
    lower: float
    upper: float


class Searched(BaseModel):
    lower: float
    upper: float


class Inversion(BaseModel):
    """The figures are null if no value that was searched gives the readings."""

    model_id: str
    feature: str
    median: float | None = Field(description="Of the likeliest solution.")
    mean: float | None = Field(description="Of the likeliest solution.")
    sd: float | None = Field(description="About `mean`, over all solutions.")
    lower: float | None = Field(description="Over all solutions.")
    upper: float | None = Field(description="Over all solutions.")
    solutions: list[Solution] = Field(description="The likeliest first.")
    searched: Searched
    warnings: list[Notice]
