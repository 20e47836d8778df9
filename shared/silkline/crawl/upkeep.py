"""The work behind the crawlers: indexing, merging and closing. Any number of processes may call it."""

from silkline.db import Cursor, Database
from silkline.db.locks import Lock, lock, try_lock
from silkline.frontier import crawls, lock_frontier
from silkline.frontier.crawls import Crawl
from silkline.index import merging, queue
from silkline.pages import store as pages


def index_step(database: Database) -> list[int]:
    """Indexes one batch for each project with pages waiting, and returns those projects."""
    with database.snapshot() as cursor:
        project_ids = queue.projects_waiting(cursor)
    for project_id in project_ids:
        index_batch(database, project_id)
    return project_ids


def index_batch(database: Database, project_id: int) -> None:
    database.retrying(lambda cursor: pages.discard(cursor, queue.apply_oldest(cursor, project_id)))


def merge_step(database: Database, project_id: int) -> bool:
    with database.transaction() as cursor:
        return merging.merge_next(cursor, project_id)


def close_step(database: Database) -> bool:
    """Takes each crawl that has nothing left to fetch a step towards done. Says whether it did any."""
    with database.snapshot() as cursor:
        closing = crawls.in_state(cursor, "closing")
    worked = False
    for crawl in closing:
        with database.transaction() as cursor:
            worked |= _close(cursor, crawl)
    return worked


def _close(cursor: Cursor, crawl: Crawl) -> bool:
    if queue.waiting(cursor, crawl.project_id) or not try_lock(cursor, Lock.CLOSING, crawl.project_id):
        return False
    lock(cursor, Lock.MERGE, crawl.project_id)
    if merging.merge_next(cursor, crawl.project_id):
        return True
    lock_frontier(cursor)
    if crawls.get(cursor, crawl.id) == crawl:  # and not taken up again meanwhile
        crawls.end(cursor, crawl.id, "done")
    return True


def has_indexing(cursor: Cursor) -> bool:
    return bool(crawls.in_state(cursor, "closing") or queue.projects_waiting(cursor))


def is_needed(cursor: Cursor) -> bool:
    return bool(crawls.in_state(cursor, "running")) or has_indexing(cursor)
