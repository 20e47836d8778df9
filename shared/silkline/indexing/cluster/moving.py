"""Moves a project to another index while searches go on.

Invariant: searches go to an index that has every page. A move reads all the pages again, while every change is written
to both the old index and the new. When the new one is complete, one transaction makes it live and drops the old.
"""

from functools import partial

from silkline.config import Settings
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, lock, try_lock
from silkline.frontier import tasks
from silkline.index import layouts, merging, segments
from silkline.index.cluster import backlog, indexes
from silkline.indexing.anchor_text import rebuild_anchor_text
from silkline.indexing.cluster.placing import moves_due
from silkline.indexing.indexer import index_backlog
from silkline.indexing.isolation import attempt, not_set_aside
from silkline.indexing.reindexing import queue_reindex
from silkline.pages import store as pages

_LINGER_SECONDS = 2  # for the searches that are under way


def begin(cursor: Cursor, settings: Settings, project_id: int) -> int:
    """Queues a reindex into the back end of the settings, and returns its pages. A move that was broken off goes on."""
    wanted = settings.search.backend == "opensearch"
    if not (wanted or indexes.of(cursor, project_id)):
        return queue_reindex(cursor, project_id)
    lock(cursor, Lock.MERGE, project_id)
    segments.begin_change(cursor, project_id)
    by_role = {own.role: own for own in indexes.of(cursor, project_id)}
    live, filling = by_role.get("live"), by_role.get("filling")
    is_under_way = bool(filling) if wanted else bool(live and live.is_leaving)
    if filling and wanted:
        backlog.retry_refused(cursor, filling.id)
        indexes.change(cursor, filling.id, problem=None, wait_seconds=0)
    elif filling:
        indexes.drop(cursor, filling.id)
    elif wanted:
        indexes.create(cursor, project_id, "filling")
    if live and live.is_leaving == wanted:
        indexes.change(cursor, live.id, is_leaving=not wanted)
        segments.clear(cursor, project_id)
    if is_under_way and not tasks.left(cursor, project_id, "reindex")[1]:
        return pages.count(cursor, project_id)
    return queue_reindex(cursor, project_id)


def move_step(database: Database, settings: Settings, *, counts_deaths: bool = False) -> bool:
    with database.snapshot() as cursor:
        project_ids = not_set_aside(cursor, moves_due(cursor))
    return any(
        attempt(database, own, "moving", partial(_advance, settings, own), counts_deaths=counts_deaths)
        for own in project_ids
    )


def _advance(settings: Settings, project_id: int, cursor: Cursor) -> bool:
    from silkline.indexing.cluster.shipping import ship_rest  # every crawl process loads this module

    if not try_lock(cursor, Lock.MERGE, project_id) or project_id not in moves_due(cursor):
        return False
    by_role = {own.role: own for own in indexes.of(cursor, project_id)}
    live, filling = by_role.get("live"), by_role.get("filling")
    if not (filling and filling.filled_at):
        if index_backlog(cursor, project_id):
            return True
        if not filling and merging.merge_next(cursor, project_id):
            return True
        rebuild_anchor_text(cursor, project_id)
    # What has changed while the rest was being sent must arrive too, before searches go there.
    if filling and not (filling.filled_at and ship_rest(cursor, settings.opensearch, filling)):
        indexes.change(cursor, filling.id, filled_at=backlog.last_change(cursor))
        return True
    segments.begin_change(cursor, project_id)
    if live:
        indexes.drop(cursor, live.id, _LINGER_SECONDS)
    if filling:
        indexes.change(cursor, filling.id, role="live")
        segments.clear(cursor, project_id)
    else:
        layouts.store(cursor, project_id)
    return True
