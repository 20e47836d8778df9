"""Work that is not fetching, in pieces that any worker or the jobs function may take."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from silkline.config import Settings
from silkline.corpus.notifications import mail_report, mail_reset_link
from silkline.crawl.prune.undo import undo_some
from silkline.db import Cursor, Database
from silkline.errors import DatabaseUnavailableError, SilklineError
from silkline.frontier import tasks
from silkline.indexing.cluster.moving import move_step
from silkline.indexing.faceting import renew_some
from silkline.indexing.reindexing import reindex_some
from silkline.indexing.scanning import scan_step
from silkline.indexing.unread_scans import PDF_TASK
from silkline.indexing.upgrading import upgrade_step
from silkline.model.stored_formats import NewerDataError

log = logging.getLogger(__name__)

Handler = Callable[[Cursor, Settings, int, Any], None]
NOTIFICATIONS: dict[str, Handler] = {"report": mail_report, "reset": mail_reset_link}
HANDLERS: dict[str, Handler] = {
    "reindex": reindex_some,
    PDF_TASK: reindex_some,
    "undo": undo_some,
    "facets": renew_some,
    **NOTIFICATIONS,
}


def task_step(database: Database, settings: Settings, handlers: Mapping[str, Handler] | None = None) -> bool:
    """Does one task in one transaction, and says whether there was any.

    Unless it is given `handlers`, it takes a task of any kind, and for want of one a step of a move, upgrade or scan.
    """
    if handlers is None:
        return (
            task_step(database, settings, HANDLERS)
            or move_step(database, settings)
            or upgrade_step(database, settings)
            or scan_step(database, settings)
        )
    with database.transaction() as cursor:  # committed first, so that a task that kills its worker is counted
        task = tasks.begin_next(cursor, list(handlers))
    if task is None:
        return False

    def work(cursor: Cursor) -> None:
        if tasks.take(cursor, task.id):
            handlers[task.kind](cursor, settings, task.project_id, task.details)

    try:
        database.retrying(work)
    except (DatabaseUnavailableError, NewerDataError):
        with suppress(SilklineError), database.transaction() as cursor:
            tasks.excuse(cursor, task.id)
        raise
    except Exception:
        log.exception("a %s task failed", task.kind)
    return True
