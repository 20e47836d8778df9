"""The indexer's steps: inverting queued pages and merging segments. Any number of processes may call it."""

from functools import partial

from silkline.db import Cursor, Database
from silkline.index import layouts, merging, queue
from silkline.indexing.isolation import attempt, not_set_aside
from silkline.pages import feed
from silkline.pages import store as pages


def index_step(database: Database, *, counts_deaths: bool = False) -> list[int]:
    """Indexes one batch for each project with pages waiting, and returns those for which it did."""
    project_ids = database.reading(lambda cursor: not_set_aside(cursor, queue.projects_waiting(cursor)))
    return [
        own
        for own in project_ids
        if attempt(database, own, "indexing", partial(index_oldest, project_id=own), counts_deaths=counts_deaths)
    ]


def index_oldest(cursor: Cursor, project_id: int) -> bool:
    """Indexes one batch, and tells the feed of changes."""
    pages.discard(cursor, feed.record(cursor, project_id, *queue.apply_oldest(cursor, project_id)))
    return True


def index_backlog(cursor: Cursor, project_id: int) -> bool:
    """Indexes one batch, and says whether any of what waited before it is left. A running crawl keeps adding more."""
    if last := queue.span(cursor, project_id)[1]:
        index_oldest(cursor, project_id)
    return 0 < queue.span(cursor, project_id)[0] <= last


def index_batch(database: Database, project_id: int) -> None:
    database.retrying(partial(index_oldest, project_id=project_id))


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


def store_layout(database: Database, project_id: int) -> None:
    """After the last of a series of changes."""
    with database.transaction() as cursor:
        layouts.store(cursor, project_id)
