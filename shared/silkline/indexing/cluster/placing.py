"""Which index a new project gets, and whose move can go on. Every crawl asks, so it imports little."""

from silkline.config import Settings
from silkline.db import Cursor
from silkline.frontier import tasks
from silkline.index.cluster import backlog, indexes
from silkline.pages import store as pages


def place(cursor: Cursor, settings: Settings, project_id: int) -> None:
    """Call it before pages are stored. A project that has none starts where the settings say."""
    wanted, live = settings.search.backend == "opensearch", indexes.live(cursor, project_id)
    if wanted != bool(live) and not pages.some_ids(cursor, project_id, 1):
        from silkline.index.segments import begin_change

        begin_change(cursor, project_id)
        if not (wanted and indexes.live(cursor, project_id)):  # unless another process has just done it
            indexes.drop_all(cursor, project_id)
            if wanted:
                indexes.create(cursor, project_id, "live")


def moves_due(cursor: Cursor) -> list[int]:
    """The projects whose move waits for `moving.move_step`, and for nothing else."""
    return [own for own in indexes.moving(cursor) if _has_all_pages(cursor, own)]


def _has_all_pages(cursor: Cursor, project_id: int) -> bool:
    if any(tasks.left(cursor, project_id, "reindex")):
        return False
    return not any(
        backlog.is_due(cursor, own.id, own.filled_at) or backlog.refusals(cursor, own.id)
        for own in indexes.of(cursor, project_id)
        if own.role == "filling" and own.filled_at
    )
