"""Datasets, models and jobs as the services see them. Each change is one transaction."""

import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import Any, TypeVar

from sqlalchemy import (
    Connection,
    Row,
    Select,
    Table,
    bindparam,
    delete,
    exc,
    func,
    insert,
    select,
    update,
)

from app.errors import ConflictError, InvalidError, NotFoundError, QueueFullError
from app.schemas.base import Status
from app.settings import Settings
from app.storage import blobs, ids
from app.storage.database import Database
from app.storage.eta import eta_seconds
from app.storage.queue import RESULT, Queue, end_job
from app.storage.records import ACTIVE, DatasetRecord, Document, JobRecord, ModelRecord, Page
from app.storage.schema import PLAN, datasets, jobs, models, units
from core.values import Arrays

T = TypeVar("T")

_TABLE = "table"
_MODELS = select(models, jobs.c.status, jobs.c.error, jobs.c.report).join(
    jobs, jobs.c.id == models.c.job_id
)
_JOBS = select(*(column for column in jobs.c if column.name != "report"))
_MODEL = _MODELS.where(models.c.id == bindparam("id"))
# A full lock would deadlock with a worker that holds its job's row and checks the foreign key.
_LOCK_MODEL = select(models.c.job_id).with_for_update(key_share=True)
_CURRENT_JOB = select(models.c.job_id).where(models.c.id == bindparam("id"))


class Store:
    """Safe to share between threads, and to open from several processes at once.

    An unknown id raises `NotFoundError`. Any method may raise `UnavailableError`, and one that
    writes `StorageFullError`.
    """

    def __init__(self, settings: Settings, *, migrate: bool = True) -> None:
        self.database = Database(settings)
        self.queue = Queue(self.database, settings)
        self._max_queue = settings.max_queue
        if migrate:
            self.database.migrate()

    def close(self) -> None:
        self.database.close()

    def ping(self) -> None:
        """Raise unless the database answers."""
        with self.database.read() as connection:
            connection.execute(select(jobs.c.number).limit(1)).all()

    # Datasets

    def put_dataset(
        self, dataset_id: str, name: str | None, description: Document, arrays: Arrays
    ) -> tuple[DatasetRecord, bool]:
        """Store a table unless it is known. Return its record, and whether it is new."""
        mine = select(datasets).where(datasets.c.id == dataset_id)
        with self.database.read() as connection:
            if known := connection.execute(mine).first():
                return _dataset(known), False
        packed = blobs.pack(arrays)
        with self.database.write(size=len(packed)) as connection:
            values = {"name": name, "description": description, "created_at": self.database.now}
            new = self.database.insert_new(connection, datasets, id=dataset_id, **values)
            if new:
                blobs.put(connection, dataset_id, _TABLE, packed)
            return _dataset(_one(connection, mine, "dataset")), new

    def get_dataset(self, dataset_id: str) -> DatasetRecord:
        mine = select(datasets).where(datasets.c.id == ids.searchable(dataset_id))
        with self.database.read() as connection:
            return _dataset(_one(connection, mine, "dataset"))

    def dataset_arrays(self, dataset_id: str) -> Arrays:
        return self._arrays(dataset_id, _TABLE, "dataset")

    def list_datasets(self, limit: int, cursor: str | None = None) -> Page[DatasetRecord]:
        return self._page(select(datasets), datasets, _dataset, limit, cursor)

    def delete_dataset(self, dataset_id: str) -> None:
        """Delete a table; `ConflictError` while a model uses it."""
        mine = datasets.c.id == ids.searchable(dataset_id)
        with self.database.write() as connection:
            _one(connection, select(datasets.c.id).where(mine).with_for_update(), "dataset")
            users = select(models.c.id).where(models.c.dataset_id == dataset_id).limit(5)
            if names := connection.scalars(users).all():
                raise ConflictError(
                    f"Models use this dataset ({', '.join(names)}). Delete them first."
                )
            connection.execute(delete(datasets).where(mine))
            blobs.remove(connection, dataset_id)
        self.database.shrink()

    # Models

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
                    raise QueueFullError(
                        f"{self._max_queue} fits are queued or running, which is the limit"
                        " (ERRORBAR_MAX_QUEUE). Try again when some have ended, or cancel some."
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
    ) -> tuple[ModelRecord, bool]:
        """Store a model that needed no worker, such as an average, with a job that has ended."""
        packed = blobs.pack(arrays)
        with self.database.write(size=len(packed)) as connection:
            job_id = self._reserve(connection, model_id, dataset_id, spec)
            if job_id is not None:
                self._add_job(connection, job_id, model_id, "running", attempts=1)
                end_job(self.database, connection, job_id, "succeeded", report=report)
                blobs.put(connection, job_id, RESULT, packed)
            return _model(connection.execute(_MODEL, {"id": model_id}).one()), job_id is not None

    def get_model(self, model_id: str) -> ModelRecord:
        with self.database.read() as connection:
            return _model(_one(connection, _MODEL, "model", id=ids.searchable(model_id)))

    def current_job(self, model_id: str) -> str | None:
        """Return the id of a model's latest job: the cheapest check that a cached copy holds."""
        with self.database.read() as connection:
            found: str | None = connection.scalar(_CURRENT_JOB, {"id": ids.searchable(model_id)})
            return found

    def surviving_jobs(self, job_ids: Collection[str]) -> set[str]:
        """Return those of the jobs whose models are still stored, so that caches can be swept."""
        with self.database.read() as connection:
            return set(connection.scalars(select(jobs.c.id).where(jobs.c.id.in_(job_ids))))

    def model_arrays(self, job_id: str) -> Arrays:
        """Return what the job of a model that has succeeded published."""
        return self._arrays(job_id, RESULT, "model")

    def list_models(self, limit: int, cursor: str | None = None) -> Page[ModelRecord]:
        return self._page(_MODELS, models, _model, limit, cursor)

    def delete_model(self, model_id: str) -> None:
        """Delete a model with its jobs. A worker that is fitting it notices and stops."""
        mine = models.c.id == ids.searchable(model_id)
        with self.database.write() as connection:
            _one(connection, _LOCK_MODEL.where(mine), "model")
            gone = delete(jobs).where(jobs.c.model_id == model_id).returning(jobs.c.id)
            for job_id in connection.scalars(gone).all():
                blobs.remove(connection, job_id)
            connection.execute(delete(models).where(mine))
        self.database.shrink()

    # Jobs

    def get_job(self, job_id: str) -> JobRecord:
        mine = _JOBS.where(jobs.c.id == ids.searchable(job_id))
        with self.database.read() as connection:
            return _job(_one(connection, mine, "job"))

    def list_jobs(
        self, limit: int, cursor: str | None = None, status: Status | None = None
    ) -> Page[JobRecord]:
        chosen = _JOBS if status is None else _JOBS.where(jobs.c.status == status)
        return self._page(chosen, jobs, _job, limit, cursor)

    def cancel_job(self, job_id: str) -> tuple[JobRecord, bool]:
        """End a job unless it has ended. Return it, and whether this call ended it."""
        mine = _JOBS.where(jobs.c.id == ids.searchable(job_id))
        with self.database.write() as connection:
            active = _one(connection, mine.with_for_update(), "job").status in ACTIVE
            if active:
                end_job(self.database, connection, job_id, "cancelled")
            return _job(connection.execute(mine).one()), active

    def queue_counts(self) -> dict[Status, int]:
        """Count the jobs that are queued and those that are running."""
        counts = select(jobs.c.status, func.count()).where(jobs.c.status.in_(ACTIVE))
        with self.database.read() as connection:
            rows = connection.execute(counts.group_by(jobs.c.status)).all()
        return dict.fromkeys(ACTIVE, 0) | {row.status: row[1] for row in rows}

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
                raise _unknown("dataset") from None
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

    def _arrays(self, owner: str, name: str, kind: str) -> Arrays:
        with self.database.read() as connection:
            arrays = blobs.get(connection, ids.searchable(owner), name)
        if arrays is None:
            raise _unknown(kind)
        return arrays

    def _page(
        self,
        statement: Select[*tuple[Any, ...]],
        table: Table,
        convert: Callable[[Row[*tuple[Any, ...]]], T],
        limit: int,
        cursor: str | None,
    ) -> Page[T]:
        if cursor is not None:
            if not re.fullmatch(r"[0-9]{1,18}", cursor):
                raise InvalidError("`cursor` must be the `next` of an earlier page.")
            statement = statement.where(table.c.number < int(cursor))
        with self.database.read() as connection:
            newest = statement.order_by(table.c.number.desc()).limit(limit + 1)
            rows = connection.execute(newest).all()
        following = str(rows[limit - 1].number) if len(rows) > limit else None
        return Page([convert(row) for row in rows[:limit]], following)


