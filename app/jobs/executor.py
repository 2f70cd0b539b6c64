"""What the dispatcher needs of the place where slices run, which is `cluster.DaskExecutor`."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple, Protocol

from app.jobs.worker import SliceResult
from app.storage.queue import Claim

# Says that work may be waiting; with a job's id, that this job may have ended.
Announce = Callable[[str | None], None]


class Slot(NamedTuple):
    """A worker, and whether its kernels are compiled."""

    worker: str
    compiled: bool


class Executor(Protocol):
    def start(self, announce: Announce) -> None:
        """Begin to start, without waiting. Pass what workers announce to `announce`."""

    def stop(self) -> None:
        """Have our own workers save and stop, and wait for that."""

    def slots(self) -> list[Slot]:
        """List the workers that the last poll found. This never blocks."""

    def submit(self, claim: Claim) -> Future[SliceResult]:
        """Run a slice on the claim's worker. The future raises if that worker is lost."""

    def replace(self, worker: str) -> None:
        """Have a worker that does not stop killed and replaced. This never blocks."""

    def broadcast(self, job_id: str | None) -> None:
        """Pass an announcement to the other replicas, if there are any."""
