"""Names for models. A name and its history are one row, so a switch is atomic."""

from typing import Any

from sqlalchemy import Row, bindparam, delete, select, update

from app.errors import NotFoundError
from app.storage import ids
from app.storage.database import Database
from app.storage.lookups import listed
from app.storage.pages import page
from app.storage.records import NameRecord, Page, moment
from app.storage.schema import models, names
from core.values import Note

MOST_HISTORY = 1000

_MODEL_ID = select(names.c.model_id).where(names.c.name == bindparam("name"))


class Names:
    """Nothing here is cached, so every replica sees a switch as soon as it is committed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def resolve(self, reference: str) -> str:
        """The id that a name stands for. Anything that cannot be a name is returned as it is."""
        if not ids.is_name(reference):
            return reference
        if (row := self._database.first(_MODEL_ID, name=reference)) is None:
            remedies = listed("model"), listed("name")
            raise NotFoundError(
                Note("unknown_model", "No model has this id or name.", {}, remedies)
            )
        return str(row[0])

    def put(self, name: str, model_id: str) -> NameRecord:
        database, mine = self._database, names.c.name == name
        # The lock that a delete takes, so that one of the two sees the other.
        model = select(models.c.id).where(models.c.id == model_id).with_for_update(key_share=True)
        with database.write() as connection:
            if connection.scalar(model) is None:
                statement = f"The model {model_id} was deleted meanwhile. Fit it again."
                raise NotFoundError(Note("unknown_model", statement, {"model_id": model_id}))
            row = None
            while row is None:  # The name may be deleted between the two statements.
                database.insert_new(connection, names, name=name, model_id=model_id, history=[])
                row = connection.execute(select(names).where(mine).with_for_update()).first()
            if row.history and row.model_id == model_id:
                return _name(row)
            history = [[model_id, connection.scalar(select(database.now))], *row.history]
            switch = update(names).values(model_id=model_id, history=history[:MOST_HISTORY])
            return _name(connection.execute(switch.where(mine).returning(names)).one())

    def get(self, name: str) -> NameRecord:
        with self._database.read() as connection:
            return _name(connection.execute(select(names).where(_is(name))).first())

    def page(self, limit: int, cursor: str | None = None) -> Page[NameRecord]:
        return page(self._database, select(names), names, _name, limit, cursor)

    def delete(self, name: str) -> None:
        with self._database.write() as connection:
            _name(connection.execute(delete(names).where(_is(name)).returning(names)).first())


def _is(name: str) -> Any:
    """Database drivers raise on a NUL, where the answer is "not found"."""
    return names.c.name == (name if ids.is_name(name) else "")


def _name(row: Row[*tuple[Any, ...]] | None) -> NameRecord:
    if row is None:
        raise NotFoundError(Note("unknown_name", "There is no such name.", {}, (listed("name"),)))
    return NameRecord(row.name, row.model_id, [(each, moment(at)) for each, at in row.history])
