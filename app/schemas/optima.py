"""The best settings."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.schemas.base import WHOLE, Id, Notice, Row, Strict
from app.schemas.bounds import Bounds
from app.schemas.pictures import PictureOptions
from app.schemas.predictions import ClassPrediction, NumberPrediction, Probability
from app.schemas.specs import Label
from core.values import ASK, Note, Remedy

Labels = Label | Annotated[list[Label], Field(min_length=1, max_length=1000)]


class Objective(Strict):
    model_id: Id
    goal: Literal["maximize", "minimize", "target"] = Field(
        description="For the expected target, or for the probability of `label`."
    )
    value: float | None = Field(None, description="The `target`.")
    label: Labels | None = Field(
        None, description="For classes: one, or any of several. Of two, by default the last."
    )

    @model_validator(mode="after")
    def _has_a_value_for_a_target(self) -> Self:
        if (self.goal == "target") != (self.value is not None):
            statement = "A value to hit goes with the goal of a target, and with no other."
            value = ASK if self.value is None else None
            remedy = Remedy("question", "objective.value", value, "to keep this goal")
            raise ValueError(Note("invalid_value", statement, {}, (remedy,)))
        return self


class Constraint(Strict):
    """What one new measurement must be."""

    model_id: Id
    above: float | None = None
    below: float | None = None
    label: Labels | None = Field(None, description="For classes: one, or any of several.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if (self.above is None and self.below is None) == (self.label is None):
            raise ValueError(
                "A constraint needs a limit above or below for a number, or a label for classes"
            )
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("The limit to stay above must be less than the limit to stay below")
        return self


class OptimaRequest(Strict):
    objective: Objective | None = Field(
        None, description="Without one, the chance of meeting all constraints is maximised."
    )
    constraints: list[Constraint] = Field([], max_length=20)
    bounds: Bounds = Field({}, description="By feature. Others range over their training values.")
    confidence: Probability = Field(
        0.8, description="The least chance that all constraints hold together."
    )
    count: Annotated[int, Field(ge=1, le=20), WHOLE] = Field(
        1, description="Each later one is the best that lies apart from those before it."
    )
    level: Probability = Field(0.9, description="Of the predictions' intervals.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.objective is None and not self.constraints:
            fields = "objective", "constraints"
            remedies = tuple(Remedy("question", field, ASK, "to say what") for field in fields)
            raise ValueError(Note("invalid_value", "There is nothing to search for.", {}, remedies))
        return self


class ConstraintAnswer(BaseModel):
    probability: float | None = Field(description="That one new measurement meets it.")
    prediction: NumberPrediction | ClassPrediction


class Optimum(BaseModel):
    row: Row
    prediction: NumberPrediction | ClassPrediction | None = Field(description="The objective's.")
    probability: float | None = Field(description="Of meeting all constraints; 1 without any.")
    constraints: list[ConstraintAnswer]


class Optima(BaseModel):
    model_ids: dict[str, str] = Field(description="The id of each model that the request named.")
    optima: list[Optimum]
    warnings: list[Notice]


class OptimaPicture(PictureOptions):
    feature: list[str] = Field(
        [],
        max_length=2,
        description="One or two to draw along. By default, those that matter most at the optimum.",
    )
