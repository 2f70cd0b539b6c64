"""Tables, with what their uploads have shown of how they are written."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Row, delete, select, update

from app.errors import ConflictError, DamagedError
from app.schemas.forms import Form
from app.storage import blobs, ids
from app.storage.database import Database
from app.storage.lookups import arrays_of, one
from app.storage.models import DATASET_ID, remove_models
from app.storage.pages import page
from app.storage.records import DatasetRecord, Document, Page, moment
from app.storage.schema import datasets, models
from core.values import Action, Arrays, Note

_TABLE = "table"
_WITH_MODELS = Action("delete_with_models", "pass `with_models=true`", "to delete them with it")
_SPELLINGS = select(datasets.c.missing, datasets.c.zones)


class Datasets:
    database: Database

    def put_dataset(
        self,
        dataset_id: str,
        name: str | None,
        description: Document,
        arrays: Arrays,
        forms: Mapping[str, Form] | None = None,
    ) -> tuple[DatasetRecord, bool]:
        """Store a table unless it is known. Return its record, and whether it is new."""
        mine = select(datasets).where(datasets.c.id == dataset_id)
        with self.database.read() as connection:
            if known := connection.execute(mine).first():
                return _dataset(known), False
        packed = blobs.pack(arrays)
        with self.database.write(size=len(packed)) as connection:
            values: Document = {
                "name": name,
                "description": description,
                "created_at": self.database.now,
            }
            if forms:
                values["forms"] = [(column, form.stored()) for column, form in forms.items()]
            new = self.database.insert_new(connection, datasets, id=dataset_id, **values)
            if new:
                blobs.put(connection, dataset_id, _TABLE, packed)
            return _dataset(one(connection, mine, "dataset")), new

    def mend_dataset(self, dataset_id: str, arrays: Arrays) -> bool:
        """Replace a stored table if it is damaged. Report whether it was."""
        with suppress(DamagedError):
            self.dataset_arrays(dataset_id)
            return False
        packed, mine = blobs.pack(arrays), datasets.c.id == dataset_id
        with self.database.write(size=len(packed)) as connection:
            one(connection, select(datasets.c.id).where(mine).with_for_update(), "dataset")
            blobs.remove(connection, dataset_id)
            blobs.put(connection, dataset_id, _TABLE, packed)
        return True

    def add_spellings(
        self, dataset_id: str, missing: Mapping[str, Sequence[str]], zones: Mapping[str, int | str]
    ) -> None:
        """Remember, by column, how an upload spelled a missing value, and its first known zone."""

        def merged(known: Document) -> Document:
            spelled = {
                name: list(dict.fromkeys([*known["missing"].get(name, ()), *new]))
                for name, new in missing.items()
            }
            return {"missing": known["missing"] | spelled, "zones": {**zones, **known["zones"]}}

        if merged(known := self.spellings(dataset_id)) == known:
            return
        mine = datasets.c.id == dataset_id
        with self.database.write() as connection:
            locked = _SPELLINGS.where(mine).with_for_update(key_share=True)
            known = _spellings(one(connection, locked, "dataset"))
            connection.execute(update(datasets).where(mine).values(merged(known)))

    def spellings(self, dataset_id: str | None) -> Document:
        """The `missing` and `zones` that were added to a dataset."""
        with self.database.read() as connection:
            mine = _SPELLINGS.where(datasets.c.id == dataset_id)
            return _spellings(connection.execute(mine).first())

    def add_forms(self, known: DatasetRecord, forms: Mapping[str, Form]) -> None:
        """Remember an upload's forms, for the columns that have none or a plain one.

        No other is replaced, since the table's models read by it.
        """

        def news(old: Mapping[str, Document]) -> list[tuple[str, Document]]:
            return [
                (name, form.stored())
                for name, form in forms.items()
                if name not in old or (Form(**old[name]).is_plain and not form.is_plain)
            ]

        if not news(known.forms):
            return
        mine = datasets.c.id == known.id
        with self.database.write() as connection:
            locked = select(datasets.c.forms).where(mine).with_for_update(key_share=True)
            pairs = one(connection, locked, "dataset").forms or []
            connection.execute(update(datasets).where(mine).values(forms=pairs + news(dict(pairs))))

    def rename_dataset(self, dataset_id: str, name: str | None) -> DatasetRecord:
        renamed = update(datasets).where(datasets.c.id == ids.searchable(dataset_id))
        with self.database.write() as connection:
            connection.execute(renamed.values(name=name))
        return self.get_dataset(dataset_id)

    def get_dataset(self, dataset_id: str) -> DatasetRecord:
        mine = select(datasets).where(datasets.c.id == ids.searchable(dataset_id))
        with self.database.read() as connection:
            return _dataset(one(connection, mine, "dataset"))

    def dataset_arrays(self, dataset_id: str) -> Arrays:
        dataset_id = ids.searchable(dataset_id)
        exists = select(datasets.c.id).where(datasets.c.id == dataset_id)
        with self.database.read() as connection:
            return arrays_of(connection, dataset_id, _TABLE, exists, "dataset")

    def list_datasets(
        self,
        limit: int,
        cursor: str | None = None,
        wanted: Callable[[DatasetRecord], bool] | None = None,
    ) -> Page[DatasetRecord]:
        return page(self.database, select(datasets), datasets, _dataset, limit, cursor, wanted)

    def delete_dataset(self, dataset_id: str, with_models: bool = False) -> list[str]:
        """Delete a table, and its models if so asked, or nothing. Return the ids of their jobs.

        `ConflictError` while a model that stays uses it, or one that would go has a name.
        """
        mine = datasets.c.id == ids.searchable(dataset_id)
        users = select(models.c.id).where(DATASET_ID.in_([dataset_id])).order_by(models.c.number)
        with self.database.write() as connection:
            one(connection, select(datasets.c.id).where(mine).with_for_update(), "dataset")
            found = connection.scalars(users.with_for_update(key_share=True)).all()
            if found and not with_models:
                statement = f"Models use this dataset ({', '.join(found[:5])}). Delete them first."
                facts = {"count": len(found), "models": found[:100]}
                raise ConflictError(Note("dataset_in_use", statement, facts, (_WITH_MODELS,)))
            job_ids = remove_models(connection, found)
            connection.execute(delete(datasets).where(mine))
            blobs.remove(connection, dataset_id)
        self.database.shrink()
        return job_ids


def _spellings(row: Row[*tuple[Any, ...]] | None) -> Document:
    return {"missing": (row and row.missing) or {}, "zones": (row and row.zones) or {}}


def _dataset(row: Row[*tuple[Any, ...]]) -> DatasetRecord:
    return DatasetRecord(
        row.id, row.name, row.description, moment(row.created_at), dict(row.forms or ())
    )
