"""The Dask scheduler and workers: the same ones inside `serve` and as commands of their own."""

# mypy: allow-untyped-calls

import asyncio
import ctypes
import gc
import logging
import os
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from multiprocessing import resource_tracker
from typing import Any

import dask.config
import distributed
import psutil
from dask.system import CPU_COUNT
from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

from app import logs
from app.jobs import fits
from app.jobs.watchdog import ProcessHooks
from app.jobs.worker import SliceResult, Worker
from app.settings import Settings
from app.storage.queue import Claim

logger = logging.getLogger("errorbar.cluster")

JOBS_TOPIC = "errorbar-jobs"
WORKERS_TOPIC = "errorbar-workers"
KILL = "errorbar-kill"
_CLOSING_SECONDS = 5.0

# There is one worker process a core. More threads would only compete, and change the rounding.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# These report as errors what we expect and log ourselves, such as a scheduler that is away.
_CHATTY = ("distributed.client", "distributed.gc")
_CONFIG = {
    # The database counts attempts and the dispatcher picks workers; Dask must do neither.
    "scheduler.allowed-failures": 0,
    "scheduler.work-stealing": False,
    "scheduler.active-memory-manager.start": False,
    "scheduler.worker-ttl": "2 minutes",
    # The rest use CPU or memory even when idle, mostly for a dashboard that is turned off.
    "scheduler.http.routes": [],
    "worker.http.routes": [],
    "worker.profile.enabled": False,
    "worker.memory.target": False,
    "worker.memory.spill": False,
    "worker.memory.pause": False,
    "worker.memory.terminate": False,
    "admin.tick.interval": "1s",
    "admin.tick.limit": "30s",
    "admin.tick.cycle": "10s",
    "admin.system-monitor.interval": "10s",
    "admin.system-monitor.log-length": 10,
    "admin.system-monitor.disk": False,
    "admin.system-monitor.gil.enabled": False,
    "admin.log-length": 100,
    "client.scheduler-info-interval": "1 minute",
    "diagnostics.nvml": False,
    "diagnostics.computations.max-history": 0,
    "diagnostics.erred-tasks.max-history": 0,
    # Without Dask's MALLOC_TRIM_THRESHOLD_, which makes every large temporary a system call.
    "nanny.pre-spawn-environ": {},
}


def configure() -> None:
    """Set Dask up in this process and, through the environment, in those it will start."""
    dask.config.set({f"distributed.{name}": value for name, value in _CONFIG.items()})
    os.environ.update(_ONE_THREAD)
    # After a kill -9, multiprocessing's resource tracker would warn of what it cleans up.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker:UserWarning")
    for name in ("distributed", "tornado.application", *_CHATTY):
        library = logging.getLogger(name)  # Importing Dask gave these handlers of their own.
        library.handlers.clear()
        library.propagate = True
        library.setLevel(logging.CRITICAL if name in _CHATTY else logging.ERROR)


