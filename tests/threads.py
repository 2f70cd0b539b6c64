"""An executor that needs no process, for tests."""

import secrets
from concurrent.futures import Future, ThreadPoolExecutor

from app.jobs.executor import Announce, Slot
from app.jobs.fits import OpenFit, open_fit
from app.jobs.worker import SliceResult, Worker
from app.settings import Settings
from app.storage.queue import Claim


class ThreadExecutor:
    """Runs slices in threads of this process.

    A thread cannot be killed or measured, so the memory limit does not apply.
    """

    def __init__(self, settings: Settings, threads: int = 1, open_fit: OpenFit = open_fit) -> None:
        self._settings = settings
        self._open_fit = open_fit
        self._names = [f"thread-{secrets.token_hex(8)}" for _ in range(threads)]
        self._workers: dict[str, Worker] = {}

    def start(self, announce: Announce) -> None:
        self._pool = ThreadPoolExecutor(len(self._names), thread_name_prefix="errorbar-worker")
        self._workers = {
            name: Worker(self._settings, self._open_fit, announce) for name in self._names
        }

    def stop(self) -> None:
        workers, self._workers = self._workers, {}
        for worker in workers.values():
            worker.stop()
        self._pool.shutdown()
        for worker in workers.values():
            worker.close()

    def slots(self) -> list[Slot]:
        return [Slot(name, compiled=True) for name in self._workers]

    def submit(self, claim: Claim) -> Future[SliceResult]:
        return self._pool.submit(self._workers[claim.worker].run, claim)

    def replace(self, worker: str) -> None:
        """A thread cannot be killed."""

    def broadcast(self, job_id: str | None) -> None:
        """Threads serve one replica, so there is no one to tell."""
