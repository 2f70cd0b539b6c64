"""What the store hands out: plain values, without the arrays."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from app.schemas.base import Status
from app.schemas.forms import Form

Document = dict[str, Any]
ACTIVE: tuple[Status, ...] = ("queued", "running")

T = TypeVar("T")


@dataclass(frozen=True)
class DatasetRecord:
    id: str
    name: str | None
    description: Document
    created_at: datetime
    forms: dict[str, Document] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelRecord:
    """A request and the state of its latest job. `report` is there once that has succeeded.
    If it has failed, `failure` is the note that says why, and `error` is its message.

    A model that came from a file, and an average that holds one, has an `origin`: the
    `dataset_name`, `missing` spellings and `zones` that its table had there.
    """

    id: str
    dataset_id: str | None
    spec: Document
    job_id: str
    status: Status
    error: str | None
    report: Document | None
    created_at: datetime
    dataset_name: str | None = None
    names: tuple[str, ...] = ()
    origin: Document | None = None
    failure: Document | None = None

    @property
    def forms(self) -> dict[str, Form]:
        """Of its features and its target, by name."""
        summary = self.report["summary"] if self.report else {}
        found = {each["name"]: each.get("form") for each in summary.get("feature_details", ())}
        found[summary.get("target")] = summary.get("target_form")
        return {name: Form(**form) for name, form in found.items() if form}


@dataclass(frozen=True)
class NameRecord:
    """`history` has each model's id and since when, the present one first."""

    name: str
    model_id: str
    history: list[tuple[str, datetime]]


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
    failure: Document | None = None

    @property
    def ended(self) -> bool:
        return self.status not in ACTIVE


@dataclass(frozen=True)
class Page(Generic[T]):
    """Records, newest first. `next` is the cursor of the following page, if there is one."""

    items: list[T]
    next: str | None


def moment(seconds: float) -> datetime:
    """A time on the database's clock."""
    return datetime.fromtimestamp(round(seconds, 3), UTC)
