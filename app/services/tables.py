"""The table of a request, whether it came as a file, as rows or as a stored dataset."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from app.errors import InvalidError, NotFoundError, RowsAbsentError
from app.modelling.costs import Cost, need
from app.schemas.datasets import DatasetRows, FileOptions
from app.schemas.predictions import RowSource
from app.services.context import READ_SECONDS, Context
from app.services.packed_rows import unpacked
from app.tables.options import ReadOptions, option
from app.tables.reading import File, read_file, table_from_rows
from app.tables.table import Expected, Table
from core.values import Action, Note

_FOR_FILES_ONLY = ("delimiter", "skip", "skip_below", "header", "sheet", "encoding", "comment")


@dataclass(frozen=True)
class Upload:
    """A table file. `content_type` is None where the client did not really say."""

    content: bytes
    content_type: str | None
    name: str | None = None


Source = Upload | DatasetRows | RowSource


def load(
    context: Context,
    source: Source,
    options: FileOptions | None = None,
    expected: tuple[Expected, ...] | None = None,
) -> Table:
    """`expected` holds the columns of a trained model, which are then read by its types."""
    if isinstance(source, Upload):
        return load_file(context, source, options, expected).table
    given = _given(options)
    reading = ReadOptions(**given)
    stored = source.dataset_id if isinstance(source, RowSource) else None
    for name in given:
        if stored is not None or name in _FOR_FILES_ONLY:
            statement = "An option for reading a file was given, and no file was sent."
            remedy = option(name, None, "to use these rows")
            raise InvalidError.at(
                f"/{name}", Note("no_file", statement, {"option": name}, (remedy,))
            )
    if stored is not None:
        return read_stored(context, stored)
    return table_from_rows(unpacked(source.rows or []), context.limits, expected, reading)


def load_file(
    context: Context,
    upload: Upload,
    options: FileOptions | None,
    expected: tuple[Expected, ...] | None,
) -> File:
    reading = ReadOptions(**_given(options))
    return read_file(upload.content, upload.content_type, reading, context.limits, expected)


def _given(options: FileOptions | None) -> dict[str, Any]:
    if options is None or not options.model_fields_set:
        return {}
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name in FileOptions.model_fields
        if (value := getattr(options, name)) not in (None, [])
    }


def read_stored(context: Context, dataset_id: str | None) -> Table:
    """A dataset's table; one without rows for a model that has no dataset."""
    if dataset_id is None:
        return Table((), 0)
    size = context.store.size_of(dataset_id)
    need(Cost(f"table {dataset_id}", READ_SECONDS * size, 2 * size))
    table = Table.from_arrays(context.store.dataset_arrays(dataset_id))
    if any(column.kind == "date" and column.style.zone is None for column in table.columns):
        return with_styles(table, {}, context.store.spellings(dataset_id)["zones"])
    return table


def with_styles(table: Table, missing: dict[str, list[str]], zones: dict[str, int | str]) -> Table:
    """With what later uploads of its values added."""
    columns = (
        replace(c, style=c.style.extended(missing.get(c.name, ()), zones.get(c.name)))
        for c in table.columns
    )
    return replace(table, columns=tuple(columns))


def training_rows(context: Context, model_id: str) -> Table:
    """A model that came from a file may be without them."""
    dataset_id = context.store.get_model(model_id).dataset_id
    try:
        return read_stored(context, dataset_id)
    except NotFoundError:
        statement = "This needs the model's training rows, which did not come with its file."
        remedies = (
            Action(
                "upload_again",
                f"upload the table ({dataset_id}) to POST /v1/datasets",
                "to add them",
            ),
            Action("import_again", "import a file exported with its rows", "to add them"),
        )
        note = Note("rows_absent", statement, {"dataset_id": dataset_id}, remedies)
        raise RowsAbsentError(note) from None


def training_rows_if_stored(context: Context, model_id: str) -> Table | None:
    with suppress(RowsAbsentError):
        if (table := training_rows(context, model_id)).columns:
            return table
    return None
