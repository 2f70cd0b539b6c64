"""What the services of one running replica share."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar
from weakref import WeakSet

from app.errors import ClientLeftError, UnavailableError
from app.jobs.dispatcher import Dispatcher
from app.modelling.stored import StoredModel
from app.services.cache import Cache
from app.services.metrics import Metrics
from app.settings import Settings
from app.storage.store import Store
from app.tables.options import TableLimits
from core.stages import listening

T = TypeVar("T")

_LIGHT_THREADS = 16
_HEAVY_THREADS = 2

# Returns when the client of the present request has gone.
wait_for_disconnect: ContextVar[Callable[[], Awaitable[None]]] = ContextVar("wait_for_disconnect")


class Context:
    """`models` is keyed by job id: unlike a model's id, that is never used again after a delete."""

    def __init__(
        self, settings: Settings, store: Store, dispatcher: Dispatcher, metrics: Metrics
    ) -> None:
        self.settings = settings
        self.store = store
        self.dispatcher = dispatcher
        self.metrics = metrics
        self.models: Cache[StoredModel] = Cache(settings.cache_bytes)
        self.quick_models: WeakSet[StoredModel] = WeakSet()
        self.limits = TableLimits(
            rows=settings.max_rows,
            columns=settings.max_columns,
            cells=settings.max_cells,
            decompressed_bytes=settings.max_decompressed_bytes,
            classes=settings.max_classes,
        )
        self._closed = False
        self._light = ThreadPoolExecutor(_LIGHT_THREADS, "errorbar-light")
        self._heavy = ThreadPoolExecutor(_HEAVY_THREADS, "errorbar-heavy")

    async def run(self, work: Callable[[], T], *, heavy: bool = False) -> T:
        """Do `work` off the event loop.

        Work on whole tables is `heavy`. It queues for a small thread pool of its own, which bounds
        the memory in use and leaves threads free for small requests. It is cancelled if its client
        disconnects, so that no thread is held for an answer that nobody will read.
        """
        wait = wait_for_disconnect.get(None) if heavy else None
        left = asyncio.ensure_future(wait()) if wait else None

        def check() -> None:
            if left is not None and left.done():
                raise ClientLeftError("The client closed the connection.")
            if self._closed:
                raise UnavailableError("The request was stopped midway. Send it again.")

        def checked_work() -> T:
            check()
            with listening(check):
                return work()

        pool, loop = self._heavy if heavy else self._light, asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(pool, copy_context().run, checked_work)
        finally:
            if left is not None:
                left.cancel()

    def close(self) -> None:
        """Stop all work at its next check for cancellation."""
        self._closed = True
        for pool in (self._light, self._heavy):
            pool.shutdown(wait=False)
