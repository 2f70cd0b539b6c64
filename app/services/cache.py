"""The models used most lately, kept in memory up to a number of bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """Safe to share between threads. A value larger than the whole cache is not kept."""

    def __init__(self, capacity: int) -> None:
        self.size = 0
        self._capacity = capacity
        self._entries: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._loading: dict[str, threading.Lock] = {}

    def get(self, key: str) -> T | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def load(self, key: str, read: Callable[[], tuple[T, int]]) -> T:
        """Keep the value that `read` gives with its size. Threads that ask at once read once."""
        try:
            with self._loading.setdefault(key, threading.Lock()):
                if (known := self.get(key)) is not None:
                    return known
                value, size = read()
                self._put(key, value, size)
                return value
        finally:
            self._loading.pop(key, None)

    def held(self) -> set[str]:
        with self._lock:
            return set(self._entries)

    def drop(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                if key in self._entries:
                    self.size -= self._entries.pop(key)[1]

    def _put(self, key: str, value: T, size: int) -> None:
        with self._lock:
            if size > self._capacity or key in self._entries:
                return
            while self.size + size > self._capacity:
                self.size -= self._entries.popitem(last=False)[1][1]
            self._entries[key] = value, size
            self.size += size
