"""What to measure next."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.schemas.base import WHOLE, Notice
from app.schemas.predictions import ClassPrediction, NumberPrediction, RowSource
from app.schemas.specs import Label

Goal = Literal["learn", "maximize", "minimize"]


class SuggestionRequest(RowSource):
    """The rows are the candidates: experiments that could be run."""

    goal: Goal = Field(
        "learn", description="To improve the model, or to find a high or a low target."
    )
    count: Annotated[int, Field(ge=1, le=200), WHOLE] = Field(1, description="The batch's size.")
    label: Label | None = Field(
        None, description="The class to seek or to avoid. Of two, by default the last."
    )


class Suggestion(BaseModel):
    index: int = Field(description="The candidate's place among the rows, from 0.")
    score: float | None = Field(
        description="What it adds to the earlier picks: expected information in nats, expected "
        "improvement in the target's units or, for a class, the chance of being the first success."
    )
    prediction: NumberPrediction | ClassPrediction


class Suggestions(BaseModel):
    suggestions: list[Suggestion]
    warnings: list[Notice]
