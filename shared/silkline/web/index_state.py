"""The little that the search page says of a project, which costs far less than its status."""

from dataclasses import dataclass

from silkline.db import Cursor
from silkline.frontier import crawls
from silkline.index import queue
from silkline.index.cluster import indexes
from silkline.index.writing import documents
from silkline.projects.store import Project


@dataclass(frozen=True)
class IndexState:
    documents: int = 0
    pending: int = 0
    is_crawling: bool = False


def index_state(cursor: Cursor, project: Project | None) -> IndexState:
    if project is None:
        return IndexState()
    crawl = crawls.latest(cursor, project.id)
    if crawl is None or crawl.state not in ("running", "closing"):
        return IndexState(documents(cursor, project.id))
    return IndexState(documents(cursor, project.id), crawl.pending, is_crawling=True)


def is_unused(cursor: Cursor, project: Project) -> bool:
    """Whether it has no pages, and none on the way."""
    if documents(cursor, project.id) or queue.has_any(cursor, project.id) or indexes.behind(cursor, project.id):
        return False
    crawl = crawls.latest(cursor, project.id)
    return crawl is None or crawl.is_over or not crawl.pending
