"""Store, extend, describe, rename and delete tables."""

from dataclasses import replace
from functools import partial

from app.modelling.costs import Cost, need
from app.modelling.report import warnings
from app.schemas.datasets import Dataset, DatasetPage, DatasetRows, UploadOptions
from app.schemas.forms import Form
from app.services import tables
from app.services.context import CELL_BYTES, CELL_SECONDS, Context
from app.storage import ids
from app.storage.records import DatasetRecord, Document
from app.tables.appending import appended
from app.tables.columns.data_warnings import ends_in_totals
from app.tables.table import Column, Table
from app.tables.text import fold
from core.values import Note

_PREVIEW_ROWS = 5


def create(
    context: Context, source: tables.Upload | DatasetRows, options: UploadOptions
) -> tuple[Dataset, bool]:
    """The dataset, and whether it is new."""
    return keep(context, tables.load(context, source, options), _name(source, options))


def add_rows(
    context: Context, dataset_id: str, source: tables.Upload | DatasetRows, options: UploadOptions
) -> tuple[Dataset, bool]:
    """The dataset of the old rows and then the new, and whether it is new."""
    record = context.store.get_dataset(dataset_id)
    name = options.name or record.name or _name(source, options)
    old = tables.read_stored(context, dataset_id)
    old = tables.with_styles(old, **context.store.spellings(dataset_id))
    old = replace(old, columns=tuple(_in_form(c, record.forms.get(c.name)) for c in old.columns))
    cells = old.row_count * len(old.columns)
    need(Cost("joined table", cells * CELL_SECONDS / 5, cells * CELL_BYTES))
    table = appended(old, partial(tables.load, context, source, options), context.limits)
    added = table.take(slice(old.row_count, None))
    if (
        isinstance(source, tables.Upload)
        and added.row_count
        and (ends_in_totals(added) or ends_in_totals(table))
    ):
        message = "The last row is the sum of those above it, so it was left out as totals."
        table = replace(
            table.take(slice(-1)), warnings=(*table.warnings, Note("totals_row", message))
        )
    return keep(context, table, name)


def rows(context: Context, dataset_id: str, offset: int, limit: int | None) -> Table:
    table = tables.read_stored(context, dataset_id)
    if offset or limit is not None:
        table = table.take(slice(offset, None if limit is None else offset + limit))
    need(Cost("answer", size=sum(column.values.nbytes for column in table.columns), kept=True))
    return table


def keep(context: Context, table: Table, name: str | None = None) -> tuple[Dataset, bool]:
    description = {
        "row_count": table.row_count,
        "columns": [
            {"name": c.name, "kind": c.kind, "missing": c.missing, "censored": c.censored}
            for c in table.columns
        ],
        "preview": table.preview(_PREVIEW_ROWS, utc=True),
        "sheets": table.sheets,
        "sheet": table.sheet,
        "warnings": warnings(table.warnings),
    }
    dataset_id = ids.dataset_id(table.content_id())
    forms = {column.name: column.form for column in table.columns if column.form}
    record, new = context.store.put_dataset(dataset_id, name, description, table.to_arrays(), forms)
    notes = warnings(table.warnings)
    if not new:
        if context.store.mend_dataset(dataset_id, table.to_arrays()):
            message = "The stored copy of this table was damaged, and has been replaced."
            notes += warnings([Note("table_mended", message)])
        missing = {c.name: c.style.missing for c in table.columns if c.style.missing}
        zones = {c.name: c.style.zone for c in table.columns if c.style.zone is not None}
        if missing or zones:
            context.store.add_spellings(dataset_id, missing, zones)
        context.store.add_forms(record, forms)
        if name and not record.name:
            record = context.store.rename_dataset(dataset_id, name)
    # Known values may come in another file, so what is said of the file is this reading's.
    record = replace(record, forms={column: form.stored() for column, form in forms.items()})
    return _describe(record, warnings=notes, sheets=table.sheets, sheet=table.sheet), new


def get(context: Context, dataset_id: str) -> Dataset:
    return _describe(context.store.get_dataset(dataset_id))


def page(context: Context, limit: int, cursor: str | None, search: str | None) -> DatasetPage:
    def wanted(record: DatasetRecord) -> bool:
        return matches(search or "", record.id, record.name)

    found = context.store.list_datasets(limit, cursor, wanted if search else None)
    return DatasetPage(items=[_describe(record) for record in found.items], next=found.next)


def rename(context: Context, dataset_id: str, name: str | None) -> Dataset:
    return _describe(context.store.rename_dataset(dataset_id, name))


def delete(context: Context, dataset_id: str, with_models: bool) -> None:
    for job_id in context.store.delete_dataset(dataset_id, with_models):
        context.dispatcher.wake(job_id)


def matches(search: str, identifier: str, *texts: str | None) -> bool:
    """Whether each word of a search starts the id or is in one of the texts, in any letter case."""
    folded = [fold(text) for text in texts if text]
    return all(
        ("_" in word and identifier.startswith(word)) or any(word in text for text in folded)
        for word in fold(search).split()
    )


def _name(source: tables.Upload | DatasetRows, options: UploadOptions) -> str | None:
    file_name = source.name if isinstance(source, tables.Upload) else None
    return options.name or "".join(filter(str.isprintable, file_name or ""))[:200] or None


def _in_form(column: Column, stored: Document | None) -> Column:
    if stored is None:
        return column
    form = Form(**stored)
    return replace(column, form=form, style=column.style.in_form(form))


def _describe(record: DatasetRecord, **changes: object) -> Dataset:
    fields = {"id": record.id, "name": record.name, "created_at": record.created_at}
    columns = [c | {"form": record.forms.get(c["name"], {})} for c in record.description["columns"]]
    return Dataset.model_validate(record.description | fields | {"columns": columns} | changes)
