"""What the services of one running replica share."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from app.jobs.dispatcher import Dispatcher
from app.modelling.stored import StoredModel
from app.services.cache import Cache
from app.services.metrics import Metrics
from app.settings import Settings
from app.storage.store import Store
from app.tables.options import TableLimits

T = TypeVar("T")

_HEAVY_THREADS = 2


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
        self.limits = TableLimits(
            rows=settings.max_rows,
            columns=settings.max_columns,
            cells=settings.max_cells,
            decompressed_bytes=settings.max_decompressed_bytes,
            classes=settings.max_classes,
        )
        self._heavy = CapacityLimiter(_HEAVY_THREADS)

    async def run(self, work: Callable[[], T], *, heavy: bool = False) -> T:
        """Do `work` off the event loop.

        Work on whole tables is `heavy`. It waits its turn in a lane of its own, which bounds the
        memory in use and leaves threads free for small requests.
        """
        return await to_thread.run_sync(work, limiter=self._heavy if heavy else None)
