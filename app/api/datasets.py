"""Routes for tables."""

from typing import Annotated

from fastapi import Body, Query, Response
from fastapi.responses import PlainTextResponse

from app.api.bodies import FILE_BODY, OR_FILE
from app.api.parameters import ContextDep, Cursor, DatasetId, Limit
from app.api.routing import make_router
from app.schemas.datasets import Dataset, DatasetPage, DatasetRows, UploadOptions
from app.services import datasets
from app.services.example import example_csv, example_rows

router = make_router("datasets")


class CsvResponse(PlainTextResponse):
    media_type = "text/csv"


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
    """
    dataset, new = datasets.create(context, body, options)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("/datasets")
def list_datasets(context: ContextDep, limit: Limit = 50, cursor: Cursor = None) -> DatasetPage:
    """List the stored tables, newest first."""
    return datasets.page(context, limit, cursor)


@router.get("/datasets/{dataset_id}")
def get_dataset(dataset_id: DatasetId, context: ContextDep) -> Dataset:
    """Describe a table: its columns, their kinds, and its first rows."""
    return datasets.get(context, dataset_id)


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: DatasetId, context: ContextDep) -> None:
    """Delete a table. One that a model uses is a 409."""
    datasets.delete(context, dataset_id)


@router.get("/example.csv", response_class=CsvResponse)
async def get_example_table() -> str:
    """Get a made-up table to try the service on: the `strength` of tiles fired in three kilns."""
    return example_csv()