def _one(
    connection: Connection, statement: Select[*tuple[Any, ...]], kind: str, **parameters: str
) -> Row[*tuple[Any, ...]]:
    row = connection.execute(statement, parameters).first()
    if row is None:
        raise _unknown(kind)
    return row


def _unknown(kind: str) -> NotFoundError:
    return NotFoundError(f"No {kind} has this id. GET /v1/{kind}s lists those that are stored.")


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds, 3), UTC)


def _dataset(row: Row[*tuple[Any, ...]]) -> DatasetRecord:
    return DatasetRecord(row.id, row.name, row.description, _time(row.created_at))


def _model(row: Row[*tuple[Any, ...]]) -> ModelRecord:
    return ModelRecord(
        id=row.id,
        dataset_id=row.dataset_id,
        spec=row.spec,
        job_id=row.job_id,
        status=row.status,
        error=row.error,
        report=row.report,
        created_at=_time(row.created_at),
    )


def _job(row: Row[*tuple[Any, ...]]) -> JobRecord:
    return JobRecord(
        id=row.id,
        model_id=row.model_id,
        status=row.status,
        fraction=row.fraction,
        phase=row.phase,
        eta_seconds=eta_seconds(row),
        attempts=row.attempts,
        error=row.error,
        created_at=_time(row.created_at),
        finished_at=None if row.finished_at is None else _time(row.finished_at),
    )
