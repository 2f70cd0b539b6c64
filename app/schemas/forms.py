"""How a column's values were written."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Form(BaseModel, frozen=True):
    """What it takes to write a value as its table has it. The defaults are the plain form."""

    decimal: Literal[".", ","] = Field(".", description="The decimal mark.")
    thousands: Literal["", ",", ".", " ", "'"] = Field("", description="Between groups of digits.")
    decimals: int | None = Field(
        None, ge=0, le=64, description="The most digits seen after the mark: 1 for `12.5%`."
    )
    percent: bool = Field(False, description="Whether 0.55 is written as 55, before `suffix`.")
    prefix: str = Field("", max_length=20, description="Before the figure, such as `$`.")
    suffix: str = Field("", max_length=20, description="After the figure, such as `%` or ` kg`.")
    time: Literal["of_day", "duration"] | None = Field(
        None, description="If set, the values are hours, and 18.5 is written `18:30`."
    )
    seconds: bool = Field(False, description="Whether such a time is written `18:30:00`.")
    date_pattern: str | None = Field(
        None,
        max_length=40,
        description="Of a date, such as `DD.MM.YYYY HH:mm`. Its codes are YYYY, YY, MMM (Jan), "
        "MM, DD, HH, mm and ss.",
    )

    @property
    def is_plain(self) -> bool:
        """Whether it is how JSON has numbers and dates."""
        iso = (self.date_pattern or "Y").startswith("Y")
        return iso and self.stored().keys() <= {"decimals", "date_pattern"}

    @property
    def unit(self) -> str:
        return self.suffix.strip() or self.prefix.strip()

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)
