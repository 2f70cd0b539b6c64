"""Routes for tables."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Body, Query, Request, Response
from fastapi.responses import PlainTextResponse

from app.api.admission import Stream
from app.api.bodies import FILE_BODY, OR_FILE
from app.api.parameters import ContextDep, Cursor, DatasetId, Limit, Search
from app.api.responses import CHUNK_VALUES, CSV, JSON, json_response, preferred
from app.api.routing import make_router
from app.schemas.base import Row
from app.schemas.datasets import (
    Dataset,
    DatasetChanges,
    DatasetPage,
    DatasetRows,
    StoredRows,
    UploadOptions,
)
from app.services import datasets, models
from app.services.example import example_csv, example_rows
from app.tables.table import Table
from app.tables.writing import table_chunks
from core.blocks import row_blocks

router = make_router("datasets")


class CsvResponse(PlainTextResponse):
    media_type = CSV


@router.post(
    "/datasets",
    status_code=201,
    responses={200: {"model": Dataset, "description": "The dataset was known already."}},
    openapi_extra=FILE_BODY,
)
def create_dataset(
    body: Annotated[DatasetRows, OR_FILE, Body(examples=[{"rows": example_rows(10)}])],
    options: Annotated[UploadOptions, Query()],
    context: ContextDep,
    response: Response,
) -> Dataset:
    """Store a table: JSON rows, or a CSV, TSV, xlsx, xls, ods or Parquet file, bare or in a form.

    The same values give the same id in every format. Read `warnings` for what was guessed.
    Values that are known already are a 200, and keep the `name` that they have.
    """
    dataset, new = datasets.create(context, body, options)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("/datasets")
def list_datasets(
    context: ContextDep, limit: Limit = 50, cursor: Cursor = None, q: Search = None
) -> DatasetPage:
    """List the stored tables, newest first. `q` searches their names."""
    return datasets.page(context, limit, cursor, q)


@router.get("/datasets/{dataset_id}")
def get_dataset(dataset_id: DatasetId, context: ContextDep) -> Dataset:
    """Describe a table: its columns, their kinds, and its first rows."""
    return datasets.get(context, dataset_id)


@router.patch("/datasets/{dataset_id}")
def rename_dataset(dataset_id: DatasetId, body: DatasetChanges, context: ContextDep) -> Dataset:
    """Give a table another name, or with `null` none. Its id stays."""
    return datasets.rename(context, dataset_id, body.name)


@router.post(
    "/datasets/{dataset_id}/rows",
    status_code=201,
    responses={200: {"model": Dataset, "description": "The dataset was known already."}},
    openapi_extra=FILE_BODY,
)
def add_rows(
    dataset_id: DatasetId,
    body: Annotated[DatasetRows, OR_FILE, Body(examples=[{"rows": example_rows(12)[10:]}])],
    options: Annotated[UploadOptions, Query()],
    context: ContextDep,
    response: Response,
) -> Dataset:
    """Store a new dataset: this one's rows, and then those sent, as JSON or a file.

    It has the id that uploading the whole table would give. This dataset stays as it is.
    """
    dataset, new = datasets.add_rows(context, dataset_id, body, options)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get(
    "/datasets/{dataset_id}/rows",
    response_model=StoredRows,
    responses={200: {"content": {CSV: {"schema": {"type": "string"}}}}},
)
def get_rows(
    dataset_id: DatasetId,
    context: ContextDep,
    request: Request,
    offset: Annotated[int, Query(ge=0, le=10**9, description="The rows to pass.")] = 0,
    limit: Annotated[int | None, Query(ge=1, le=10**9, description="By default, all.")] = None,
) -> Response:
    """Read a table's rows as they were understood: as JSON or, with `Accept: text/csv`, as CSV."""
    table = datasets.rows(context, dataset_id, offset, limit)
    if preferred(request, (JSON, CSV)) == CSV:
        return Stream(table_chunks(table), CSV)
    return json_response({"rows": record_blocks(table)})


def record_blocks(table: Table) -> Iterator[list[Row]]:
    blocks = row_blocks(table.row_count * bool(table.columns), len(table.columns) + 1, CHUNK_VALUES)
    return map(table.records, blocks)


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(
    dataset_id: DatasetId,
    context: ContextDep,
    with_models: Annotated[bool, Query(description="Delete its models too.")] = False,
) -> None:
    """Delete a table. One that a model uses is a 409, unless its models go with it.

    A model that has a name is a 409 either way, and then nothing is deleted.
    """
    datasets.delete(context, dataset_id, with_models)
    models.sweep_cache(context)


@router.get("/example.csv", response_class=CsvResponse)
async def get_example_table() -> str:
    """Get a made-up table to try the service on: the `strength` of tiles fired in three kilns."""
    return example_csv()
