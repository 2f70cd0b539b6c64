"""Hands waiting units to free workers, and closes the claims of slices that have ended.

Each API replica runs one. They need no leader: the database decides who gets a claim.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from app.errors import NotFoundError, ProblemError
from app.jobs.executor import Executor
from app.jobs.worker import SliceResult
from app.settings import Settings
from app.storage.queue import Claim
from app.storage.records import ACTIVE, JobRecord
from app.storage.store import Store

logger = logging.getLogger("errorbar.jobs")

# Changes are normally announced at once. Polling finds the rest: an expired lease, or the work
# of a server that shares the database but not the scheduler.
_POLL_SECONDS = 1.0
# A worker that is still on a job this long after its end is replaced. Its own watchdog does that
# too, but not if the process is frozen, or held by code that keeps the interpreter's lock.
_STOP_SECONDS = 1.5


class Dispatcher:
    """`on_end` holds callbacks for each job that this replica sees to its end."""

    def __init__(self, store: Store, settings: Settings, executor: Executor | None = None) -> None:
        if executor is None:
            from app.jobs.cluster import DaskExecutor

            executor = DaskExecutor(settings)
        self.on_end: list[Callable[[JobRecord], None]] = []
        self._store = store
        self._executor = executor
        self._renew_seconds = settings.lease_seconds / 4
        self._running: dict[Claim, Future[SliceResult]] = {}
        self._waiters: dict[Callable[[], object], str] = {}
        self._stop_by: dict[Claim, float] = {}
        self._reported: deque[str] = deque(maxlen=100)
        self._woken = threading.Event()
        self._news = False
        self._stopping = False
        self._draining = False
        self._thread = threading.Thread(target=self._run, name="errorbar-dispatcher", daemon=True)

    def start(self) -> None:
        """Start dispatching. The workers come up in the background."""
        self._executor.start(self._on_announcement)
        self._thread.start()

    def stop(self) -> None:
        """Stop cleanly: our own workers save their progress, and no attempt is counted."""
        if self._stopping:
            return
        self.drain()
        self._stopping = True
        self._woken.set()
        self._thread.join()
        self._executor.stop()
        with suppress(ProblemError):
            self._close_finished()
            for claim in self._running:
                self._store.queue.release(claim)

    def drain(self) -> None:
        """Make every `wait` return now, so that open requests do not hold up a shutdown."""
        self._draining = True
        for notify in self._waiters.copy():
            notify()

    def wake(self, job_id: str | None = None) -> None:
        """Say that a job was queued or, with its id, that it was deleted."""
        self._on_announcement(job_id)
        self._executor.broadcast(job_id)

    def cancel(self, job_id: str) -> JobRecord:
        """Cancel a job for everyone. One that has ended is left as it is."""
        job, cancelled = self._store.cancel_job(job_id)
        if cancelled:
            self._report(job)
        return job

    def worker_count(self) -> int:
        """Count the workers in reach: none while the scheduler is away. This never blocks."""
        return len(self._executor.slots())

    async def wait(self, job_id: str, seconds: float) -> JobRecord:
        """Return a job as soon as it has ended, or as it is after `seconds`."""
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        deadline = loop.time() + seconds

        def notify() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(news.set)

        self._waiters[notify] = job_id
        try:
            while True:
                news.clear()
                job = await asyncio.to_thread(self._store.get_job, job_id)
                left = deadline - loop.time()
                if job.ended or left <= 0 or self._draining:
                    return job
                with suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), left)
        finally:
            del self._waiters[notify]

    def _on_announcement(self, job_id: str | None) -> None:
        self._news = self._news or job_id is not None
        self._woken.set()
        for notify, awaited in self._waiters.copy().items():
            if awaited == job_id:
                notify()

    def _run(self) -> None:
        renewed, polled, failing = 0.0, 0.0, False
        while not self._stopping:
            self._woken.clear()
            try:
                self._close_finished()
                if self._news or time.monotonic() - polled >= _POLL_SECONDS:
                    self._news, polled = False, time.monotonic()
                    self._notice_ends()
                self._replace_stuck()
                if time.monotonic() - renewed >= self._renew_seconds:
                    self._renew_leases()
                    renewed = time.monotonic()
                self._dispatch()
                if failing:
                    logger.info("dispatching again")
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("cannot dispatch; will keep trying", exc_info=error)
                failing = True
                time.sleep(0.2)
            due = (deadline - time.monotonic() for deadline in self._stop_by.values())
            self._woken.wait(min(_POLL_SECONDS, self._renew_seconds, *due))

    def _notice_ends(self) -> None:
        """One query serves every waiter and worker, however many there are."""
        waiters = self._waiters.copy()
        if not (wanted := {*waiters.values(), *(claim.job_id for claim in self._running)}):
            return
        statuses = self._store.job_statuses(wanted)
        for notify, job_id in waiters.items():
            if statuses.get(job_id) not in ACTIVE:
                notify()
        for claim in self._running:
            if statuses.get(claim.job_id) in (None, "cancelled", "failed"):
                self._stop_by.setdefault(claim, time.monotonic() + _STOP_SECONDS)

    def _replace_stuck(self) -> None:
        for claim, deadline in list(self._stop_by.items()):
            if claim not in self._running:
                del self._stop_by[claim]
            elif time.monotonic() >= deadline:
                logger.warning("worker did not stop; replacing it", extra={"job_id": claim.job_id})
                self._executor.replace(claim.worker)
                self._stop_by[claim] = time.monotonic() + 10 * _STOP_SECONDS

    def _close_finished(self) -> None:
        """Close the claims of slices that are over. One stays listed until that has worked."""
        queue = self._store.queue
        for claim, future in list(self._running.items()):
            if not future.done():
                continue
            lost = future.cancelled() or future.exception() is not None
            result = SliceResult() if lost else future.result()
            if lost and not self._stopping:
                self._record_loss(claim)
            elif result.ended or (result.failure and queue.fail(claim, result.failure)):
                with suppress(NotFoundError):
                    self._report(self._store.get_job(claim.job_id))
            elif queue.is_valid(claim):
                queue.release(claim)
            del self._running[claim]

    def _renew_leases(self) -> None:
        for claim in self._running:
            self._store.queue.renew(claim)
        for claim in self._store.queue.expired():
            self._record_loss(claim)

    def _record_loss(self, claim: Claim) -> None:
        if self._store.queue.is_valid(claim):
            logger.warning("worker lost", extra={"job_id": claim.job_id})
            self._store.queue.record_loss(claim)
        # Either that failed the job, or a worker past a limit did before it ended itself.
        with suppress(NotFoundError):
            if (job := self._store.get_job(claim.job_id)).status == "failed":
                self._report(job)

    def _dispatch(self) -> None:
        busy = {claim.worker for claim in self._running}
        for slot in self._executor.slots():
            if slot.worker in busy:
                continue
            if claim := self._store.queue.claim(slot.worker, compiled=slot.compiled):
                self._running[claim] = self._executor.submit(claim)
                self._running[claim].add_done_callback(lambda _: self._woken.set())

    def _report(self, job: JobRecord) -> None:
        if job.id in self._reported:  # Several workers can fail on one job.
            return
        self._reported.append(job.id)
        self.wake(job.id)
        fields = {"job_id": job.id, "model_id": job.model_id, "attempts": job.attempts}
        logger.info("job %s", job.status, extra=fields)
        for callback in self.on_end:
            callback(job)
