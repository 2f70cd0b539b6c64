"""Store, describe and delete tables."""

from app.modelling.report import warnings
from app.schemas.datasets import Dataset, DatasetPage, DatasetRows, UploadOptions
from app.services import tables
from app.services.context import Context
from app.storage import ids
from app.storage.records import DatasetRecord
from app.tables.table import Table
from core.values import Note

_PREVIEW_ROWS = 5


def create(
    context: Context, source: tables.Upload | DatasetRows, options: UploadOptions
) -> tuple[Dataset, bool]:
    """The dataset, and whether it is new."""
    file_name = source.name if isinstance(source, tables.Upload) else None
    name = options.name or "".join(filter(str.isprintable, file_name or ""))[:200] or None
    return keep(context, tables.load(context, source, options), name)


def keep(context: Context, table: Table, name: str | None = None) -> tuple[Dataset, bool]:
    description = {
        "row_count": table.row_count,
        "columns": [
            {"name": c.name, "kind": c.kind, "missing": c.missing, "censored": c.censored}
            for c in table.columns
        ],
        "preview": table.preview(_PREVIEW_ROWS, utc=True),
        "warnings": warnings(table.warnings),
    }
    dataset_id = ids.dataset_id(table.content_id())
    record, new = context.store.put_dataset(dataset_id, name, description, table.to_arrays())
    # Known values may come in a file with other faults, so the warnings are this reading's.
    notes = warnings(table.warnings)
    if not new:
        if context.store.mend_dataset(dataset_id, table.to_arrays()):
            message = "The stored copy of this table was damaged, and has been replaced."
            notes += warnings([Note("table_mended", message)])
        if spellings := {c.name: c.style.missing for c in table.columns if c.style.missing}:
            context.store.add_missing(dataset_id, spellings)
    return _describe(record, warnings=notes), new


def get(context: Context, dataset_id: str) -> Dataset:
    return _describe(context.store.get_dataset(dataset_id))


def page(context: Context, limit: int, cursor: str | None) -> DatasetPage:
    found = context.store.list_datasets(limit, cursor)
    return DatasetPage(items=[_describe(record) for record in found.items], next=found.next)


def delete(context: Context, dataset_id: str) -> None:
    context.store.delete_dataset(dataset_id)


def _describe(record: DatasetRecord, **changes: object) -> Dataset:
    fields = {"id": record.id, "name": record.name, "created_at": record.created_at}
    return Dataset.model_validate(record.description | fields | changes)
