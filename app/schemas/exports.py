"""The manifest of an exported model. It comes from outside, so every field is checked."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from app.schemas.base import PRINTABLE, Notice
from app.schemas.models import Diagnostics, Summary

Zone = Annotated[int, Field(gt=-86400, lt=86400)] | Annotated[str, Field(pattern="^none$")]
ArrayNames = Annotated[list[Annotated[str, Field(max_length=100)]], Field(fail_fast=True)]


class Report(BaseModel):
    summary: Summary
    diagnostics: Diagnostics
    warnings: list[Notice]


class Origin(BaseModel):
    """What the first service knew of the table, beyond its values."""

    dataset_name: str | None = Field(max_length=200, pattern=PRINTABLE)
    missing: dict[str, list[str]]
    zones: dict[str, Zone]


class Manifest(BaseModel):
    """`model` and `table` name the arrays of each, in the order of their files."""

    format: int
    model_format: int
    engine: int = Field(ge=1, le=1000)
    errorbar: str
    id: str = Field(pattern="^m_[0-9a-f]{24}$")
    dataset_id: str | None = Field(pattern="^ds_[0-9a-f]{24}$")
    spec: dict[str, Any]
    report: Report
    origin: Origin
    model: ArrayNames
    table: ArrayNames | None
