"""A slice: one worker's turn on one job. It loads, advances and saves until another job is due."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from app.errors import FIT_AGAIN, ProblemError, StorageFullError, UnavailableError
from app.jobs.bundles import bundled, unbundled
from app.jobs.fits import Fit, FitCache, OpenFit, copied
from app.jobs.watchdog import ProcessHooks, Watchdog, out_of_memory
from app.settings import Settings
from app.storage import checkpoints
from app.storage.checkpoints import Cost
from app.storage.ids import ENGINE_REVISION
from app.storage.queue import Claim, FencedError
from app.storage.schema import PLAN
from app.storage.store import Store
from core.stages import Stage, Step, listening
from core.values import Arrays, ModelError, Note

logger = logging.getLogger("errorbar.worker")

# A brief stage, or a first stage of one unit, runs this long without checkpoints. A tiny fit is
# then over for less than it would cost to spread it over workers.
_UNSAVED_SECONDS = 0.2
_CLOSING_SECONDS = 2.5


class SliceResult(NamedTuple):
    """How a slice ended: having `ended` its job, with a `failure` to record, or neither.

    The dispatcher records failures because it can keep trying while the database is away or full.
    """

    ended: bool = False
    failure: Note | None = None


class Worker:
    """Runs slices, one at a time."""

    def __init__(
        self,
        settings: Settings,
        open_fit: OpenFit,
        announce: Callable[[str | None], None],
        process: ProcessHooks | None = None,
    ) -> None:
        self.settings = settings
        self.announce = announce
        self.process = process
        self.store = Store(settings, migrate=False)
        self.fits = FitCache(self.store, open_fit)
        self.stopping = False
        self._busy = threading.Lock()
        self._claim: Claim | None = None

    def run(self, claim: Claim) -> SliceResult:
        with self._busy, Watchdog(self.store.queue, claim, self.settings, self.process) as watchdog:
            self._claim = claim
            work = _Slice(self, claim, watchdog)
            try:
                result = SliceResult(ended=work.run())
            except (FencedError, UnavailableError, _Interrupted):
                result = SliceResult(failure=watchdog.failure)
            except Exception as error:
                result = SliceResult(failure=self._explain(error, claim))
            if result.ended or result.failure or watchdog.stopped:
                self.fits.forget(work.model_id)
            return result

    def stop(self) -> None:
        """Make the running slice, and any later one, save what it has and return."""
        self.stopping = True

    def close(self) -> None:
        """Stop, waiting a little for the running slice. A clean stop is no failed attempt."""
        self.stop()
        if self._busy.acquire(timeout=_CLOSING_SECONDS):
            self._busy.release()
        if self._claim is not None:
            with suppress(ProblemError):
                self.store.queue.release(self._claim)
        self.store.close()

    def _explain(self, error: Exception, claim: Claim) -> Note:
        if isinstance(error, StorageFullError):
            return Note(
                "storage_full",
                "The database's disk filled up during this fit. Free some space, or delete models"
                " and datasets, then send the request again.",
            )
        if isinstance(error, ProblemError | ModelError):
            return error.note
        if isinstance(error, MemoryError):
            return out_of_memory(self.settings)
        logger.error("fit crashed", exc_info=error, extra={"job_id": claim.job_id})
        return Note(
            "internal_error",
            f"The fit met an internal error ({type(error).__name__}). The service's log says"
            " where, under this job's id.",
        )


class _Interrupted(BaseException):
    """Raised inside a computation to abandon it, past any `except Exception` on the way."""


class _Slice:
    def __init__(self, worker: Worker, claim: Claim, watchdog: Watchdog) -> None:
        self.model_id = ""
        self._worker = worker
        self._queue = worker.store.queue
        self._claim = claim
        self._watchdog = watchdog
        self._length = worker.settings.slice_seconds
        self._began = time.monotonic()
        self._charged = Cost(self._began, self._cpu())
        self._unsaved_until = float("inf")

    def run(self) -> bool:
        """Work on the claim's job for as long as is fair. Report whether it was published."""
        going = True
        while going:
            task = checkpoints.task(self._queue, self._claim)
            if task.engine != ENGINE_REVISION:
                raise ProblemError(
                    Note(
                        "service_upgraded",
                        "The service was upgraded during this fit.",
                        {},
                        (FIT_AGAIN,),
                    )
                )
            self.model_id = task.model_id
            self._watchdog.charge(task.busy_seconds)
            with listening(self._pulse):
                self._pulse()
                fit = self._worker.fits.get(task.model_id)
                if task.position != PLAN:
                    going = self._advance(fit, task.position)
                elif (planned := self._plan(fit)) is None:
                    return True
                else:
                    going = planned
        return False

    def _plan(self, fit: Fit) -> bool | None:
        """Plan the next stage. Return None if the fit is over, else whether we go on with it."""
        carried, results = checkpoints.load_results(self._queue, self._claim)
        carried, results = carried and unbundled(carried), list(map(unbundled, results))
        due = time.monotonic() + self._length
        while isinstance(stage := fit.plan(carried, results), Stage):
            here = stage.brief or (len(stage.units) < 2 and carried is None)
            unsaved_until = min(time.monotonic() + _UNSAVED_SECONDS * here, due)
            steps = [self._advance_unsaved(fit, state, unsaved_until) for state in stage.units]
            if time.monotonic() >= due or any(step.fraction < 1 for step in steps):
                stage = stage._replace(carried=bundled(stage.carried))
                steps = [step._replace(state=bundled(step.state)) for step in steps]
                going = checkpoints.save_stage(
                    self._queue, self._claim, stage, steps, self._cost(), go_on=self._may_go_on()
                )
                self._worker.announce(None)
                return going
            carried, results = copied(stage.carried), [step.state | step.kept for step in steps]
        del carried, results
        checkpoints.publish(self._queue, self._claim, stage.report, stage.arrays, self._cost())
        self._worker.announce(self._claim.job_id)
        return None

    def _advance_unsaved(self, fit: Fit, state: Arrays, until: float) -> Step:
        """Advance a unit that is not yet saved, and drop what is unfinished at `until`."""
        step = None
        if time.monotonic() < until:
            self._unsaved_until = until
            step = self._steps(fit, copied(state), lambda: time.monotonic() >= until)
            self._unsaved_until = float("inf")
        return step or Step(state, 0.0, {})

    def _advance(self, fit: Fit, position: int) -> bool:
        """Advance a unit to its end or its next checkpoint. Report whether we go on."""
        state = unbundled(checkpoints.load_unit(self._queue, self._claim, position))
        due = time.monotonic() + self._length
        step = self._steps(fit, state, lambda: time.monotonic() >= due or self._must_yield())
        if step is None or self._watchdog.stopped:
            raise _Interrupted
        step = step._replace(state=bundled(step.state))
        return checkpoints.save_unit(
            self._queue, self._claim, position, step, self._cost(), go_on=self._may_go_on()
        )

    def _steps(self, fit: Fit, state: Arrays, enough: Callable[[], bool]) -> Step | None:
        """Take steps until `enough` or an interruption, and return those completed as one."""
        last, kept = None, []
        with suppress(_Interrupted):
            for step in fit.advance(state):
                # The unit may reuse its arrays in a step that we then abandon.
                last = Step(copied(step.state), float(step.fraction), {})
                kept.append(copied(step.kept))
                self._pulse()
                if step.fraction >= 1 or enough():
                    break
            else:
                raise RuntimeError("a unit ran out of steps before its fraction reached 1")
        return None if last is None else last._replace(kept=checkpoints.concatenate(kept))

    def _pulse(self) -> None:
        if (
            self._watchdog.stopped
            or self._worker.stopping
            or time.monotonic() > self._unsaved_until
        ):
            raise _Interrupted

    def _must_yield(self) -> bool:
        """A turn lasts one slice, but ends at once if a waiting job has had a slice less time."""
        excess = self._watchdog.penalty_over_next
        return excess is not None and max(excess, time.monotonic() - self._began) >= self._length

    def _may_go_on(self) -> bool:
        return not (self._worker.stopping or self._must_yield())

    def _cost(self) -> Cost:
        """Return what has been spent since the last call."""
        before, self._charged = self._charged, Cost(time.monotonic(), self._cpu())
        return Cost(*(now - then for now, then in zip(self._charged, before, strict=True)))

    def _cpu(self) -> float:
        return time.thread_time() if self._worker.process is None else time.process_time()
