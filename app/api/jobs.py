"""Routes for jobs."""

from typing import Annotated

from fastapi import Query

from app.api.parameters import ContextDep, Cursor, JobId, Limit, Wait
from app.api.routing import make_router
from app.schemas.base import Status
from app.schemas.jobs import Job, JobPage
from app.services import jobs

router = make_router("jobs")


@router.get("/jobs")
def list_jobs(
    context: ContextDep,
    limit: Limit = 50,
    cursor: Cursor = None,
    status: Annotated[Status | None, Query(description="List only jobs in this state.")] = None,
) -> JobPage:
    """List the jobs, newest first."""
    return jobs.page(context, limit, cursor, status)


@router.get("/jobs/{job_id}")
async def get_job(job_id: JobId, context: ContextDep, wait: Wait = 0) -> Job:
    """Follow a job's progress."""
    return await jobs.get(context, job_id, wait)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: JobId, context: ContextDep) -> Job:
    """Stop a job, for everyone who shares it. One that has ended is left as it is."""
    return jobs.cancel(context, job_id)
