"""Where to search: what each feature may be set to."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from app.schemas.base import Name, Strict
from app.schemas.specs import Label


class Bound(Strict):
    """A range, a list of `levels`, or one `value`."""

    lower: float | Name | None = Field(None, description="By default the least in training.")
    upper: float | Name | None = Field(None, description="By default the greatest in training.")
    step: float | None = Field(
        None, gt=0, description="Between the values that can be set; in days, for a date."
    )
    levels: list[Label] | None = Field(
        None, min_length=1, max_length=1000, description="The only values that can be set."
    )
    value: Label | None = Field(
        None, description="Hold it here. `null` averages over its likely values."
    )

    @property
    def is_range(self) -> bool:
        return (self.lower, self.upper, self.step) != (None, None, None)

    @property
    def choices(self) -> list[Label | None] | None:
        if self.value is not None:
            return [self.value]
        if self.levels:
            return [*self.levels]
        return [None] if "value" in self.model_fields_set and not self.is_range else None

    @model_validator(mode="after")
    def _is_of_one_form(self) -> Self:
        if self.is_range + (self.levels is not None) + (self.value is not None) > 1:
            raise ValueError("A feature takes one of a range, levels or a value")
        return self


Bounds = Annotated[dict[Name, Bound], Field(max_length=2000)]
