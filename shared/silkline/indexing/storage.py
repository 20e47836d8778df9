"""Frees the storage of what is no longer wanted."""

from silkline.accounts import audit
from silkline.config import Settings
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, lock
from silkline.frontier import entries, log
from silkline.index import queue, segments
from silkline.index.cluster import indexes
from silkline.indexing.cluster import shipping
from silkline.pages import changes
from silkline.pages import store as pages
from silkline.projects import store as projects

# However short the cache's age, a client gets this long to collect its download.
_COLLECTION_SECONDS = 86_400
_PAGES_PER_DELETION = 2000


def download_seconds(settings: Settings) -> float:
    """How long a download is kept."""
    return max(settings.crawler.cache_age, _COLLECTION_SECONDS)


def free_storage(database: Database, settings: Settings) -> None:
    """Of deleted projects, of downloads that are too old to serve as a cache, and of old changes and log lines."""
    database.retrying(changes.expire)
    database.retrying(lambda cursor: audit.expire(cursor, settings.accounts.log_days))
    with database.snapshot() as cursor:
        old = projects.unwanted(cursor, download_seconds(settings))
    for project_id in old:
        delete_project(database, project_id)
        shipping.catch_up(database, settings, project_id)


def delete_project(database: Database, project_id: int) -> None:
    """In pieces, and the project's own row last, so that an interrupted deletion can be repeated."""

    def discard_some(cursor: Cursor) -> bool:
        pages.discard(cursor, ids := pages.some_ids(cursor, project_id, _PAGES_PER_DELETION), even_kept=True)
        return bool(ids)

    with database.transaction() as cursor:
        lock(cursor, Lock.MERGE, project_id)
        segments.clear(cursor, project_id)
        indexes.drop_all(cursor, project_id)
        queue.clear(cursor, project_id)
        entries.forget(cursor, project_id)
        log.forget(cursor, project_id)
    while database.retrying(discard_some):
        pass
    with database.transaction() as cursor:
        projects.delete(cursor, project_id)
