"""A least-recently-used cache of models, limited in bytes."""

import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from cachetools import LRUCache, cached

T = TypeVar("T")


class Cache(Generic[T]):
    """Safe to share between threads. A value larger than the whole cache is not kept."""

    def __init__(self, capacity: int) -> None:
        self._entries: LRUCache[str, tuple[T, int]] = LRUCache(capacity, lambda entry: entry[1])
        self._lock = threading.Condition()
        memoize = cached(self._entries, key=lambda key, read: key, condition=self._lock)
        self._load = memoize(lambda key, read: read())

    @property
    def size(self) -> float:
        return self._entries.currsize

    def get(self, key: str) -> T | None:
        with self._lock:
            return self._entries[key][0] if key in self._entries else None

    def load(self, key: str, read: Callable[[], tuple[T, int]]) -> T:
        """Keep the value that `read` gives with its size. Threads that ask at once read once."""
        value: T = self._load(key, read)[0]
        return value

    def held(self) -> set[str]:
        with self._lock:
            return set(self._entries)

    def drop(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self._entries.pop(key, None)
