"""Datasets, models and jobs as the services see them. Each change is one transaction."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import (
    Connection,
    Row,
    Select,
    bindparam,
    delete,
    exc,
    false,
    func,
    insert,
    select,
    update,
)

from app.errors import ConflictError, DamagedError, NotFoundError, QueueFullError
from app.schemas.base import Status
from app.settings import Settings
from app.storage import blobs, ids
from app.storage.database import Database
from app.storage.eta import eta_seconds
from app.storage.names import Names
from app.storage.pages import page
from app.storage.queue import RESULT, Queue, end_job
from app.storage.records import (
    ACTIVE,
    DatasetRecord,
    Document,
    JobRecord,
    ModelRecord,
    Page,
    moment,
)
from app.storage.schema import PLAN, claims, datasets, jobs, models, names, units
from core.values import Arrays

_TABLE = "table"
_DATASET_ID = func.coalesce(models.c.dataset_id, models.c.origin_dataset_id)
_NAMES = select(func.aggregate_strings(names.c.name, " ")).where(names.c.model_id == models.c.id)
_MODELS = (
    select(models, jobs.c.status, jobs.c.error, jobs.c.report)
    .add_columns(datasets.c.name.label("dataset_name"), _NAMES.scalar_subquery().label("names"))
    .select_from(models)
    .join(jobs, jobs.c.id == models.c.job_id)
    .outerjoin(datasets, datasets.c.id == _DATASET_ID)
)
_SPELLINGS = select(datasets.c.missing, datasets.c.zones)
_JOBS = select(*(column for column in jobs.c if column.name != "report"))
_MODEL = _MODELS.where(models.c.id == bindparam("id"))
# A full lock would deadlock with a worker that holds its job's row and checks the foreign key.
_LOCK_MODEL = select(models.c.job_id).with_for_update(key_share=True)
_VERSION = (
    select(models.c.job_id, func.length(datasets.c.missing), func.length(datasets.c.zones))
    .select_from(models)
    .outerjoin(datasets, datasets.c.id == _DATASET_ID)
    .where(models.c.id == bindparam("id"))
)
_DAMAGED = {
    "dataset": "The stored table is damaged. Upload its file again, which mends it.",
    "model": "The stored model is damaged. Delete it, and send its request again.",
}


class Store:
    """Safe to share between threads, and to open from several processes at once.

    An unknown id raises `NotFoundError`. Any method may raise `UnavailableError`, and one that
    writes `StorageFullError`.
    """

    def __init__(self, settings: Settings, *, migrate: bool = True) -> None:
        self.database = Database(settings)
        self.queue = Queue(self.database, settings)
        self.names = Names(self.database)
        self._max_queue = settings.max_queue
        if migrate:
            self.database.migrate()

    def close(self) -> None:
        self.database.close()

    def ping(self) -> None:
        """Raise unless the database answers, and would take a write."""
        self.database.try_writing(delete(claims).where(false()))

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

    def mend_dataset(self, dataset_id: str, arrays: Arrays) -> bool:
        """Replace a stored table if it is damaged. Report whether it was."""
        with suppress(DamagedError):
            self.dataset_arrays(dataset_id)
            return False
        packed, mine = blobs.pack(arrays), datasets.c.id == dataset_id
        with self.database.write(size=len(packed)) as connection:
            _one(connection, select(datasets.c.id).where(mine).with_for_update(), "dataset")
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
            known = _spellings(_one(connection, locked, "dataset"))
            connection.execute(update(datasets).where(mine).values(merged(known)))

    def spellings(self, dataset_id: str | None) -> Document:
        """The `missing` and `zones` that were added to a dataset."""
        with self.database.read() as connection:
            mine = _SPELLINGS.where(datasets.c.id == dataset_id)
            return _spellings(connection.execute(mine).first())

    def size_of(self, owner: str) -> int:
        """The stored bytes of a dataset or a job."""
        with self.database.read() as connection:
            return blobs.size(connection, ids.searchable(owner))

    def get_dataset(self, dataset_id: str) -> DatasetRecord:
        mine = select(datasets).where(datasets.c.id == ids.searchable(dataset_id))
        with self.database.read() as connection:
            return _dataset(_one(connection, mine, "dataset"))

    def dataset_arrays(self, dataset_id: str) -> Arrays:
        return self._arrays(dataset_id, _TABLE, "dataset")

    def list_datasets(
        self,
        limit: int,
        cursor: str | None = None,
        wanted: Callable[[DatasetRecord], bool] | None = None,
    ) -> Page[DatasetRecord]:
        return page(self.database, select(datasets), datasets, _dataset, limit, cursor, wanted)

    def delete_dataset(self, dataset_id: str) -> None:
        """Delete a table; `ConflictError` while a model uses it."""
        mine = datasets.c.id == ids.searchable(dataset_id)
        with self.database.write() as connection:
            _one(connection, select(datasets.c.id).where(mine).with_for_update(), "dataset")
            users = select(models.c.id).where(_DATASET_ID.in_([dataset_id])).limit(5)
            if found := connection.scalars(users).all():
                raise ConflictError(
                    f"Models use this dataset ({', '.join(found)}). Delete them first."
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
            return _model(_one(connection, _MODEL, "model", id=ids.searchable(model_id)))

    def model_version(self, model_id: str) -> str | None:
        """The cheapest check that a cached copy of a model holds.

        It changes with the model's job, and when its dataset learns a spelling or a zone.
        """
        row = self.database.first(_VERSION, id=ids.searchable(model_id))
        if row is None:
            return None
        return f"{row[0]} {row[1]} {row[2]}" if row[1] or row[2] else str(row[0])

    def job_statuses(self, job_ids: Collection[str]) -> dict[str, Status]:
        """Of those of the jobs that are still stored."""
        wanted = jobs.c.id.in_([ids.searchable(job_id) for job_id in job_ids])
        with self.database.read() as connection:
            rows = connection.execute(select(jobs.c.id, jobs.c.status).where(wanted))
            return {row.id: row.status for row in rows}

    def model_arrays(self, job_id: str) -> Arrays:
        """Return what the job of a model that has succeeded published."""
        return self._arrays(job_id, RESULT, "model")

    def list_models(
        self,
        limit: int,
        cursor: str | None = None,
        dataset_id: str | None = None,
        wanted: Callable[[ModelRecord], bool] | None = None,
    ) -> Page[ModelRecord]:
        chosen = _MODELS
        if dataset_id is not None:
            chosen = chosen.where(_DATASET_ID.in_([ids.searchable(dataset_id)]))
        return page(self.database, chosen, models, _model, limit, cursor, wanted)

    def delete_model(self, model_id: str) -> None:
        """Delete a model with its jobs; `ConflictError` while it has a name.

        A worker that is fitting it notices and stops.
        """
        mine = models.c.id == ids.searchable(model_id)
        with self.database.write() as connection:
            _one(connection, _LOCK_MODEL.where(mine), "model")
            named = select(names.c.name).where(names.c.model_id == model_id).limit(5)
            if found := connection.scalars(named).all():
                raise ConflictError(
                    f"The model is in use under a name ({', '.join(found)}). Point the name at "
                    "another model, or delete the name, first."
                )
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
        return page(self.database, chosen, jobs, _job, limit, cursor)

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
        owner, table = ids.searchable(owner), datasets if kind == "dataset" else jobs
        with self.database.read() as connection:
            with suppress(DamagedError):
                if (arrays := blobs.get(connection, owner, name)) is not None:
                    return arrays
            exists = select(table.c.id).where(table.c.id == owner)
            _one(
                connection,
                exists.where(jobs.c.status == "succeeded") if table is jobs else exists,
                kind,
            )
        raise DamagedError(_DAMAGED[kind])


def job_of(version: str) -> str:
    """The job's id in a `model_version`."""
    return version.partition(" ")[0]


