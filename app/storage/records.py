"""What the store hands out: plain values, without the arrays."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from app.schemas.base import Status

Document = dict[str, Any]
ACTIVE: tuple[Status, ...] = ("queued", "running")

T = TypeVar("T")


@dataclass(frozen=True)
class DatasetRecord:
    id: str
    name: str | None
    description: Document
    created_at: datetime


@dataclass(frozen=True)
class ModelRecord:
    """A request and the state of its latest job. `report` is there once that has succeeded."""

    id: str
    dataset_id: str | None
    spec: Document
    job_id: str
    status: Status
    error: str | None
    report: Document | None
    created_at: datetime


@dataclass(frozen=True)
class JobRecord:
    id: str
    model_id: str
    status: Status
    fraction: float
    phase: str
    eta_seconds: float | None
    attempts: int
    error: str | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status not in ACTIVE


@dataclass(frozen=True)
class Page(Generic[T]):
    """Records, newest first. `next` is the cursor of the following page, if there is one."""

    items: list[T]
    next: str | None
