"""Write a model to a file, and store one from a file."""

from contextlib import suppress
from importlib.metadata import version

from app.errors import ConflictError, InvalidError, NotFoundError
from app.exports import archive, checks, trial
from app.exports.archive import Contents
from app.modelling import formats
from app.modelling.costs import Cost, need
from app.schemas.exports import Manifest
from app.schemas.models import Model
from app.services import datasets, models, tables
from app.services.context import READ_SECONDS, Context
from app.storage import ids
from app.storage.records import ACTIVE, ModelRecord
from core.values import Arrays, Note


def export(context: Context, model_id: str, rows: bool) -> bytes:
    record = models.succeeded(context, model_id)
    model, table = _arrays(context, record), None
    if rows and record.dataset_id:
        table = tables.training_rows(context, model_id).to_arrays()
    manifest = {
        "format": archive.FORMAT,
        "model_format": formats.FORMAT,
        "engine": max(ids.ENGINE_REVISION, (record.origin or {}).get("engine", 0)),
        "errorbar": version("errorbar"),
        "id": record.id,
        "dataset_id": record.dataset_id,
        "spec": record.spec,
        "report": record.report,
        "origin": models.origin(context, record),
        "model": list(model),
        "table": table and list(table),
    }
    return archive.write(Contents(Manifest.model_validate(manifest), model, table))


def import_file(context: Context, content: bytes) -> tuple[Model, bool]:
    """The model, and whether it is new. Nothing is stored until all of the file has passed."""
    manifest, arrays, rows = archive.read(content, context.limits)
    checks.check_id(manifest)
    table = (
        None if rows is None else checks.checked_table(rows, manifest.dataset_id, context.limits)
    )
    new = False
    if not _is_stored(context, manifest.id, arrays):
        if not trial.survives(arrays, manifest.report.summary.target):
            if manifest.engine > ids.ENGINE_REVISION:
                raise InvalidError(archive.NEWER)
            raise archive.damaged("its model does not predict, within the memory for its size")
        report = manifest.report.model_dump(mode="json")
        origin = manifest.origin.model_dump() | {"engine": manifest.engine}
        _, new = context.store.publish(
            manifest.id, manifest.dataset_id, manifest.spec, report, arrays, origin
        )
        if not new:  # Another request took the id meanwhile.
            _is_stored(context, manifest.id, arrays)
    if table is not None:
        datasets.keep(context, table, manifest.origin.dataset_name)
    return models.describe(context.store.get_model(manifest.id)), new


def _is_stored(context: Context, model_id: str, arrays: Arrays) -> bool:
    """Refuses if the id is taken by another model."""
    with suppress(NotFoundError):
        record = context.store.get_model(model_id)
        if record.status in ACTIVE:
            statement = (
                f"The model {model_id} is being fitted here. Wait for it, or cancel it first."
            )
            raise ConflictError(Note("model_not_ready", statement, {"model_id": model_id}))
        if record.status != "succeeded":
            return False
        own = _arrays(context, record)
        if own.keys() != arrays.keys() or any(
            own[name].tobytes() != array.tobytes() for name, array in arrays.items()
        ):
            statement = (
                f"The service has a model {model_id} whose numbers differ from the file's, as "
                "those of one request can on two machines. Use that one, or delete it first."
            )
            raise ConflictError(Note("model_exists", statement, {"model_id": model_id}))
        return True
    return False


def _arrays(context: Context, record: ModelRecord) -> Arrays:
    """As they were stored, in whatever format that was."""
    size = context.store.size_of(record.job_id)
    need(Cost(f"model {record.id}", READ_SECONDS * size, 2 * size))
    return context.store.model_arrays(record.job_id)
