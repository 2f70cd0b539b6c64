"""The table of a request, whether it came as a file, as rows or as a stored dataset."""

from dataclasses import dataclass

from app.errors import Fault, InvalidError
from app.schemas.datasets import DatasetRows, FileOptions
from app.schemas.predictions import RowSource
from app.services.context import Context
from app.tables.options import ReadOptions
from app.tables.reading import read_table, table_from_rows
from app.tables.table import Expected, Table

_FOR_FILES_ONLY = ("delimiter", "skip", "header", "sheet")
_LIGHT_ROWS = 1000
_LIGHT_BYTES = 1 << 16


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
    given = {
        name: tuple(value) if isinstance(value, list) else value
        for name in FileOptions.model_fields
        if (value := getattr(options, name, None)) not in (None, [])
    }
    reading, limits = ReadOptions(**given), context.limits  # type: ignore[arg-type]
    if isinstance(source, Upload):
        return read_table(source.content, source.content_type, reading, limits, expected)
    stored = source.dataset_id if isinstance(source, RowSource) else None
    for name in given:
        if stored is not None or name in _FOR_FILES_ONLY:
            detail = f"`{name}` is an option for reading a file, and none was sent. Leave it out."
            raise InvalidError(detail, [Fault(detail, f"/{name}")])
    if stored is not None:
        return Table.from_arrays(context.store.dataset_arrays(stored))
    return table_from_rows(source.rows or [], limits, expected, reading)


async def is_heavy(context: Context, source: Source) -> bool:
    """Whether work on this table belongs on the threads for large ones."""
    if isinstance(source, Upload):
        return len(source.content) > _LIGHT_BYTES
    if isinstance(source, RowSource) and (dataset_id := source.dataset_id) is not None:
        record = await context.run(lambda: context.store.get_dataset(dataset_id))
        return bool(record.description["row_count"] > _LIGHT_ROWS)
    return len(source.rows or ()) > _LIGHT_ROWS
