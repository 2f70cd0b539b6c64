"""A thread beside each slice, which decides when the computation has to pause or stop.

The computation only reads this thread's flags, so it never waits for the database.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

import psutil

from app.errors import ProblemError, past_limit
from app.settings import MIB, Settings
from app.storage.queue import Claim, Queue
from core.values import Note

_POLL_SECONDS = 0.1
# A computation that is told to stop and has not within this time has its process ended.
_GRACE_SECONDS = 1.4


class ProcessHooks(NamedTuple):
    """What a worker with a process of its own can do and a thread cannot."""

    compiled: Callable[[], bool]
    abort: Callable[[], None]


class Watchdog:
    """Sets `stopped` if the claim is lost or a limit passed; `penalty_over_next` if a job waits."""

    def __init__(
        self, queue: Queue, claim: Claim, settings: Settings, process: ProcessHooks | None
    ) -> None:
        self.stopped = False
        self.failure: Note | None = None
        self.penalty_over_next: float | None = None
        self._busy_seconds = 0.0
        self._queue = queue
        self._claim = claim
        self._settings = settings
        self._process = process
        self._deadline = float("inf")
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, name="errorbar-watchdog", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def charge(self, busy_seconds: float) -> None:
        """Note how much worker time the job has had up to now."""
        self._busy_seconds = busy_seconds
        self._deadline = time.monotonic() + self._settings.max_job_seconds - busy_seconds
        self._check_time()

    def _run(self) -> None:
        grace = _GRACE_SECONDS
        memory = psutil.Process().memory_info
        while not self.stopped:
            if self._done.wait(_POLL_SECONDS):
                return
            if self._process is not None and memory().rss > self._settings.max_worker_bytes:
                # No grace: memory may be growing fast, and only a new process surely returns it.
                self.failure, grace = out_of_memory(self._settings), 0
                break
            self._check_time()
            self._check_queue()
        if not self._done.wait(grace) and self._process is not None:
            if self.failure is not None:  # The slice will be killed before it can report.
                with suppress(ProblemError):
                    self._queue.fail(self._claim, self.failure)
            self._process.abort()

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            limit = self._settings.max_job_seconds
            statement = (
                f"The fit took more than {limit:g} seconds of worker time, which is the limit. Ask "
                "for fewer steps or a smaller model."
            )
            self.failure = past_limit(statement, "ERRORBAR_MAX_JOB_SECONDS", limit)
            self.stopped = True

    def _check_queue(self) -> None:
        # While the database is away, go on: it may be back by the next checkpoint.
        with suppress(ProblemError):
            if not self._queue.is_valid(self._claim):
                self.stopped = True
            compiled = self._process is None or self._process.compiled()
            self.penalty_over_next = self._queue.penalty_over_next(
                self._claim, self._busy_seconds, compiled=compiled
            )


def out_of_memory(settings: Settings) -> Note:
    statement = (
        "The fit needs more memory than a worker has (the limit is "
        f"{settings.max_worker_bytes / MIB:,.0f} MiB). Try fewer weights, draws or rows."
    )
    return past_limit(statement, "ERRORBAR_MAX_WORKER_BYTES", settings.max_worker_bytes)
