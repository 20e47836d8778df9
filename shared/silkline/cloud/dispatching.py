"""Puts due batches on the queue, and makes sure that some function will look again."""

import math

from silkline.cloud import messages
from silkline.cloud.queue import MAX_DELAY_SECONDS, Queue
from silkline.db import Database
from silkline.frontier import crawls, leases, lock_frontier, origins, signals
from silkline.frontier.leasing import lease
from silkline.projects import store as projects
from silkline.worker.demand import is_needed

CRAWL_WAKEUP = "crawl"
# While only the index and jobs functions have work, in case one of them dies.
_WATCH_SECONDS = 70


def dispatch(database: Database, queue: Queue, capacity: int) -> int:
    """Keeps at most `capacity` batches out, so that none waits long enough to expire. Returns how many it sent."""
    with database.transaction() as cursor:
        lock_frontier(cursor)
        leases.reclaim(cursor)
        batches = lease(cursor, capacity - leases.in_queue(cursor)[0])
        names = projects.names(cursor, {batch.project_id for batch in batches}) if batches else {}
    tokens = {messages.encode(batch, names[batch.project_id]): batch.token for batch in batches}
    unsent = list(tokens)
    try:
        unsent = queue.send(unsent)
    finally:
        if unsent:
            with database.transaction() as cursor:
                lock_frontier(cursor)
                leases.release(cursor, (tokens[body] for body in unsent))
    _schedule_wakeup(database, queue, capacity)
    return len(tokens) - len(unsent)


def _schedule_wakeup(database: Database, queue: Queue, capacity: int) -> None:
    """One delayed message serves both a delayed host and a lease whose message or handler was lost."""
    with database.transaction() as cursor:
        running = crawls.in_state(cursor, "running")
        out, expiry = leases.in_queue(cursor)
        has_room = out < capacity and any(crawl.pages_left > leases.urls_held(cursor, crawl.id) for crawl in running)
        waits = [wait for wait in (expiry, origins.seconds_to_next(cursor) if has_room else None) if wait is not None]
        if running or is_needed(cursor):
            soonest = min(waits, default=0 if running else _WATCH_SECONDS)
            seconds = min(max(math.ceil(soonest), 1), MAX_DELAY_SECONDS)
            if signals.claim_wakeup(cursor, CRAWL_WAKEUP, seconds, slack=1):
                queue.send_later(messages.WAKE, seconds)  # if this fails, the claim is rolled back
