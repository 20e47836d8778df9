"""Hands out due URLs, shallowest first, a batch to a host."""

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
    url: str
    depth: int | None


@dataclass(frozen=True)
class Batch:
    token: str
    project_id: int
    crawl_id: int
    urls: tuple[LeasedUrl, ...]


class _Opening(NamedTuple):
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
    """Up to `count` batches. A worker's leases end with it; the others expire."""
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
        held = leases.urls_held(cursor, crawl.id)
        room = crawl.pages_left - held
        share = math.ceil((count - len(batches)) / (len(running) - turn))
        if not held and (room <= 0 or not crawl.pending or not origins.any_waiting(cursor, crawl.id)):
            crawls.begin_closing(cursor, crawl.id)
        elif room > 0 and share > 0 and crawl.pending > held:
            batches += _lease_from(cursor, crawl, share, room, worker_id)
            if everyone[1:]:
                origins.queue_for_hosts(cursor, crawl.id)
    return batches


def _lease_from(cursor: Cursor, crawl: Crawl, count: int, room: int, worker_id: int | None) -> list[Batch]:
    openings = _openings(cursor, crawl, count, worker_id)
    if not openings:
        return []
    waiting = _waiting_urls(cursor, crawl, openings)
    # The budget goes to the shallowest URLs, whichever hosts they are on.
    ranks = sorted(url.rank for found in waiting.values() for url in found)
    last_affordable = ranks[:room][-1] if ranks else (0, 0, 0)

    batches: list[Batch] = []
    rows = []
    for opening in openings:
        affordable = [url for url in waiting[opening.origin] if url.rank <= last_affordable]
        for group in _split(affordable, opening)[: count - len(batches)]:
            token = str(uuid.uuid4())
            leased = tuple(
                LeasedUrl(url.url.removesuffix(SITEMAP_MARK), crawl.plan.remaining_depth(url.reach)) for url in group
            )
            batches.append(Batch(token, crawl.project_id, crawl.id, leased))
            rows.append({"token": token, "url_ids": [url.id for url in group], **opening._asdict()})
    leases.create(cursor, crawl.id, worker_id, rows)
    _note_what_is_left(cursor, crawl, openings)
    return batches


def _openings(cursor: Cursor, crawl: Crawl, count: int, worker_id: int | None) -> list[_Opening]:
    cursor.execute(
        """SELECT o.origin, o.host, pace.delay, NOT pace.shared, held.total, held.mine
           FROM crawl_origins AS o JOIN hosts USING (host),
           LATERAL (SELECT delay, delay = 0 AND o.failures = 0 AND o.robots_at IS NOT NULL AS shared
                    FROM greatest((%(delays)s::float8[])[o.rules + 1], o.crawl_delay) AS delay) AS pace,
           LATERAL (SELECT count(*) AS total, count(*) FILTER (WHERE worker_id = %(worker)s) AS mine,
                           bool_or(exclusive) AS exclusive
                    FROM leases WHERE leases.host = o.host) AS held
           WHERE o.crawl_id = %(crawl)s AND o.due_at <= clock_timestamp()
             AND hosts.due_at <= clock_timestamp() + CASE WHEN pace.shared THEN '0' ELSE %(ahead)s END::interval
             AND (next_crawl_id = %(crawl)s OR next_until < clock_timestamp())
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
    by_host: dict[str, _Opening] = {}
    for origin, host, delay, exclusive, total, mine in cursor.fetchall():
        batches = 1 if exclusive else min(MAX_LEASES_PER_HOST - total, _MAX_LEASES_PER_WORKER - mine)
        by_host.setdefault(host, _Opening(origin, host, delay, exclusive, batches))
    return list(by_host.values())


# URLs name no lease: a lease lists its URLs, which saves rewriting each row twice more.
_UNLEASED = """FROM urls WHERE crawl_id = %(crawl)s AND urls.origin = opening.origin AND state = 'queued'
               AND depth < %(full)s
               AND id NOT IN (SELECT unnest(url_ids) FROM leases WHERE leases.host = opening.host)"""


def _waiting_urls(cursor: Cursor, crawl: Crawl, openings: list[_Opening]) -> dict[str, list[_Waiting]]:
    wanted = [{"origin": o.origin, "host": o.host, "size": o.batches * o.batch_size} for o in openings]
    cursor.execute(
        f"""SELECT opening.origin, found.*
            FROM json_to_recordset(%(wanted)s) AS opening (origin text, host text, size int),
            LATERAL (SELECT {", ".join(_Waiting._fields)} {_UNLEASED} AND due_at <= clock_timestamp()
                     ORDER BY depth, priority DESC, id LIMIT opening.size) AS found""",
        {"crawl": crawl.id, "full": crawl.full_depth, "wanted": records(wanted)},
    )
    waiting: dict[str, list[_Waiting]] = {opening.origin: [] for opening in openings}
    for origin, *row in cursor.fetchall():
        waiting[origin].append(_Waiting(*row))
    return waiting


def _split(waiting: list[_Waiting], opening: _Opening) -> list[list[_Waiting]]:
    size = min(opening.batch_size, max(_MIN_UNPACED_BATCH, math.ceil(len(waiting) / opening.batches)))
    groups: list[list[_Waiting]] = []
    for url in waiting:
        last = groups[-1] if groups else []
        fits = 0 < len(last) < size and max(url.losses, last[0].losses) < _SUSPECT_LOSSES
        if fits and not (url.is_sitemap and sum(other.is_sitemap for other in last) >= _MAX_SITEMAPS_PER_BATCH):
            last.append(url)
        else:
            groups.append([url])
    return groups[: opening.batches]


def _note_what_is_left(cursor: Cursor, crawl: Crawl, openings: list[_Opening]) -> None:
    cursor.execute(
        f"""UPDATE crawl_origins AS o SET depth = coalesce(next.depth, o.depth), priority = coalesce(next.priority, 0),
                due_at = CASE WHEN next.depth IS NOT NULL THEN now() ELSE (SELECT min(due_at) {_UNLEASED}) END
            FROM json_to_recordset(%(openings)s) AS opening (origin text, host text)
            LEFT JOIN LATERAL (SELECT depth, priority {_UNLEASED} AND due_at <= clock_timestamp()
                               ORDER BY depth, priority DESC, id LIMIT 1) AS next ON true
            WHERE o.crawl_id = %(crawl)s AND o.origin = opening.origin""",
        {"crawl": crawl.id, "full": crawl.full_depth, "openings": records(opening._asdict() for opening in openings)},
    )
