"""Takes back what a crawl did to a project's pages."""

import time
from dataclasses import dataclass

from silkline.accounts.users import User
from silkline.db import Cursor
from silkline.engine import history, rights
from silkline.engine.installation import Installation
from silkline.errors import NotFoundError, SilklineError, UsageError
from silkline.frontier import crawls, lock_frontier, tasks
from silkline.pages import changes
from silkline.projects import credentials

_POLL_SECONDS = 0.1


@dataclass(frozen=True, kw_only=True)
class UndoReport:
    run: int  # the crawl that was taken back, as `project show` numbers it
    restored: int  # pages that are back as they were before it
    removed: int  # pages that it had added
    made_private: bool  # since the restored text may have needed credentials


def _next(cursor: Cursor, project_id: int) -> crawls.Crawl | None:
    return crawls.get(cursor, changes.latest_to_undo(cursor, project_id) or 0)


def next_run(cursor: Cursor, project_id: int) -> int | None:
    """The number of the run that an undo would take back."""
    crawl = _next(cursor, project_id)
    return crawl.number if crawl else None


def begin(installation: Installation, user: User, name: str, only_run: int | None = None) -> UndoReport:
    """Queues the work, and says what it will do. `only_run` keeps a repeated request from undoing a second run."""
    from silkline.crawl.prune.undo import TASK  # here, so that a web process starts without the parsers

    with installation.database.transaction() as cursor:
        lock_frontier(cursor)
        project = rights.managed(cursor, user, name)
        latest = crawls.latest(cursor, project.id)
        if latest and latest.state in ("running", "closing"):
            raise UsageError(f"a crawl of {name} is running: let it end, or stop the project")
        crawl = _next(cursor, project.id)
        if crawl is None:
            raise NotFoundError(
                f"there is nothing to undo in {name}: its last crawl was its first or changed nothing, "
                f"and no crawl has removed a page in the last {changes.UNDO_DAYS} days"
            )
        if only_run not in (None, crawl.number):
            raise UsageError(f"run {only_run} is not the one to undo in {name}: that is now run {crawl.number}")
        if latest and not latest.is_over:
            crawls.end(cursor, latest.id, "stopped")
        restored, removed = changes.count_former(cursor, crawl.id)
        made_private = credentials.protect_restored_text(cursor, project.id, crawl.started_at)
        tasks.cancel(cursor, project.id, TASK)
        tasks.add(cursor, project.id, TASK, [crawl.id])
        history.note(cursor, project.id, user, f"undid run {crawl.number}", "removal")
    installation.wake()
    return UndoReport(run=crawl.number, restored=restored, removed=removed, made_private=made_private)


def run(installation: Installation, user: User, name: str) -> UndoReport:
    """Returns once searches show the former state."""
    from silkline.crawl.prune.undo import TASK, undo_some
    from silkline.engine.searchable import catch_up
    from silkline.indexing import indexer
    from silkline.worker.tasks import task_step

    report, database = begin(installation, user, name), installation.database
    while True:
        with database.snapshot() as cursor:
            project_id = rights.managed(cursor, user, name).id
            left, given_up = tasks.left(cursor, project_id, TASK)
        if given_up:
            raise SilklineError("the undo kept failing: see the errors above, then run it again")
        if not left:
            break
        if not task_step(database, installation.settings, {TASK: undo_some}):
            time.sleep(_POLL_SECONDS)  # a worker has it
    catch_up(installation, project_id)
    indexer.store_layout(database, project_id)
    return report
