"""Grows a frontier to 5 million URLs on 20,000 hosts, and times a round of work at a tenth of that and in full.

python -m tests.benchmarks.frontier
"""

import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from silkline.config import Settings
from silkline.config.schema import StorageSettings
from silkline.frontier import entries, leases, lock_frontier, origins
from silkline.frontier.entries import Candidate, FetchStatus
from silkline.frontier.leasing import lease
from tests.benchmarks.measuring import record
from tests.support.driving import Driver

URLS, URLS_PER_HOST, STEP, ROUNDS = 5_000_000, 250, 25_000, 40


def grow(silk, crawl, numbers):
    lane = crawl.plan.start_lane(0, "http://start.test/")
    with silk.database.transaction() as cursor:
        candidates = {
            f"http://host{n // URLS_PER_HOST}.test/articles/{hash(str(n)):x}.html": Candidate(
                {lane: random.randint(2, 6)}
            )
            for n in numbers
        }
        entries.add_candidates(cursor, crawl.project_id, crawl.id, candidates)


def work(silk, crawl):
    """Leases 100 batches and settles them unfetched. Nothing is requested."""
    seconds = Counter()
    with silk.database.transaction() as cursor:
        began = time.perf_counter()
        tokens = [batch.token for batch in lease(cursor, 100)]
        claims = leases.claim(cursor, tokens)
        seconds["lease"] = time.perf_counter() - began
    with silk.database.transaction() as cursor:
        began = time.perf_counter()
        lock_frontier(cursor)
        fetch_statuses = {url_id: FetchStatus("fetched", 200) for claim in claims for url_id in claim.url_ids}
        entries.settle(cursor, fetch_statuses)
        leases.release(cursor, tokens)
        for claim in claims:
            origins.record(cursor, crawl.id, claim.origin, origins.HostReport(0.25))
        seconds["settle"] = time.perf_counter() - began
    return seconds, len(fetch_statuses)


def main():
    with tempfile.TemporaryDirectory() as folder:
        silks = {
            size: Driver(Settings(storage=StorageSettings(Path(folder, str(size))))) for size in (URLS // 10, URLS)
        }
        with closing(silks[URLS].installation), closing(silks[URLS // 10].installation):
            crawls = {}
            for size, silk in silks.items():
                crawls[size] = silk.get(silk.begin("http://start.test/", scope="any", delay=0.25, max_pages=size))
                for first in range(0, size, STEP):
                    grow(silk, crawls[size], range(first, first + STEP))
                silk.sql("CHECKPOINT")
            totals, counts = {size: Counter() for size in silks}, Counter()
            for _ in range(ROUNDS):  # in turns, so that a drift in the machine's speed is shared
                for size, silk in silks.items():
                    seconds, count = work(silk, crawls[size])
                    totals[size] += seconds
                    counts[size] += count
            for size, seconds in totals.items():
                record(
                    f"frontier/{size:,} URLs, µs a URL",
                    {step: round(1e6 * own / counts[size]) for step, own in seconds.items()},
                )


if __name__ == "__main__":
    main()
