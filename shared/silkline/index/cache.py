import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Cache(Generic[V]):
    """Keeps the most recently used values that fit in a budget. Safe to share between threads."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        self._reserved = 0
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()
        self._guard = threading.Lock()

    def reserve(self, size: int) -> None:
        """Adds room for one search's needs, or it would evict what it is about to read. The largest need counts."""
        with self._guard:
            self._room += max(size - self._reserved, 0)
            self._reserved = max(size, self._reserved)

    def get(self, key: Hashable) -> V | None:
        with self._guard:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def get_many(self, keys: Iterable[K]) -> tuple[dict[K, V], list[K]]:
        """Those that are here, and those that are not."""
        found, missing = {}, []
        with self._guard:
            for key in keys:
                if entry := self._entries.get(key):
                    self._entries.move_to_end(key)
                    found[key] = entry[0]
                else:
                    missing.append(key)
        return found, missing

    def put(self, key: Hashable, value: V, size: int) -> V:
        self.put_many([(key, value, size)])
        return value

    def put_many(self, entries: Iterable[tuple[Hashable, V, int]]) -> None:
        with self._guard:
            for key, value, size in entries:
                self._room += self._entries.pop(key, (value, 0))[1] - size
                self._entries[key] = value, size
            while self._room < 0 and len(self._entries) > 1:
                self._room += self._entries.popitem(last=False)[1][1]
