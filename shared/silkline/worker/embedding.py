"""Keeps an embedder running on this machine while any page lacks vectors."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg2

from silkline.config import Settings
from silkline.db import Database
from silkline.errors import DatabaseUnavailableError, SilklineError
from silkline.frontier import crawls
from silkline.index import vector_sets
from silkline.worker.demand import has_embedding
from silkline.worker.pool import WorkerPool

_POLL_SECONDS = 1.0
_LINGER_SECONDS = 30  # the model takes a second to load, and some hundred megabytes to keep
_REPORT_SECONDS = 15


@contextmanager
def embedding_behind(database: Database, settings: Settings, say: Callable[[str], None]) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_supervise, args=(database, settings, say, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(10)


def _supervise(database: Database, settings: Settings, say: Callable[[str], None], stop: threading.Event) -> None:
    name, needed_until, reporter = str(settings.search.model), 0.0, _Reporter(say)
    if settings.search.model:
        # Whoever starts it again may have mended the cause, and if not should hear of it.
        with suppress(SilklineError, psycopg2.Error):
            database.retrying(vector_sets.forget_problems)
    with WorkerPool(settings, ["embed"]) as pool:
        while settings.search.model and not stop.wait(_POLL_SECONDS):
            try:
                with suppress(DatabaseUnavailableError, psycopg2.Error):  # the main thread reports these
                    with database.snapshot() as cursor:
                        if has_embedding(cursor, settings):
                            needed_until = time.monotonic() + _LINGER_SECONDS
                        if not crawls.in_state(cursor, "running", "closing"):  # a crawl has the terminal
                            reporter.see(vector_sets.pages_left(cursor, name))
                    if time.monotonic() < needed_until:
                        pool.start(database)
                    else:
                        pool.stop()
            except SilklineError as error:
                say(f"No more pages are embedded, since {error}")
                return


class _Reporter:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._said_at: float | None = None
        self._said: int | None = None

    def see(self, left: int | None) -> None:
        """`left` is None while a problem stops the work."""
        if (
            left
            and left != self._said
            and (self._said_at is None or time.monotonic() > self._said_at + _REPORT_SECONDS)
        ):
            self._say(f"Embedding for search by meaning: {left:,} to go. Words are searchable already.")
            self._said_at, self._said = time.monotonic(), left
        elif left == 0 and self._said_at is not None:
            self._say("Every page can now be found by meaning.")
            self._said_at = self._said = None
