"""What to measure next."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

from app.schemas.base import WHOLE, Notice, Row
from app.schemas.bounds import Bounds
from app.schemas.predictions import ClassPrediction, NumberPrediction, RowSource
from app.schemas.specs import Label
from core.values import Action, Note

Goal = Literal["learn", "maximize", "minimize"]


class SuggestionRequest(RowSource):
    """The candidates, experiments that could be run, are the rows or any within `bounds`."""

    bounds: Bounds | None = Field(
        None, description="By feature. Others range over their training values, as all do with {}."
    )
    goal: Goal = Field(
        "learn", description="To improve the model, or to find a high or a low target."
    )
    count: Annotated[int, Field(ge=1, le=200), WHOLE] = Field(1, description="The batch's size.")
    label: Label | None = Field(
        None, description="The class to seek or to avoid. Of two, by default the last."
    )

    @model_validator(mode="before")
    @classmethod
    def _has_one_source(cls, value: Any) -> Any:
        sources = "rows", "dataset_id", "bounds"
        if isinstance(value, dict) and sum(value.get(name) is not None for name in sources) != 1:
            instruction = 'give one of `rows`, as [{"x": 1.5}], `dataset_id` or `bounds`'
            statement = "The candidates must be one of rows, a stored table, or bounds."
            remedy = Action("send_rows", instruction, "to say which")
            raise ValueError(Note("no_rows", statement, {}, (remedy,)))
        return value


class Suggestion(BaseModel):
    index: int = Field(
        description="The candidate's place among the rows, from 0; with `bounds`, its rank."
    )
    row: Row | None = Field(None, description="With `bounds`: the settings to measure at.")
    score: float | None = Field(
        description="What it adds to the earlier picks: expected information in nats, expected "
        "improvement in the target's units or, for a class, the chance of being the first success."
    )
    prediction: NumberPrediction | ClassPrediction


class Suggestions(BaseModel):
    model_id: str
    suggestions: list[Suggestion]
    warnings: list[Notice]
