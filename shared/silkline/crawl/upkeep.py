"""The work behind the crawlers: indexing, merging and closing. Any number of processes may call it."""

from contextlib import suppress

from silkline.config import Settings
from silkline.crawl.closing import ReopenedError, advance
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, lock
from silkline.frontier import crawls, entries, log, tasks
from silkline.index import layouts, merging, queue, segments
from silkline.pages import store as pages
from silkline.projects import store as projects

# However short the cache's age, a client gets this long to collect its download.
_COLLECTION_SECONDS = 86_400
_PAGES_PER_DELETION = 2000


def index_step(database: Database) -> list[int]:
    """Indexes one batch for each project with pages waiting, and returns those projects."""
    with database.snapshot() as cursor:
        project_ids = queue.projects_waiting(cursor)
    for project_id in project_ids:
        index_batch(database, project_id)
    return project_ids


def index_batch(database: Database, project_id: int) -> None:
    database.retrying(lambda cursor: pages.discard(cursor, queue.apply_oldest(cursor, project_id)))


def index_all(database: Database, project_id: int) -> None:
    """Indexes what is waiting now, however much a running crawl adds meanwhile."""
    with database.snapshot() as cursor:
        last = queue.span(cursor, project_id)[1]
    while True:
        with database.snapshot() as cursor:
            if not 0 < queue.span(cursor, project_id)[0] <= last:
                return
        index_batch(database, project_id)


def merge_step(database: Database, project_id: int) -> bool:
    with database.transaction() as cursor:
        return merging.merge_next(cursor, project_id)


def settle(database: Database, project_id: int) -> None:
    """After the last of a series of changes."""
    with database.transaction() as cursor:
        layouts.store(cursor, project_id)


def close_step(database: Database) -> bool:
    """Takes each crawl that has nothing left to fetch a step towards done. Says whether it did any."""
    with database.snapshot() as cursor:
        closing = crawls.in_state(cursor, "closing")
    worked = False
    for crawl in closing:
        with suppress(ReopenedError), database.transaction() as cursor:
            worked |= advance(cursor, crawl)
    return worked


def free_storage(database: Database, settings: Settings) -> None:
    """Of deleted projects, and of downloads that are too old to serve as a cache."""
    with database.snapshot() as cursor:
        old = projects.unwanted(cursor, max(settings.crawler.cache_age, _COLLECTION_SECONDS))
    for project_id in old:
        delete_project(database, project_id)


def delete_project(database: Database, project_id: int) -> None:
    """In pieces, and the project's own row last, so that an interrupted deletion can be repeated."""

    def discard_some(cursor: Cursor) -> bool:
        pages.discard(cursor, ids := pages.some_ids(cursor, project_id, _PAGES_PER_DELETION), even_kept=True)
        return bool(ids)

    with database.transaction() as cursor:
        lock(cursor, Lock.MERGE, project_id)
        segments.clear(cursor, project_id)
        queue.clear(cursor, project_id)
        entries.forget(cursor, project_id)
        log.forget(cursor, project_id)
    while database.retrying(discard_some):
        pass
    with database.transaction() as cursor:
        projects.delete(cursor, project_id)


def has_indexing(cursor: Cursor) -> bool:
    return bool(crawls.in_state(cursor, "closing") or queue.projects_waiting(cursor))


def is_needed(cursor: Cursor) -> bool:
    return bool(crawls.in_state(cursor, "running") or tasks.left(cursor)[0]) or has_indexing(cursor)
