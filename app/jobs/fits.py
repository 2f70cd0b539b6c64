"""What the job layer needs of a fit, and a worker's cache of the last few."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Protocol

import numpy as np
from cachetools import LRUCache

from app.storage.records import Document
from app.storage.store import Store
from core.stages import Stage, Step
from core.values import Arrays

_KEPT_FITS = 8
_KEPT_BYTES = 64 * 2**20


class Outcome(Protocol):
    @property
    def report(self) -> Document: ...

    @property
    def arrays(self) -> Arrays: ...


class Fit(Protocol):
    def plan(self, carried: Arrays | None, results: list[Arrays]) -> Stage | Outcome: ...

    def advance(self, state: Arrays) -> Iterator[Step]: ...


OpenFit = Callable[[Document, Arrays], Fit]


def open_fit(spec: Document, table: Arrays) -> Fit:
    """Build the fit that a stored request asks for, on a stored table."""
    from app.modelling.fits.fit import Fit as ModelFit
    from app.tables.table import Table

    return ModelFit(spec, Table.from_arrays(table))


def preload() -> None:
    """Import now what `open_fit` needs, so that a worker's first fit does not wait for it."""
    import_module("app.modelling.fits.fit")


class FitCache:
    """Fits by model id, so that taking turns does not mean encoding a table again each time."""

    def __init__(self, store: Store, open_fit: OpenFit) -> None:
        self._store = store
        self._open_fit = open_fit
        self._fits: LRUCache[str, tuple[Fit, int]] = LRUCache(_KEPT_BYTES, lambda entry: entry[1])

    def get(self, model_id: str) -> Fit:
        if model_id not in self._fits:
            model = self._store.get_model(model_id)
            table = self._store.dataset_arrays(model.dataset_id) if model.dataset_id else {}
            size = sum(array.nbytes for array in table.values())
            # The floor limits the number of fits. The ceiling lets a huge one stay, alone.
            size = min(max(size, _KEPT_BYTES // _KEPT_FITS), _KEPT_BYTES)
            self._fits[model_id] = self._open_fit(model.spec, table), size
        return self._fits[model_id][0]

    def forget(self, model_id: str) -> None:
        self._fits.pop(model_id, None)


def copied(arrays: Arrays) -> Arrays:
    """Return arrays as saving and loading would, so that skipping the save changes nothing."""
    return {name: np.array(array, order="A") for name, array in arrays.items()}
