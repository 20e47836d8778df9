"""The steps that take a crawl with nothing left to fetch to done.

Invariant: a step is one transaction, and counts only if the crawl's row is as it was when the step began. The long
work runs outside the frontier's lock, so a command may reopen the crawl meanwhile. The row is therefore compared again
under that lock, and a difference rolls the step back.
"""

from dataclasses import asdict, replace
from functools import partial

from silkline.corpus import reports
from silkline.crawl.prune.applying import prune
from silkline.crawl.unread import count_unread
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, lock, try_lock
from silkline.frontier import crawls, lock_frontier, tasks
from silkline.frontier.crawls import Crawl
from silkline.index import layouts, merging, queue, segments
from silkline.index.cluster import backlog, indexes
from silkline.index.merging import merge_tail
from silkline.indexing import unread_scans
from silkline.indexing.anchor_text import rebuild_anchor_text
from silkline.indexing.faceting import queue_renewal
from silkline.indexing.isolation import ReopenedError, attempt, not_set_aside
from silkline.model import facets
from silkline.pages import scans
from silkline.projects import store as projects
from silkline.util.times import now, stamp

# By `closing_steps`. After these, only the anchor text and the report are left.
_TO_PRUNE, _TO_MERGE_TAIL = 0, 1


def advance(cursor: Cursor, crawl: Crawl) -> bool:
    """Takes a closing crawl one step: prune, facets, scans, merge, anchor text and report. False if it must wait."""
    if queue.has_any(cursor, crawl.project_id) or not try_lock(cursor, Lock.CLOSING, crawl.project_id):
        return False
    if crawls.get(cursor, crawl.id) != crawl:  # another process took a step meanwhile
        return True
    pruned, report = None, None
    if crawl.closing_steps == _TO_PRUNE:
        pruned = prune(cursor, crawl) if crawl.plan.indexes else None
        queue_renewal(cursor, crawl.project_id)
        scans.retry(cursor, crawl.project_id)
    elif _has_work_left(cursor, crawl.project_id) or _awaits_cluster(cursor, crawl):
        return False
    else:
        lock(cursor, Lock.MERGE, crawl.project_id)
        if merging.merge_next(cursor, crawl.project_id):
            return True
        live = indexes.live(cursor, crawl.project_id)
        has_anchor_text = live.tally.get("settled") if live else segments.anchor_segment_ids(cursor, crawl.project_id)
        needs_anchor_text = crawl.plan.indexes and (
            crawl.added or crawl.changed or crawl.removed or not has_anchor_text
        )
        if crawl.closing_steps == _TO_MERGE_TAIL and (
            merge_tail(cursor, crawl.project_id, crawl.added + crawl.changed) or live
        ):
            if live and needs_anchor_text:  # a step earlier, since the cluster has yet to be sent it
                rebuild_anchor_text(cursor, crawl.project_id)
            elif live:
                lock(cursor, Lock.MANIFEST, crawl.project_id)
                backlog.retry_refused(cursor, live.id)
            crawls.note_closing_step(cursor, crawl.id)  # so that it is done once
            return True
        if needs_anchor_text and not live:
            rebuild_anchor_text(cursor, crawl.project_id)
        layouts.store(cursor, crawl.project_id)
        if crawl.plan.indexes:
            report = replace(reports.compile_report(cursor, crawl), unread=count_unread(cursor, crawl))
    lock_frontier(cursor)
    if crawls.get(cursor, crawl.id) != crawl:
        raise ReopenedError
    if pruned:
        crawls.count(cursor, crawl.id, pruned.counts)
        crawls.save_holds(cursor, crawl.id, pruned.holds)
        if pruned.is_capped:
            crawls.mark_capped(cursor, crawl.id)
    crawls.note_closing_step(cursor, crawl.id)
    if crawl.closing_steps != _TO_PRUNE:
        crawls.end(cursor, crawl.id, "done")
    if report:
        unread_scans.note_in_log(cursor, crawl.project_id)
        crawls.save_report(cursor, crawl.id, asdict(replace(report, state="done", finished_at=stamp(now()))))
        if (project := projects.get(cursor, crawl.project_id)) and project.settings.email:
            tasks.add(cursor, project.id, "report", [crawl.id])
    return True


def _has_work_left(cursor: Cursor, project_id: int) -> bool:
    """Each kind may leave work of the next, so they are looked at in this order."""
    has_tasks = any(tasks.left(cursor, project_id, kind)[0] for kind in (facets.TASK, unread_scans.PDF_TASK))
    return has_tasks or unread_scans.has_work(cursor, project_id) or queue.has_any(cursor, project_id)


def _awaits_cluster(cursor: Cursor, crawl: Crawl) -> bool:
    """A crawl is done when its pages are searchable, unless the cluster cannot take them."""
    behind = indexes.behind(cursor, crawl.project_id) if crawl.closing_steps > _TO_MERGE_TAIL else []
    return any(own.role == "live" and not own.has_failed for own in behind)


def close_step(database: Database, *, counts_deaths: bool = False) -> bool:
    """Takes each crawl that has nothing left to fetch a step towards done. Says whether it did any."""
    closing = database.reading(lambda cursor: crawls.in_state(cursor, "closing"))
    sound = database.reading(lambda cursor: not_set_aside(cursor, [crawl.project_id for crawl in closing]))
    worked = False
    for crawl in closing:
        if crawl.project_id in sound:
            step = partial(advance, crawl=crawl)
            worked |= attempt(database, crawl.project_id, "closing a crawl", step, counts_deaths=counts_deaths)
    return worked
