"""Whether there is anything for workers to do."""

from silkline.config import Settings
from silkline.db import Cursor
from silkline.frontier import crawls, tasks
from silkline.index import outdated, queue, vector_sets
from silkline.index.cluster import indexes
from silkline.indexing import unread_scans
from silkline.indexing.cluster.placing import moves_due
from silkline.indexing.isolation import not_set_aside


def has_indexing(cursor: Cursor) -> bool:
    closing = [crawl.project_id for crawl in crawls.in_state(cursor, "closing")]
    waiting = closing + queue.projects_waiting(cursor) + outdated.projects(cursor) + moves_due(cursor)
    return bool(not_set_aside(cursor, waiting) or indexes.behind(cursor, due_now=True))


def has_embedding(cursor: Cursor, settings: Settings) -> bool:
    return bool(vector_sets.projects_due(cursor, settings.search.model))


def is_needed(cursor: Cursor) -> bool:
    return bool(
        crawls.in_state(cursor, "running") or tasks.left(cursor)[0] or unread_scans.has_work(cursor)
    ) or has_indexing(cursor)
