"""Work that is not fetching, in pieces that any worker or the jobs function may take."""

import logging
from collections.abc import Callable
from typing import Any

from silkline.config import Settings
from silkline.crawl.reindexing import reindex_some
from silkline.db import Cursor, Database
from silkline.errors import DatabaseUnavailableError
from silkline.frontier import tasks

log = logging.getLogger(__name__)

Handler = Callable[[Cursor, Settings, int, Any], None]
_HANDLERS: dict[str, Handler] = {"reindex": reindex_some}


def task_step(database: Database, settings: Settings) -> bool:
    """Does one task in one transaction, and says whether there was any."""
    with database.transaction() as cursor:
        task = tasks.begin_next(cursor)  # committed first, so that a task that kills its worker is counted
    if task is None:
        return False

    def work(cursor: Cursor) -> None:
        if tasks.take(cursor, task.id):
            _HANDLERS[task.kind](cursor, settings, task.project_id, task.details)

    try:
        database.retrying(work)
    except DatabaseUnavailableError:
        raise
    except Exception:
        log.exception("a %s task failed", task.kind)
    return True
