"""Stored tables, and the options for reading a file."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.schemas.base import PRINTABLE, Notice, Page, Row, Rows, Strict
from app.schemas.forms import Form
from app.schemas.predictions import MOST_QUANTILES, Probability


class DatasetRows(Strict):
    rows: Rows


class StoredRows(BaseModel):
    rows: list[Row] = Field(description='Dates are ISO 8601, and a bound is text such as "<5".')


class FileOptions(BaseModel):
    """Query options for a file body. What is left out is worked out from the file."""

    delimiter: str | None = Field(None, max_length=20, description="Between cells, such as `;`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    skip: int | None = Field(None, ge=0, le=10**9, description="Lines to pass before the header.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    sheet: str | None = Field(None, max_length=200, description="The sheet of a workbook.")
    missing: list[str] = Field([], max_length=100, description="A spelling of a missing value.")
    date_format: str | None = Field(None, max_length=100, description="Such as `%d/%m/%Y`.")
    encoding: str | None = Field(
        None, max_length=40, description="Of a text file, such as `shift_jis` or `cp1251`."
    )
    comment: str | None = Field(
        None, max_length=20, description="What starts a comment line: `#` unless given, or empty."
    )
    skip_below: int | None = Field(
        None, ge=0, le=10**9, description="Lines to pass under the header, such as units."
    )


class UploadOptions(FileOptions):
    name: str | None = Field(None, max_length=200, pattern=PRINTABLE, description="A label.")


class PredictionOptions(FileOptions):
    layout: Literal["original"] | None = Field(
        None, description="`original` returns the rows in their own form, with columns added."
    )
    level: Probability | None = Field(None, description="As in the body, for a file.")
    quantiles: list[Probability] = Field(
        [], max_length=MOST_QUANTILES, description="As in the body, for a file."
    )
    thresholds: list[Annotated[float, Field(allow_inf_nan=False)]] = Field(
        [], max_length=MOST_QUANTILES, description="As in the body, for a file."
    )


class Column(BaseModel):
    name: str
    kind: Literal["number", "category", "date", "text"]
    missing: int = Field(description="The number of cells without a value or a bound.")
    censored: int = Field(0, description="The number of cells that are bounds, such as `<5`.")
    form: Form = Form()


class DatasetChanges(Strict):
    name: str | None = Field(min_length=1, max_length=200, pattern=PRINTABLE)


class Dataset(BaseModel):
    id: str = Field(description="A hash of the columns' names and values.")
    name: str | None
    row_count: int
    columns: list[Column]
    preview: list[Row] = Field(
        description="The first rows, as they were read. A time that had a zone is in UTC, "
        "without one. To send times back, take them from the dataset's `rows`, which keep it."
    )
    sheets: list[str] = Field([], description="Those of the workbook that it came from.")
    sheet: str | None = Field(None, description="The one that was read.")
    warnings: list[Notice]
    created_at: datetime


class DatasetPage(Page):
    items: list[Dataset]
