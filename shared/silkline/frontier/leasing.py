"""The scheduler: hands out due URLs, shallowest first, in batches of one origin.

These hold across all workers, because every lease is made under `lock_frontier`:

- A URL is in at most one lease.
- A host has one exclusive lease or, if it has no delay, up to `MAX_LEASES_PER_HOST` shared ones. A lease's URLs are
  fetched one at a time, so this is all that politeness needs between workers.
- A crawl's leased URLs never outnumber what is left of its budget, so the budget is exact.

`urls` may have millions of queued rows, so the choice has two stages. `crawl_origins` has a row
for each origin's queue, with the depth, priority and due time of its head. `_free_slots` picks origins from those rows,
`_waiting_urls` takes the first URLs of each, and `_update_queue_heads` notes the new heads.

A head may promise too much, which costs one empty look. It must never promise too little, or its URLs are forgotten:
whoever queues a URL calls `origins.announce`, and whoever gives one back calls `origins.reconsider`.
"""

import math
import random
import uuid
from dataclasses import dataclass
from typing import NamedTuple

from silkline.db import Cursor
from silkline.db.bulk import records
from silkline.errors import DatabaseUnavailableError
from silkline.frontier import crawls, leases, lock_frontier, origins, workers
from silkline.frontier.crawls import Crawl
from silkline.frontier.entries import SITEMAP_MARK
from silkline.model.plan import Reach

MAX_BATCH = 32
_MIN_UNPACED_BATCH = 8
_PACED_BATCH_SECONDS = 5.0
# The next batch is on its way while a host's delay is short, which on AWS saves a wake-up for each.
_LEASE_AHEAD_SECONDS = 1
# Without a delay a host may have several leases, but never more than a server takes with ease.
MAX_LEASES_PER_HOST = 8
_MAX_LEASES_PER_WORKER = 4
# A URL that was in two lost leases travels alone, so that it takes no other down with it.
_SUSPECT_LOSSES = 2
_MAX_SITEMAPS_PER_BATCH = 2


class LeasedUrl(NamedTuple):
    """A URL of a batch, with the depth that remains: 1 is this page alone, and None is no limit."""

    url: str
    depth: int | None


@dataclass(frozen=True)
class Batch:
    """A new lease, as it is sent to a worker. The token alone is enough to claim it."""

    token: str
    project_id: int
    crawl_id: int
    urls: tuple[LeasedUrl, ...]


class _Slot(NamedTuple):
    """An origin whose host can take `batches` more leases now."""

    origin: str
    host: str
    delay: float
    exclusive: bool
    batches: int

    @property
    def batch_size(self) -> int:
        return min(MAX_BATCH, max(1, int(_PACED_BATCH_SECONDS / self.delay))) if self.delay else MAX_BATCH


class _Waiting(NamedTuple):
    id: int
    url: str
    reach: Reach
    depth: int
    priority: int
    is_sitemap: bool
    losses: int

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.depth, -self.priority, self.id


def lease(cursor: Cursor, count: int, *, worker_id: int | None = None, crawl_id: int | None = None) -> list[Batch]:
    """Up to `count` batches, shared between the running crawls. A crawl with nothing left to lease begins closing.

    The leases of `worker_id` end with that worker. Those with none travel by queue, and can only expire.
    """
    lock_frontier(cursor)
    leases.reclaim(cursor)
    if worker_id is not None and not workers.is_registered(cursor, worker_id):
        # It has been taken for dead, and nothing would free its leases when it does end.
        raise DatabaseUnavailableError("the worker has lost its own connection")
    everyone = crawls.in_state(cursor, "running")
    running = [crawl for crawl in everyone if crawl_id in (None, crawl.id)]
    random.shuffle(running)
    batches: list[Batch] = []
    for turn, crawl in enumerate(running):
        leased = leases.urls_held(cursor, crawl.id)
        room = crawl.pages_left - leased
        share = math.ceil((count - len(batches)) / (len(running) - turn))
        if not leased and (room <= 0 or not crawl.pending or not origins.any_waiting(cursor, crawl.id)):
            crawls.begin_closing(cursor, crawl.id)
        elif room > 0 and share > 0 and crawl.pending > leased:
            batches += _lease_from(cursor, crawl, share, room, worker_id)
            if everyone[1:]:
                origins.queue_for_hosts(cursor, crawl.id)
    return batches


