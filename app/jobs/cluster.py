"""The API's side of Dask: a client that outlives its scheduler, and by default a local cluster."""

# mypy: allow-untyped-calls

import asyncio
import logging
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress

import distributed

from app.jobs import nodes
from app.jobs.executor import Announce, Slot
from app.jobs.fits import OpenFit, open_fit
from app.jobs.kernels import Compiler
from app.jobs.worker import SliceResult
from app.settings import Settings
from app.storage.queue import Claim

logger = logging.getLogger("errorbar.cluster")

_POLL_SECONDS = 1.0
_TIMEOUT_SECONDS = 10.0


class DaskExecutor:
    """Uses the scheduler in the settings, or else starts one and its workers, on loopback."""

    def __init__(self, settings: Settings, open_fit: OpenFit = open_fit) -> None:
        self._settings = settings
        self._open_fit = open_fit
        self._slots: dict[str, Slot] = {}
        self._tasks: dict[Claim, asyncio.Task[object]] = {}
        self._client: distributed.Client | None = None

    def start(self, announce: Announce) -> None:
        self._announce = announce
        self._changed = asyncio.Event()
        self._compiler = Compiler(self._settings)
        self._background = nodes.Background(self._serve())
        self._loop = self._background.loop
        self._background.start()

    def stop(self) -> None:
        self._background.cancel()
        self._background.wait()

    def slots(self) -> list[Slot]:
        return list(self._slots.copy().values())

    def submit(self, claim: Claim) -> Future[SliceResult]:
        return asyncio.run_coroutine_threadsafe(self._slice(claim), self._loop)

    def replace(self, worker: str) -> None:
        asyncio.run_coroutine_threadsafe(self._replace(worker), self._loop)

    def broadcast(self, job_id: str | None) -> None:
        if self._settings.scheduler is not None and not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._broadcast(job_id), self._loop)

    async def _serve(self) -> None:
        async with AsyncExitStack() as stack:
            stack.callback(self._compiler.stop)
            address = self._settings.scheduler
            supervisors = []
            if address is None:
                scheduler = await stack.enter_async_context(nodes.scheduler("127.0.0.1", 0))
                address = scheduler.address
                supervisors = [
                    nodes.Supervisor(address, self._settings, self._open_fit, self._compiler.done)
                    for _ in range(nodes.worker_count(self._settings))
                ]
            async with asyncio.TaskGroup() as group:
                for supervisor in supervisors:
                    group.create_task(supervisor.run())
                group.create_task(self._stay_connected(address))
                # Even loading cached kernels takes a core from workers that are starting.
                while supervisors and not self._slots:
                    await asyncio.sleep(0.1)
                self._compiler.start()

    async def _stay_connected(self, address: str) -> None:
        """Use a new client after any trouble: an old one gives up, and forgets its topics."""
        failing = False
        while True:
            client = None
            try:
                client = distributed.Client(
                    address, asynchronous=True, set_as_default=False, timeout=_TIMEOUT_SECONDS
                )
                await client
                if failing:
                    logger.info("scheduler is back")
                failing = False
                await self._follow(client)
            except Exception as error:
                if not failing:
                    logger.warning("cannot reach the scheduler; will keep trying", exc_info=error)
                failing = True
            finally:
                self._client = None
                self._set_slots({})
                if client is not None:
                    with suppress(Exception):
                        async with asyncio.timeout(2):
                            await client.close()
            nodes.raise_if_cancelled()
            await asyncio.sleep(0.2)

    async def _follow(self, client: distributed.Client) -> None:
        """Keep the list of workers fresh for as long as this connection lasts."""
        stream = client.scheduler_comm
        client.subscribe_topic(nodes.JOBS_TOPIC, lambda event: self._announce(event[1]))
        client.subscribe_topic(nodes.WORKERS_TOPIC, lambda _: self._changed.set())
        self._client = client
        while client.status == "running" and client.scheduler and client.scheduler_comm is stream:
            nodes.raise_if_cancelled()
            self._changed.clear()
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                identity = await client.scheduler.identity(n_workers=-1)
            self._set_slots(
                {
                    address: Slot(address, worker["metrics"]["compiled"])
                    for address, worker in identity["workers"].items()
                    if worker["status"] == "running" and "compiled" in worker["metrics"]
                }
            )
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._changed.wait()
        raise ConnectionError

    def _set_slots(self, slots: dict[str, Slot]) -> None:
        changed, self._slots = slots != self._slots, slots
        for claim, task in self._tasks.items():
            if claim.worker not in slots:
                # Its task would wait for ever. The delay lets Dask report a death first.
                self._loop.call_later(0.5, task.cancel)
        if changed:
            self._announce(None)

    async def _slice(self, claim: Claim) -> SliceResult:
        """Run a slice. Only a worker that dies under it counts as a failed attempt."""
        task = asyncio.current_task()
        if self._client is None or task is None or claim.worker not in self._slots:
            return SliceResult()
        # Naming the worker keeps Dask from queueing the task behind a busy one.
        future = self._client.submit(
            nodes.run_slice, claim, key=f"slice-{claim.token}", workers=[claim.worker]
        )
        self._tasks[claim] = task
        try:
            result: SliceResult = await future
        except distributed.KilledWorker:
            self._slots.pop(claim.worker, None)
            raise
        except (asyncio.CancelledError, distributed.CancelledError, OSError):
            self._changed.set()
            return SliceResult()
        finally:
            del self._tasks[claim]
            future.release()  # Or a worker's death would run the finished task again.
        return result

    async def _replace(self, worker: str) -> None:
        """Its nanny does it: the worker may be on another machine, and answers nothing."""
        if self._client is not None and self._client.scheduler is not None:
            with suppress(OSError, KeyError):
                await self._client.scheduler.broadcast(
                    msg={"op": nodes.KILL, "worker": worker}, workers=[worker], nanny=True
                )

    async def _broadcast(self, job_id: str | None) -> None:
        if self._client is not None:
            with suppress(OSError):
                await self._client.log_event(nodes.JOBS_TOPIC, job_id)