def _one(
    connection: Connection, statement: Select[*tuple[Any, ...]], kind: str, **parameters: str
) -> Row[*tuple[Any, ...]]:
    row = connection.execute(statement, parameters).first()
    if row is None:
        raise _unknown(kind)
    return row


def _unknown(kind: str) -> NotFoundError:
    return NotFoundError(f"No {kind} has this id. GET /v1/{kind}s lists those that are stored.")


def _spellings(row: Row[*tuple[Any, ...]] | None) -> Document:
    return {"missing": (row and row.missing) or {}, "zones": (row and row.zones) or {}}


def _dataset(row: Row[*tuple[Any, ...]]) -> DatasetRecord:
    return DatasetRecord(row.id, row.name, row.description, moment(row.created_at))


def _model(row: Row[*tuple[Any, ...]]) -> ModelRecord:
    return ModelRecord(
        id=row.id,
        dataset_id=row.dataset_id or row.origin_dataset_id,
        spec=row.spec,
        job_id=row.job_id,
        status=row.status,
        error=row.error,
        report=row.report,
        created_at=moment(row.created_at),
        dataset_name=row.dataset_name or (row.origin or {}).get("dataset_name"),
        names=tuple(sorted((row.names or "").split())),
        origin=row.origin,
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
        created_at=moment(row.created_at),
        finished_at=None if row.finished_at is None else moment(row.finished_at),
    )
