"""What the services of one running replica share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakSet

from app.jobs.dispatcher import Dispatcher
from app.modelling.costs import Cost, need
from app.modelling.stored import StoredModel
from app.services.cache import Cache
from app.services.gate import BODY, Gate
from app.services.metrics import Metrics
from app.settings import Settings
from app.storage.store import Store
from app.tables.options import TableLimits

T = TypeVar("T")

# To read a cell and store it.
CELL_SECONDS, CELL_BYTES = 1e-6, 22
# To load a stored byte.
READ_SECONDS = 3e-9


@dataclass(frozen=True)
class _Limits(TableLimits):
    """A reader checks a table's size as soon as it knows it, so the gate hears of it there."""

    def check_shape(self, rows: int, columns: int) -> None:
        super().check_shape(rows, columns)
        need(Cost(BODY, rows * columns * CELL_SECONDS / 5, rows * columns * CELL_BYTES))

    def check_decompressed(self, size: int) -> None:
        super().check_decompressed(size)
        need(Cost("unpacked file", size * 5e-9, 2 * size))


class Context:
    """`models` is keyed by `Store.model_version`, which is never used again after a delete."""

    def __init__(
        self, settings: Settings, store: Store, dispatcher: Dispatcher, metrics: Metrics
    ) -> None:
        self.settings = settings
        self.store = store
        self.dispatcher = dispatcher
        self.metrics = metrics
        self.gate = Gate(settings)
        self.models: Cache[StoredModel] = Cache(settings.cache_bytes)
        self.quick_models: WeakSet[StoredModel] = WeakSet()
        self.imported_models: WeakSet[StoredModel] = WeakSet()
        self.limits: TableLimits = _Limits(
            rows=settings.max_rows,
            columns=settings.max_columns,
            cells=settings.max_cells,
            decompressed_bytes=settings.max_decompressed_bytes,
            classes=settings.max_classes,
        )

    async def run(self, work: Callable[[], T]) -> T:
        """Do `work` off the event loop, as the gate admits it."""
        return await self.gate.run(work)
