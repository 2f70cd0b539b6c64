"""Whether what a file holds is what it claims: its ids, its request and its table."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from app.exports.archive import JSON_GROWTH, as_damage, damaged
from app.modelling.costs import Cost, need
from app.schemas.base import Notice
from app.schemas.comparisons import AverageRequest
from app.schemas.exports import Manifest, Zone
from app.schemas.models import ModelSpec
from app.storage import ids
from app.tables.columns.dates import strptime_format
from app.tables.options import TableLimits
from app.tables.table import Column, Kind, Table, iso_date
from core.values import Arrays


class _Style(BaseModel, strict=True):
    decimal: Literal[".", ","] | None
    unit: str
    day_first: bool | None
    date_format: str | None = Field(max_length=100)
    missing: list[str] = Field(fail_fast=True)
    zone: Zone | None = None


class _Column(BaseModel, strict=True):
    name: str
    kind: Kind
    levels: list[str] = Field(fail_fast=True)
    style: _Style


class _Description(BaseModel, strict=True):
    row_count: int = Field(ge=0)
    warnings: list[tuple[str, str] | Notice] = Field(fail_fast=True)
    columns: list[_Column] = Field(fail_fast=True)


def check_id(manifest: Manifest) -> None:
    """The id must be that of the request, under the writer's engine or an earlier one."""
    spec = dict(manifest.spec)
    with as_damage("its request is not that of a model"):
        if "model_ids" in spec:
            AverageRequest.model_validate(spec)
            dataset_id = None
        else:
            dataset_id = spec.pop("dataset_id")
            ModelSpec.model_validate(spec)
            if dataset_id != manifest.dataset_id:
                raise damaged("it names two tables")
        engines = range(manifest.engine, 0, -1)
        if manifest.id not in (ids.model_id(dataset_id, manifest.spec, each) for each in engines):
            raise damaged("its id is not that of its request")


def checked_table(arrays: Arrays, dataset_id: str | None, limits: TableLimits) -> Table:
    with as_damage("its table is not well formed"):
        text = arrays["description"]
        advice = "Export the model without its rows, and upload the table."
        need(Cost("table's labels", 2e-8 * text.nbytes, JSON_GROWTH * text.nbytes, advice=advice))
        described = _Description.model_validate_json(text.tobytes())
        limits.check_shape(described.row_count, len(described.columns))
        table = Table.from_arrays(arrays)
        distinct = len(set(table.names)) == len(table.names)
        if not distinct or not all(_is_sound(each, table.row_count) for each in table.columns):
            raise damaged("its table is not well formed")
        if ids.dataset_id(table.content_id()) != dataset_id:
            raise damaged("its table is not the model's")
        return table


def _is_sound(column: Column, rows: int) -> bool:
    """As reading a file leaves a column. It may raise instead."""
    values, bounds, strict = column.values, column.bounds, column.strict
    if values.dtype != np.float64 or values.shape != (rows,) or np.isinf(values).any():
        return False
    if column.style.date_format is not None:
        strptime_format(column.style.date_format)
    if bounds is not None or strict is not None:
        if column.kind != "number" or bounds is None or strict is None:
            return False
        forms = bounds.dtype.name, bounds.shape, strict.dtype.name, strict.shape
        if forms != ("float64", (2, rows), "bool", (rows,)) or np.isinf(bounds).any():
            return False
        if not np.isnan(values[column.is_censored]).all():
            return False
    known = values[~np.isnan(values)]
    if column.kind in ("category", "text"):
        return bool(np.isin(known, np.arange(len(column.levels))).all())
    if column.kind == "date" and len(known):
        iso_date(known.min())
        iso_date(known.max())
    return not column.levels
