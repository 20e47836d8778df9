"""The work behind the crawlers: indexing, merging and closing. Any number of processes may call it."""

from functools import partial

from silkline.config import Settings
from silkline.crawl.closing import advance
from silkline.crawl.isolation import attempt
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, lock
from silkline.frontier import crawls, entries, log, tasks
from silkline.index import layouts, merging, outdated, queue, segments
from silkline.pages import changes
from silkline.pages import store as pages
from silkline.projects import setbacks
from silkline.projects import store as projects

# However short the cache's age, a client gets this long to collect its download.
_COLLECTION_SECONDS = 86_400
_PAGES_PER_DELETION = 2000


def index_step(database: Database, *, counts_deaths: bool = False) -> list[int]:
    """Indexes one batch for each project with pages waiting, and returns those for which it did."""
    with database.snapshot() as cursor:
        project_ids = _sound(cursor, queue.projects_waiting(cursor))
    return [
        own
        for own in project_ids
        if attempt(database, own, "indexing", partial(_index, project_id=own), counts_deaths=counts_deaths)
    ]


def _sound(cursor: Cursor, project_ids: list[int]) -> list[int]:
    aside = setbacks.set_aside(cursor) if project_ids else {}
    return [project_id for project_id in project_ids if project_id not in aside]


def _index(cursor: Cursor, project_id: int) -> bool:
    pages.discard(cursor, queue.apply_oldest(cursor, project_id))
    return True


def index_batch(database: Database, project_id: int) -> None:
    database.retrying(partial(_index, project_id=project_id))


def index_all(database: Database, project_id: int) -> None:
    """Indexes what is waiting now, however much a running crawl adds meanwhile."""
    with database.snapshot() as cursor:
        last = queue.span(cursor, project_id)[1]
    while True:
        with database.snapshot() as cursor:
            if not 0 < queue.span(cursor, project_id)[0] <= last:
                return
        index_batch(database, project_id)


def merge_step(database: Database, project_id: int, *, counts_deaths: bool = False) -> bool:
    merge = partial(merging.merge_next, project_id=project_id)
    return attempt(database, project_id, "merging", merge, counts_deaths=counts_deaths)


def settle(database: Database, project_id: int) -> None:
    """After the last of a series of changes."""
    with database.transaction() as cursor:
        layouts.store(cursor, project_id)


def close_step(database: Database, *, counts_deaths: bool = False) -> bool:
    """Takes each crawl that has nothing left to fetch a step towards done. Says whether it did any."""
    with database.snapshot() as cursor:
        closing = crawls.in_state(cursor, "closing")
        sound = _sound(cursor, [crawl.project_id for crawl in closing])
    worked = False
    for crawl in closing:
        if crawl.project_id in sound:
            step = partial(advance, crawl=crawl)
            worked |= attempt(database, crawl.project_id, "closing a crawl", step, counts_deaths=counts_deaths)
    return worked


def free_storage(database: Database, settings: Settings) -> None:
    """Of deleted projects, of downloads that are too old to serve as a cache, and of changes too old to undo."""
    database.retrying(changes.expire)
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
    closing = [crawl.project_id for crawl in crawls.in_state(cursor, "closing")]
    return bool(_sound(cursor, closing + queue.projects_waiting(cursor) + outdated.projects(cursor)))


def is_needed(cursor: Cursor) -> bool:
    return bool(crawls.in_state(cursor, "running") or tasks.left(cursor)[0]) or has_indexing(cursor)