def _lease_from(cursor: Cursor, crawl: Crawl, count: int, room: int, worker_id: int | None) -> list[Batch]:
    slots = _free_slots(cursor, crawl, count, worker_id)
    if not slots:
        return []
    waiting = _waiting_urls(cursor, crawl, slots)
    # The budget goes to the shallowest URLs, whichever hosts they are on.
    ranks = sorted(url.rank for found in waiting.values() for url in found)
    last_affordable = ranks[:room][-1] if ranks else (0, 0, 0)

    batches: list[Batch] = []
    rows = []
    for slot in slots:
        affordable = [url for url in waiting[slot.origin] if url.rank <= last_affordable]
        for group in _split(affordable, slot)[: count - len(batches)]:
            token = str(uuid.uuid4())
            leased = tuple(
                LeasedUrl(url.url.removesuffix(SITEMAP_MARK), crawl.plan.remaining_depth(url.reach)) for url in group
            )
            batches.append(Batch(token, crawl.project_id, crawl.id, leased))
            rows.append({"token": token, "url_ids": [url.id for url in group], **slot._asdict()})
    leases.create(cursor, crawl.id, worker_id, rows)
    _update_queue_heads(cursor, crawl, slots)
    return batches


def _free_slots(cursor: Cursor, crawl: Crawl, count: int, worker_id: int | None) -> list[_Slot]:
    """The origins that may be leased now, shallowest first, and one for each host.

    `pace` is the origin's delay, and whether its host may be shared: only with no delay, no recent failure and a known
    robots.txt, which might have set a delay, and not while one batch has to sign in for all. `held` counts the host's
    leases in all crawls.
    """
    # Until the table is next analysed, the planner takes a new crawl for a small one and would sort all its origins.
    cursor.execute(
        """SET LOCAL enable_sort = off;
           SELECT o.origin, o.host, pace.delay, NOT pace.shared, held.total, held.mine
           FROM crawl_origins AS o JOIN hosts USING (host),
           LATERAL (SELECT delay, delay = 0 AND o.failures = 0 AND o.robots_at IS NOT NULL
                                  AND NOT o.awaits_sign_in AS shared
                    FROM greatest((%(delays)s::float8[])[o.rules + 1], o.crawl_delay) AS delay) AS pace,
           LATERAL (SELECT count(*) AS total, count(*) FILTER (WHERE worker_id = %(worker)s) AS mine,
                           bool_or(exclusive) AS exclusive
                    FROM leases WHERE leases.host = o.host) AS held
           WHERE o.crawl_id = %(crawl)s AND o.due_at <= clock_timestamp()
             -- An exclusive lease may come early, since its holder waits out the delay.
             AND hosts.due_at <= clock_timestamp() + CASE WHEN pace.shared THEN '0' ELSE %(ahead)s END::interval
             -- No other crawl has booked the next turn (origins.queue_for_hosts).
             AND (next_crawl_id = %(crawl)s OR next_until < clock_timestamp())
             -- The host is free, or all share it and there is room.
             AND (held.total = 0 OR pace.shared AND NOT held.exclusive
                                    AND held.total < %(per_host)s AND held.mine < %(per_worker)s)
           ORDER BY o.depth, o.priority DESC, o.due_at LIMIT %(count)s""",
        {
            "crawl": crawl.id,
            "delays": [rules.delay for rules in crawl.plan.rules],
            "worker": worker_id,
            "per_host": MAX_LEASES_PER_HOST,
            "per_worker": _MAX_LEASES_PER_WORKER,
            "count": count,
            "ahead": f"{_LEASE_AHEAD_SECONDS} s",
        },
    )
    rows = cursor.fetchall()
    cursor.execute("SET LOCAL enable_sort = on")
    by_host: dict[str, _Slot] = {}
    for origin, host, delay, exclusive, total, mine in rows:
        batches = 1 if exclusive else min(MAX_LEASES_PER_HOST - total, _MAX_LEASES_PER_WORKER - mine)
        by_host.setdefault(host, _Slot(origin, host, delay, exclusive, batches))
    return list(by_host.values())


