"""Searches that run at once pass the GIL around at every NumPy call, so they take turns.

The one that has run least goes next, so a quick search never queues behind costly ones.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

_SLICE_SECONDS = 0.02
# Whoever has the turn may be waiting for the database, so in the end a search goes on without it.
# The longer it has run, the longer it waits.
_LEAST_PATIENCE, _MOST_PATIENCE = 0.1, 0.5


@dataclass(eq=False)
class _Search:
    seconds_run: float = 0.0
    resumed_at: float = 0.0


class Turns:
    """Lets one search of a process run at a time."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._running: _Search | None = None
        self._waiting: dict[_Search, threading.Event] = {}

    @contextmanager
    def taking(self) -> Iterator[Callable[[], None]]:
        """Gives a function to call often, which waits while it is another search's turn."""
        search = _Search()

        def give_way() -> None:
            if (seconds := monotonic() - search.resumed_at) >= _SLICE_SECONDS:
                search.seconds_run += seconds
                self._wait(search)

        try:
            self._wait(search)
            yield give_way
        finally:
            with self._guard:
                self._pass_on(search)

    def _wait(self, search: _Search) -> None:
        with self._guard:
            if self._running in (search, None) and not self._waiting:
                self._running, search.resumed_at = search, monotonic()
                return
            called = self._waiting[search] = threading.Event()
            self._pass_on(search)
        try:
            called.wait(min(_LEAST_PATIENCE + search.seconds_run, _MOST_PATIENCE))
        finally:
            with self._guard:
                del self._waiting[search]
        search.resumed_at = monotonic()

    def _pass_on(self, search: _Search) -> None:
        if self._running in (search, None):
            self._running = min(self._waiting, key=lambda other: other.seconds_run, default=None)
            if self._running:
                self._waiting[self._running].set()
