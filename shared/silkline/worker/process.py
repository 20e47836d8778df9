"""What each of a worker pool's processes loops over. It ends when its standard input closes."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psycopg2

from silkline.config import Settings
from silkline.db import Database
from silkline.errors import DatabaseUnavailableError, DiskFullError
from silkline.worker.pool import DATABASE_LOST, WorkerOptions

_REPORT_SECONDS = 2.0
# Each segment costs merging later, so pages gather for a moment.
_SEGMENT_SECONDS = 1.0
_POLL_SECONDS = 0.04
_TASK_POLL_SECONDS = 1.0
_GRACE_SECONDS = 3.0
_FULL_DISK_SECONDS = 5.0


def _crawl(database: Database, settings: Settings, crawl_id: int | None, stop: threading.Event) -> None:
    from silkline.crawl.visit import Visitor
    from silkline.frontier import leases, workers
    from silkline.frontier.leasing import lease
    from silkline.worker.tasks import task_step

    visitor = Visitor(database, settings, has_peers=crawl_id is None)
    with database.session() as session:
        worker_id = workers.register(session)

        def report() -> None:
            before, since = visitor.settled, time.monotonic()
            if not stop.wait(_REPORT_SECONDS):
                rate = (visitor.settled - before) / (time.monotonic() - since)
                workers.report(session, worker_id, visitor.settled, rate)

        _repeat_in_thread(report, stop)
        _repeat_in_thread(lambda: task_step(database, settings) or stop.wait(_TASK_POLL_SECONDS), stop)
        try:
            visitor.visit(
                [],
                refill=lambda cursor, room: lease(cursor, room, worker_id=worker_id, crawl_id=crawl_id),
                stop=stop.is_set,
            )
        except DiskFullError as error:
            # Its URLs are not at fault, so it lives until it can say so.
            logging.warning("%s; the crawl waits", error)
            while not stop.wait(_FULL_DISK_SECONDS):
                with suppress(DiskFullError), database.transaction() as cursor:
                    leases.excuse(cursor, worker_id)
                    stop.set()


def _index(database: Database, settings: Settings, stop: threading.Event) -> None:
    from silkline.crawl import finish
    from silkline.frontier import crawls
    from silkline.indexing import indexer, storage
    from silkline.indexing.cluster import shipping

    grown: set[int] = set()

    def tidy() -> None:
        project_id = grown.pop() if grown else None
        if project_id is not None and indexer.merge_step(database, project_id):
            grown.add(project_id)
        elif not finish.close_step(database):
            stop.wait(_POLL_SECONDS)

    def ship() -> None:
        if not shipping.ship_step(database, settings):
            stop.wait(_POLL_SECONDS if settings.opensearch.url else _TASK_POLL_SECONDS)

    def free_storage() -> None:
        storage.free_storage(database, settings)
        stop.wait(3600)

    # Merges have a thread of their own, so that new pages never wait behind a long one.
    _repeat_in_thread(tidy, stop)
    _repeat_in_thread(free_storage, stop)
    _repeat_in_thread(ship, stop)
    while not stop.is_set():
        began = time.monotonic()
        indexed = indexer.index_step(database)
        grown.update(indexed)
        while not stop.wait(_POLL_SECONDS) and indexed and time.monotonic() < began + _SEGMENT_SECONDS:
            if database.reading(lambda cursor: crawls.in_state(cursor, "closing")):
                break


def _embed(database: Database, settings: Settings, stop: threading.Event) -> None:
    from silkline.indexing.embedder import embed_step

    while not stop.is_set():
        if not embed_step(database, settings):
            stop.wait(_TASK_POLL_SECONDS)


def _repeat_in_thread(step: Callable[[], object], stop: threading.Event) -> None:
    def loop() -> None:
        while not stop.is_set():
            step()

    threading.Thread(target=_exit_on_error, args=(loop,), daemon=True).start()


def _exit_on_error(work: Callable[[], None]) -> None:
    """Nothing is repaired in place: the database frees what a dead process held, and the foreman starts another."""
    try:
        work()
    except (DatabaseUnavailableError, psycopg2.OperationalError, psycopg2.InterfaceError):
        os._exit(DATABASE_LOST)
    except Exception:
        logging.exception("a worker failed")
        os._exit(1)


def _await_stop(stop: threading.Event) -> NoReturn:
    sys.stdin.buffer.read()
    stop.set()
    time.sleep(_GRACE_SECONDS)
    os._exit(0)


def work(role: str, options: WorkerOptions) -> NoReturn:
    """The whole life of a forked process."""
    with suppress(OSError):  # for `top` and `ps`, where there is /proc
        Path("/proc/self/comm").write_text(f"silkline {role}")
    stop = threading.Event()
    threading.Thread(target=_await_stop, args=(stop,), daemon=True).start()
    database = Database(lambda: options.settings.database)
    if role == "crawl":
        _exit_on_error(lambda: _crawl(database, options.settings, options.crawl_id, stop))
    else:
        _exit_on_error(lambda: (_index if role == "index" else _embed)(database, options.settings, stop))
    os._exit(0)