# URLs name no lease: a lease lists its URLs, which saves rewriting each row twice more.
# From the depth `full` on, a URL could no longer get into a capped crawl's results.
_UNLEASED = """FROM urls WHERE crawl_id = %(crawl)s AND urls.origin = slot.origin AND state = 'queued'
               AND depth < %(full)s
               AND id NOT IN (SELECT unnest(url_ids) FROM leases WHERE leases.host = slot.host)"""


def _waiting_urls(cursor: Cursor, crawl: Crawl, slots: list[_Slot]) -> dict[str, list[_Waiting]]:
    """The first due URLs of each slot's origin, in order: as many as its batches can hold."""
    wanted = [{"origin": o.origin, "host": o.host, "size": o.batches * o.batch_size} for o in slots]
    cursor.execute(
        f"""SELECT slot.origin, found.*
            FROM json_to_recordset(%(wanted)s) AS slot (origin text, host text, size int),
            LATERAL (SELECT {", ".join(_Waiting._fields)} {_UNLEASED} AND due_at <= clock_timestamp()
                     ORDER BY depth, priority DESC, id LIMIT slot.size) AS found""",
        {"crawl": crawl.id, "full": crawl.full_depth, "wanted": records(wanted)},
    )
    waiting: dict[str, list[_Waiting]] = {slot.origin: [] for slot in slots}
    for origin, *row in cursor.fetchall():
        waiting[origin].append(_Waiting(*row))
    return waiting


def _split(waiting: list[_Waiting], slot: _Slot) -> list[list[_Waiting]]:
    """Cuts a slot's URLs into batches, in order. What does not fit stays queued."""
    size = min(slot.batch_size, max(_MIN_UNPACED_BATCH, math.ceil(len(waiting) / slot.batches)))
    groups: list[list[_Waiting]] = []
    for url in waiting:
        last = groups[-1] if groups else []
        fits = 0 < len(last) < size and max(url.losses, last[0].losses) < _SUSPECT_LOSSES
        if fits and not (url.is_sitemap and sum(other.is_sitemap for other in last) >= _MAX_SITEMAPS_PER_BATCH):
            last.append(url)
        else:
            groups.append([url])
    return groups[: slot.batches]


def _update_queue_heads(cursor: Cursor, crawl: Crawl, slots: list[_Slot]) -> None:
    """An origin is due now if a URL of it is, else when its first retry is, and never (NULL) if none is left."""
    cursor.execute(
        f"""UPDATE crawl_origins AS o SET depth = coalesce(next.depth, o.depth), priority = coalesce(next.priority, 0),
                due_at = CASE WHEN next.depth IS NOT NULL THEN now() ELSE (SELECT min(due_at) {_UNLEASED}) END
            FROM json_to_recordset(%(slots)s) AS slot (origin text, host text)
            LEFT JOIN LATERAL (SELECT depth, priority {_UNLEASED} AND due_at <= clock_timestamp()
                               ORDER BY depth, priority DESC, id LIMIT 1) AS next ON true
            WHERE o.crawl_id = %(crawl)s AND o.origin = slot.origin""",
        {"crawl": crawl.id, "full": crawl.full_depth, "slots": records(slot._asdict() for slot in slots)},
    )
