"""Names that stand for models."""

from collections.abc import Sequence

from app.errors import InvalidError, refuse
from app.schemas.names import ModelName, NamePage, Tenure
from app.services import models
from app.services.context import Context
from app.storage import ids
from app.storage.records import NameRecord
from core.values import Note


def put(context: Context, name: str, reference: str) -> ModelName:
    if not ids.is_name(name):
        statement = (
            "A name has up to 100 letters, digits and marks among _ - . @ : and +. It starts with "
            "a letter, a digit or _, and not with m_, ds_ or j_, as ids do."
        )
        raise InvalidError(Note("bad_name", statement))
    record = models.succeeded(context, context.store.names.resolve(reference))
    return _describe(context.store.names.put(name, record.id))


def get(context: Context, name: str) -> ModelName:
    return _describe(context.store.names.get(name))


def page(context: Context, limit: int, cursor: str | None) -> NamePage:
    found = context.store.names.page(limit, cursor)
    return NamePage(items=[_describe(record) for record in found.items], next=found.next)


def delete(context: Context, name: str) -> None:
    context.store.names.delete(name)


async def resolve(context: Context, reference: str) -> str:
    """Only SQLite can be asked from the event loop: it waits for neither a lock nor a network."""
    if context.store.database.is_sqlite or not ids.is_name(reference):
        return context.store.names.resolve(reference)
    return await context.run(lambda: context.store.names.resolve(reference))


def distinct_ids(context: Context, references: Sequence[str]) -> list[str]:
    """Those of a request's `model_ids`."""
    found = [context.store.names.resolve(reference) for reference in references]
    for index, model_id in enumerate(found):
        if (first := found.index(model_id)) < index:
            refuse(
                f"/model_ids/{index}",
                f"{references[first]} and {references[index]} are one model. List it once.",
            )
    return found


def _describe(record: NameRecord) -> ModelName:
    history = [Tenure(model_id=model_id, since=since) for model_id, since in record.history]
    return ModelName(name=record.name, model_id=record.model_id, history=history)
