"""Runs a worker pool on this machine: for one crawl until it is over, or for all until told to stop."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from silkline.config import Settings
from silkline.crawl.start import pause_if_unwanted
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, hold, release
from silkline.db.pool import OUTAGE_SECONDS
from silkline.db.releases import stored_versions
from silkline.errors import DatabaseUnavailableError, SilklineError
from silkline.frontier import crawls
from silkline.frontier.crawls import Crawl
from silkline.projects import setbacks
from silkline.worker.pool import WorkerPool

log = logging.getLogger(__name__)

_POLL_SECONDS, _BUSY_POLL_SECONDS = 0.05, 0.25
_FAR_FROM_DONE = 200  # URLs
_IDLE_POLL_SECONDS = 0.5
_LINGER_SECONDS = 10


def run_crawl(database: Database, pool: WorkerPool, crawl_id: int, observe: Callable[[Crawl], None]) -> Crawl:
    """Returns when the crawl is over or paused, and outlasts a restart of the database.

    Raises if its project is set aside, since it would then never end.
    """
    last_contact = time.monotonic()
    while True:
        try:
            with _owning(database, crawl_id):
                while True:
                    crawl = database.reading(partial(_look_at, crawl_id))
                    last_contact = time.monotonic()
                    if crawl is None:
                        raise SilklineError("the project was deleted during its crawl")
                    observe(crawl)
                    if crawl.is_over or crawl.state == "paused":
                        return crawl
                    pool.start(database, crawl_id)
                    time.sleep(_POLL_SECONDS if crawl.pending < _FAR_FROM_DONE else _BUSY_POLL_SECONDS)
        except DatabaseUnavailableError:
            if time.monotonic() > last_contact + OUTAGE_SECONDS:
                raise
            time.sleep(_IDLE_POLL_SECONDS)


def _look_at(crawl_id: int, cursor: Cursor) -> Crawl | None:
    stored_versions(cursor)  # ends the command if a newer release has taken over
    crawl = crawls.get(cursor, crawl_id)
    if crawl and not crawl.is_over:
        setbacks.refuse_if_set_aside(cursor, crawl.project_id)
    return crawl


@contextmanager
def _owning(database: Database, crawl_id: int) -> Iterator[None]:
    with database.session() as session:
        hold(session, Lock.CRAWL_OWNER, crawl_id)
        try:
            yield
        except KeyboardInterrupt:
            with suppress(Exception), database.transaction() as cursor:
                release(session, Lock.CRAWL_OWNER, crawl_id)
                pause_if_unwanted(cursor, crawl_id)
            raise


def run_all(database: Database, settings: Settings, *, always: bool = False) -> None:
    """Works until interrupted. Unless `always`, the worker pool exists only while there is work."""
    from silkline.worker.demand import is_needed

    needed_until, complained = 0.0, False
    with WorkerPool(settings) as pool:
        while True:
            try:
                with database.snapshot() as cursor:
                    stored_versions(cursor)
                    if is_needed(cursor) or always:
                        needed_until = time.monotonic() + _LINGER_SECONDS
                if time.monotonic() < needed_until:
                    pool.start(database)
                else:
                    pool.stop()
                complained = False
            except DatabaseUnavailableError as error:
                if not complained:
                    log.warning("%s", error)
                complained = True
            time.sleep(_IDLE_POLL_SECONDS)
