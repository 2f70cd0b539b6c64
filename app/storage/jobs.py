"""Jobs as the services see them. Workers see them through `queue`."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, func, select

from app.errors import failure_of
from app.schemas.base import Status
from app.storage import ids
from app.storage.database import Database
from app.storage.eta import eta_seconds
from app.storage.lookups import one
from app.storage.pages import page
from app.storage.queue import end_job
from app.storage.records import ACTIVE, JobRecord, Page, moment
from app.storage.schema import jobs

_JOBS = select(*(column for column in jobs.c if column.name != "report"))


class Jobs:
    database: Database

    def get_job(self, job_id: str) -> JobRecord:
        mine = _JOBS.where(jobs.c.id == ids.searchable(job_id))
        with self.database.read() as connection:
            return _job(one(connection, mine, "job"))

    def list_jobs(
        self, limit: int, cursor: str | None = None, status: Status | None = None
    ) -> Page[JobRecord]:
        chosen = _JOBS if status is None else _JOBS.where(jobs.c.status == status)
        return page(self.database, chosen, jobs, _job, limit, cursor)

    def job_statuses(self, job_ids: Collection[str]) -> dict[str, Status]:
        """Of those of the jobs that are still stored."""
        wanted = jobs.c.id.in_([ids.searchable(job_id) for job_id in job_ids])
        with self.database.read() as connection:
            rows = connection.execute(select(jobs.c.id, jobs.c.status).where(wanted))
            return {row.id: row.status for row in rows}

    def cancel_job(self, job_id: str) -> tuple[JobRecord, bool]:
        """End a job unless it has ended. Return it, and whether this call ended it."""
        mine = _JOBS.where(jobs.c.id == ids.searchable(job_id))
        with self.database.write() as connection:
            active = one(connection, mine.with_for_update(), "job").status in ACTIVE
            if active:
                end_job(self.database, connection, job_id, "cancelled")
            return _job(connection.execute(mine).one()), active

    def queue_counts(self) -> dict[Status, int]:
        """Count the jobs that are queued and those that are running."""
        counts = select(jobs.c.status, func.count()).where(jobs.c.status.in_(ACTIVE))
        with self.database.read() as connection:
            rows = connection.execute(counts.group_by(jobs.c.status)).all()
        return dict.fromkeys(ACTIVE, 0) | {row.status: row[1] for row in rows}


def _job(row: Row[*tuple[Any, ...]]) -> JobRecord:
    return JobRecord(
        id=row.id,
        model_id=row.model_id,
        status=row.status,
        fraction=row.fraction,
        phase=row.phase,
        eta_seconds=eta_seconds(row),
        attempts=row.attempts,
        **failure_of(row.error),
        created_at=moment(row.created_at),
        finished_at=None if row.finished_at is None else moment(row.finished_at),
    )
