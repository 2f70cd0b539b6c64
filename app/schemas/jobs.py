"""The work behind a model."""

from datetime import datetime

from pydantic import BaseModel, Field

from app.schemas.base import Notice, Page, Status


class Progress(BaseModel):
    fraction: float = Field(description="From 0 to 1.")
    phase: str | None
    eta_seconds: float | None = Field(
        description="Null until the fit's last stage has run long enough to show its pace."
    )


class Job(BaseModel):
    id: str
    model_id: str
    status: Status
    progress: Progress
    attempts: int
    error: str | None = Field(description="Why the job failed, and what to change.")
    failure: Notice | None = Field(None, description="The same, with its facts and remedies.")
    created_at: datetime
    finished_at: datetime | None


class JobPage(Page):
    items: list[Job]