class Background:
    """Runs a coroutine that uses Dask, on an event loop and a thread of its own."""

    def __init__(self, main: Coroutine[None, None, None]) -> None:
        configure()
        self.loop = asyncio.new_event_loop()
        self._task = self.loop.create_task(main)
        self._cancelled = False
        self._thread = threading.Thread(target=self._run, name="errorbar-dask", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def cancel(self) -> None:
        """Ask the coroutine to stop, once: a second request would cut its cleanup short."""
        if not self._cancelled and not self.loop.is_closed():
            self._cancelled = True
            self.loop.call_soon_threadsafe(self._task.cancel)

    def wait(self) -> None:
        """Wait for the coroutine to end, and raise what it raised."""
        while self._thread.is_alive():
            self._thread.join(0.2)  # A signal that comes just before an endless wait is never seen.
        if not self._task.cancelled():
            self._task.result()

    def _run(self) -> None:
        # Children inherit this mask, so Ctrl-C reaches only their parent, which stops them in
        # order. Starting Python's resource tracker later would undo it.
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        with asyncio.Runner(loop_factory=lambda: self.loop):
            self.loop.run_until_complete(asyncio.wait([self._task]))
        if not self._task.cancelled() and self._task.exception():
            logger.error("the cluster stopped", exc_info=self._task.exception())


def raise_if_cancelled() -> None:
    """Raise a cancellation that Dask has swallowed, as it does while connecting and closing."""
    task = asyncio.current_task()
    if task is not None and task.cancelling():
        raise asyncio.CancelledError


def worker_count(settings: Settings) -> int:
    return settings.workers or min(CPU_COUNT, 8)


def scheduler(host: str, port: int) -> distributed.Scheduler:
    """Make a scheduler that listens on `host` alone. Dask's defaults listen everywhere."""
    return distributed.Scheduler(
        host=host, port=port, protocol="tcp", dashboard=False, dashboard_address="127.0.0.1:0"
    )


class Supervisor:
    """Keeps one worker process alive, whatever happens to it or to its scheduler.

    Dask's nanny restarts a worker that dies, but gives up when the scheduler goes or when the
    worker dies while starting. So a nanny that ends is replaced.
    """

    def __init__(
        self, address: str, settings: Settings, open_fit: fits.OpenFit, compiled: ctypes.c_bool
    ) -> None:
        self._address = address
        self._options: dict[str, Any] = {
            "settings": settings,
            "open_fit": open_fit,
            "compiled": compiled,
        }
        self._nanny: distributed.Nanny | None = None

    @property
    def alive(self) -> bool:
        return self._nanny is not None and bool(self._nanny.is_alive())

    async def run(self) -> None:
        """Run until cancelled, then let the worker save its slice and stop it."""
        while True:
            try:
                self._nanny = distributed.Nanny(
                    self._address,
                    # The interface that leads to the scheduler. Left out, it is all of them.
                    host=get_ip(get_address_host(self._address)),
                    nthreads=1,
                    memory_limit=0,
                    worker_class=_DaskWorker,
                    dashboard=False,
                    dashboard_address="127.0.0.1:0",
                    **self._options,
                )
                self._nanny.handlers[KILL] = self._kill
                await self._nanny
                raise_if_cancelled()
                await self._nanny.finished()
                logger.warning("worker stopped; starting another")
            except Exception as error:
                logger.warning("cannot start a worker; will keep trying", exc_info=error)
            finally:
                if self._nanny is not None:
                    with suppress(Exception):
                        # It would wait for ever for a new worker that cannot find its scheduler.
                        async with asyncio.timeout(_CLOSING_SECONDS + 1):
                            await self._nanny.close()
            raise_if_cancelled()
            await asyncio.sleep(0.5)

    def _kill(self, worker: str) -> None:
        """The nanny then starts another, as after any death."""
        nanny = self._nanny
        if nanny is not None and nanny.worker_address == worker and nanny.pid:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(nanny.pid).kill()


def run_slice(claim: Claim) -> SliceResult:
    """The one task that Dask is ever given."""
    worker = distributed.get_worker()
    assert isinstance(worker, _DaskWorker)
    return worker.slices.run(claim)


class _DaskWorker(distributed.Worker):
    def __init__(
        self,
        *args: Any,
        settings: Settings,
        open_fit: fits.OpenFit,
        compiled: ctypes.c_bool,
        **kwargs: Any,
    ) -> None:
        logs.configure(settings)
        configure()
        if open_fit is fits.open_fit:
            fits.preload()
        process = ProcessHooks(compiled=lambda: compiled.value, abort=lambda: os._exit(1))
        self.slices = Worker(settings, open_fit, self._announce, process)
        super().__init__(*args, metrics={"compiled": lambda _: compiled.value}, **kwargs)
        gc.freeze()  # Garbage collection then skips all that has been imported.

    async def start_unsafe(self) -> "_DaskWorker":
        await super().start_unsafe()
        # Not sooner: a worker that is still starting has nothing to save, and Dask cannot close it.
        signal.signal(signal.SIGTERM, self._terminate)
        self.log_event(WORKERS_TOPIC, None)
        return self

    async def close(self, *args: Any, **kwargs: Any) -> str | None:  # type: ignore[override]
        await asyncio.to_thread(self.slices.close)
        kwargs["executor_wait"] = False
        closed: str | None = await super().close(*args, **kwargs)
        return closed

    def _announce(self, job_id: str | None) -> None:
        self.log_event(JOBS_TOPIC, job_id)

    def _terminate(self, *_: object) -> None:
        self.loop.add_callback(self.close, nanny=False, reason="terminated")
        last_resort = threading.Timer(_CLOSING_SECONDS, os._exit, [1])
        last_resort.daemon = True
        last_resort.start()
