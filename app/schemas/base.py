"""What all requests and responses share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, model_validator

_MOST_FIELDS = 100


class Strict(BaseModel):
    """A request. Unknown fields and values of the wrong type are refused, never coerced."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, value: Any) -> Any:
        """Spares the memory of an error for each one."""
        if isinstance(value, dict) and len(value) > _MOST_FIELDS:
            raise ValueError("An object has far too many fields. A table belongs in `rows`")
        return value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# JSON has one kind of number, and some languages write 4 as 4.0.
WHOLE = BeforeValidator(_whole)

PRINTABLE = r"^[^\x00-\x1f]*$"

Id = Annotated[str, Field(min_length=1, max_length=100, pattern=PRINTABLE)]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Names = Annotated[list[Name], Field(fail_fast=True)]
Cell = str | float | bool | None
Row = dict[str, Cell]
# The table reader checks the cells, and names the row and column of one that is at fault.
Rows = Annotated[list[InstanceOf[Row]], Field(fail_fast=True)]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Task = Literal["regression", "classification"]


class Notice(BaseModel):
    """Something that was dropped, guessed or approximated."""

    code: str
    message: str


class Page(BaseModel):
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


class FieldError(BaseModel):
    detail: str
    pointer: str = Field(description="A JSON pointer to the field, row or column at fault.")


class Problem(BaseModel):
    """An error, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str = Field(description="What to change.")
    errors: list[FieldError] = []
