"""What all requests and responses share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation


class Strict(BaseModel):
    """A request. Unknown fields and values of the wrong type are refused, never coerced."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# JSON has one kind of number, and some languages write 4 as 4.0.
WHOLE = BeforeValidator(_whole)

PRINTABLE = r"^[^\x00-\x1f]*$"

Id = Annotated[str, Field(min_length=1, max_length=100, pattern=PRINTABLE)]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Cell = str | float | bool | None
Row = dict[str, Cell]
# The table reader checks the cells, and names the row and column of one that is at fault.
Rows = list[SkipValidation[Row]]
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
