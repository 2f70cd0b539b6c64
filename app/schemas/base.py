"""What all requests and responses share."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, model_validator
from typing_extensions import TypedDict

from core.values import Action, Note, RequestStep

_MOST_FIELDS = 100


class Strict(BaseModel):
    """A request. Unknown fields and values of the wrong type are refused, never coerced."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, value: Any) -> Any:
        """Spares the memory of an error for each one."""
        if isinstance(value, dict) and len(value) > _MOST_FIELDS:
            remedy = Action("send_rows", "put it in `rows`", "if it is a table")
            statement = "An object has far too many fields."
            raise ValueError(Note("too_many_fields", statement, {}, (remedy,)))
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


class Remedy(TypedDict):
    """A change to one `field` of a request, or else an `action`."""

    step: NotRequired[
        Annotated[
            RequestStep,
            Field(description="Whose field it is: an upload's, a fit's, or a question's."),
        ]
    ]
    field: NotRequired[Annotated[str, Field(description="Dotted if it is nested.")]]
    change: NotRequired[
        Annotated[
            Literal["set", "add", "remove"],
            Field(description="To `add` and `remove`, the field and the value are lists."),
        ]
    ]
    value: NotRequired[
        Annotated[Any, Field(description="Null leaves the field out. If absent, you choose it.")]
    ]
    action: NotRequired[str]
    purpose: Annotated[str, Field(description='A clause: "to ..." or "if ...".')]
    instruction: Annotated[str, Field(description="What to do, in the API's terms.")]


class _Told(BaseModel):
    code: str
    statement: str = Field(description="What happened, in words that name no field or route.")
    facts: dict[str, Any] = Field(description="The plain values in the statement.")
    remedies: list[Remedy] = Field(description="The likeliest first.")


class Notice(_Told):
    """Something that was dropped, guessed or approximated, or that went wrong."""

    message: str = Field(description="The statement and its remedies, in the API's terms.")

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, value: Any) -> Any:
        """Releases to 0.2.0 stored only a code and a message."""
        if isinstance(value, dict) and "statement" not in value and {"code", "message"} <= {*value}:
            return value | Note.from_json(value).to_json()
        return value


class Page(BaseModel):
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


class FieldError(BaseModel):
    detail: str
    statement: str
    pointer: str = Field(description="A JSON pointer to the field, row or column at fault.")


class Problem(_Told):
    """An error, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str = Field(description="The statement and its remedies, in the API's terms.")
    errors: list[FieldError] = []
