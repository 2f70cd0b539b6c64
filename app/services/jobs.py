"""Follow and stop the work behind a model."""

from app.schemas.base import Notice, Status
from app.schemas.jobs import Job, JobPage, Progress
from app.services.context import Context
from app.storage.records import JobRecord


async def get(context: Context, job_id: str, wait: float) -> Job:
    return _describe(await context.dispatcher.wait(job_id, wait))


def page(context: Context, limit: int, cursor: str | None, status: Status | None) -> JobPage:
    found = context.store.list_jobs(limit, cursor, status)
    return JobPage(items=[_describe(record) for record in found.items], next=found.next)


def cancel(context: Context, job_id: str) -> Job:
    return _describe(context.dispatcher.cancel(job_id))


def _describe(job: JobRecord) -> Job:
    return Job(
        id=job.id,
        model_id=job.model_id,
        status=job.status,
        progress=Progress(fraction=job.fraction, phase=job.phase, eta_seconds=job.eta_seconds),
        attempts=job.attempts,
        error=job.error,
        failure=job.failure and Notice(**job.failure),
        created_at=job.created_at,
        finished_at=job.finished_at,
    )
