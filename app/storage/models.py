"""Models, each with the job that makes its result."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, exc, func, insert, select, update

from app.errors import ConflictError, QueueFullError, failure_of, raise_limit
from app.schemas.base import Status
from app.storage import blobs, ids
from app.storage.database import Database
from app.storage.lookups import arrays_of, one, unknown
from app.storage.pages import page
from app.storage.queue import RESULT, end_job
from app.storage.records import ACTIVE, Document, ModelRecord, Page, moment
from app.storage.schema import PLAN, datasets, jobs, models, names, units
from core.values import Arrays, Note

DATASET_ID = func.coalesce(models.c.dataset_id, models.c.origin_dataset_id)
_NAMES = select(func.aggregate_strings(names.c.name, " ")).where(names.c.model_id == models.c.id)
_MODELS = (
    select(models, jobs.c.status, jobs.c.error, jobs.c.report, datasets.c.forms)
    .add_columns(datasets.c.name.label("dataset_name"), _NAMES.scalar_subquery().label("names"))
    .select_from(models)
    .join(jobs, jobs.c.id == models.c.job_id)
    .outerjoin(datasets, datasets.c.id == DATASET_ID)
)
_MODEL = _MODELS.where(models.c.id == bindparam("id"))
# A full lock would deadlock with a worker that holds its job's row and checks the foreign key.
_LOCK_MODEL = select(models.c.job_id).with_for_update(key_share=True)
_LEARNED = "missing", "zones", "forms"
_VERSION = (
    select(models.c.job_id, *(func.length(datasets.c[name]) for name in _LEARNED))
    .select_from(models)
    .outerjoin(datasets, datasets.c.id == DATASET_ID)
    .where(models.c.id == bindparam("id"))
)


class Models:
    database: Database
    _max_queue: int

    def submit(
        self, model_id: str, dataset_id: str | None, spec: Document, *, needs_kernels: bool = False
    ) -> tuple[ModelRecord, bool]:
        """Queue a fit, or share the job that has or will have its result.

        Return the model, and whether a job was made. A job that `needs_kernels` goes only to
        workers whose compiled kernels are ready, so that it never holds one up by compiling.
        """
        with self.database.write() as connection:
            job_id = self._reserve(connection, model_id, dataset_id, spec)
            if job_id is not None:
                active = select(func.count()).where(jobs.c.status.in_(ACTIVE))
                if connection.execute(active).scalar_one() >= self._max_queue:
                    statement = (
                        f"{self._max_queue} fits are queued or running, which is the limit. "
                        "Try again when some have ended, or cancel some."
                    )
                    remedy = raise_limit("ERRORBAR_MAX_QUEUE")
                    raise QueueFullError(
                        Note("queue_full", statement, {"limit": self._max_queue}, (remedy,))
                    )
                self._add_job(connection, job_id, model_id, "queued", needs_kernels=needs_kernels)
                connection.execute(insert(units), {"job_id": job_id, "position": PLAN})
            return _model(connection.execute(_MODEL, {"id": model_id}).one()), job_id is not None

    def publish(
        self,
        model_id: str,
        dataset_id: str | None,
        spec: Document,
        report: Document,
        arrays: Arrays,
        origin: Document | None = None,
    ) -> tuple[ModelRecord, bool]:
        """Store a model that needed no worker, such as an average, with a job that has ended.

        The table of one with an `origin` need not be stored.
        """
        packed = blobs.pack(arrays)
        with self.database.write(size=len(packed)) as connection:
            job_id = self._reserve(connection, model_id, None if origin else dataset_id, spec)
            if job_id is not None:
                if origin:
                    mine = update(models).where(models.c.id == model_id)
                    connection.execute(mine.values(origin=origin, origin_dataset_id=dataset_id))
                self._add_job(connection, job_id, model_id, "running", attempts=1)
                end_job(self.database, connection, job_id, "succeeded", report=report)
                blobs.put(connection, job_id, RESULT, packed)
            return _model(connection.execute(_MODEL, {"id": model_id}).one()), job_id is not None

    def get_model(self, model_id: str) -> ModelRecord:
        with self.database.read() as connection:
            return _model(one(connection, _MODEL, "model", id=ids.searchable(model_id)))

    def model_version(self, model_id: str) -> str | None:
        """The cheapest check that a cached copy of a model holds.

        It changes with the model's job, and when its dataset learns a spelling, zone or form.
        """
        row = self.database.first(_VERSION, id=ids.searchable(model_id))
        if row is None:
            return None
        learned = sum(filter(None, row[1:]))
        return f"{row[0]} {learned}" if learned else str(row[0])

    def model_arrays(self, job_id: str) -> Arrays:
        """Return what the job of a model that has succeeded published."""
        job_id = ids.searchable(job_id)
        exists = select(jobs.c.id).where(jobs.c.id == job_id, jobs.c.status == "succeeded")
        with self.database.read() as connection:
            return arrays_of(connection, job_id, RESULT, exists, "model")

    def list_models(
        self,
        limit: int,
        cursor: str | None = None,
        dataset_id: str | None = None,
        wanted: Callable[[ModelRecord], bool] | None = None,
    ) -> Page[ModelRecord]:
        chosen = _MODELS
        if dataset_id is not None:
            chosen = chosen.where(DATASET_ID.in_([ids.searchable(dataset_id)]))
        return page(self.database, chosen, models, _model, limit, cursor, wanted)

    def delete_model(self, model_id: str) -> None:
        """Delete a model with its jobs; `ConflictError` while it has a name.

        A worker that is fitting it notices and stops.
        """
        with self.database.write() as connection:
            one(connection, _LOCK_MODEL.where(models.c.id == ids.searchable(model_id)), "model")
            remove_models(connection, [model_id])
        self.database.shrink()

    def _reserve(
        self, connection: Connection, model_id: str, dataset_id: str | None, spec: Document
    ) -> str | None:
        """Give the model a new job id and return that, unless its job is active or succeeded."""
        job_id = ids.job_id()
        mine = models.c.id == model_id
        values = {"dataset_id": dataset_id, "spec": spec, "created_at": self.database.now}
        current = None
        while current is None:  # The model may be deleted between the two statements.
            try:
                if self.database.insert_new(
                    connection, models, id=model_id, job_id=job_id, **values
                ):
                    return job_id
            except exc.IntegrityError:
                raise unknown("dataset") from None
            current = connection.scalar(_LOCK_MODEL.where(mine))
        status = connection.scalar(select(jobs.c.status).where(jobs.c.id == current))
        if status not in ("failed", "cancelled"):
            return None
        connection.execute(update(models).where(mine).values(job_id=job_id))
        return job_id

    def _add_job(
        self, connection: Connection, job_id: str, model_id: str, status: Status, **values: Any
    ) -> None:
        now = self.database.now
        values |= {"engine": ids.ENGINE_REVISION, "created_at": now, "served_at": now}
        connection.execute(
            insert(jobs).values(id=job_id, model_id=model_id, status=status, phase=status, **values)
        )


def remove_models(connection: Connection, model_ids: Sequence[str]) -> list[str]:
    """Delete models whose rows are locked, unless one has a name. Return their jobs' ids."""
    job_ids: list[str] = []
    for model_id in model_ids:
        named = select(names.c.name).where(names.c.model_id == model_id).limit(5)
        if found := connection.scalars(named).all():
            statement = (
                f"The model {model_id} is in use under a name ({', '.join(found)}). Point the name "
                "at another model, or delete the name, first."
            )
            raise ConflictError(
                Note("model_has_name", statement, {"model_id": model_id, "names": found})
            )
        gone = delete(jobs).where(jobs.c.model_id == model_id).returning(jobs.c.id)
        for job_id in connection.scalars(gone).all():
            blobs.remove(connection, job_id)
            job_ids.append(job_id)
        connection.execute(delete(models).where(models.c.id == model_id))
    return job_ids


def _model(row: Row[*tuple[Any, ...]]) -> ModelRecord:
    return ModelRecord(
        id=row.id,
        dataset_id=row.dataset_id or row.origin_dataset_id,
        spec=row.spec,
        job_id=row.job_id,
        status=row.status,
        **failure_of(row.error),
        report=_with_forms(row.report, dict(row.forms)) if row.report and row.forms else row.report,
        created_at=moment(row.created_at),
        dataset_name=row.dataset_name or (row.origin or {}).get("dataset_name"),
        names=tuple(sorted((row.names or "").split())),
        origin=row.origin,
    )


def _with_forms(report: Document, forms: Document) -> Document:
    """The table's forms, over any that came with the model's file."""
    summary = dict(report["summary"])
    summary["feature_details"] = [
        each | {"form": forms[each["name"]]} if each["name"] in forms else each
        for each in summary["feature_details"]
    ]
    if summary["target"] in forms:
        summary["target_form"] = forms[summary["target"]]
    return report | {"summary": summary}
