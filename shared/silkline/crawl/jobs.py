"""A job is a claimed batch, with all that is needed to fetch it away from the database."""

import threading
from dataclasses import dataclass, field
from typing import IO

from silkline.db import Cursor
from silkline.extraction.formats import Format
from silkline.frontier import crawls, entries, leases
from silkline.frontier.crawls import Crawl
from silkline.frontier.entries import Entry, Verdict
from silkline.frontier.leases import Claim
from silkline.frontier.origins import HostReport
from silkline.links import Link
from silkline.pages import store as pages
from silkline.pages.store import NewPage, StoredPage


@dataclass(frozen=True, eq=False)
class Job:
    lease: Claim
    crawl: Crawl
    entries: list[Entry]
    stored: dict[str, StoredPage]
    cancelled: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Body:
    stream: IO[bytes]
    format: Format
    content_type: str
    robots_header: str


@dataclass
class Outcome:
    """One URL on its way from a fetch thread, through `digest`, to a commit."""

    job: Job
    entry: Entry
    verdict: Verdict
    body: Body | None = None
    links: list[Link] = field(default_factory=list)
    page: NewPage | None = None
    words: bytes | None = None

    @property
    def stored(self) -> StoredPage | None:
        return self.job.stored.get(self.entry.url)

    @property
    def ends_stored_page(self) -> bool:
        """A failing page is kept; one that is replaced, gone, moved or forbidden is not."""
        is_gone = self.verdict.state in ("redirected", "skipped") or self.verdict.status in (404, 410)
        return self.page is not None or is_gone


@dataclass(frozen=True)
class Finished:
    job: Job
    report: HostReport
    at: float  # by time.monotonic(); the host's rest counts from then


def claim_jobs(cursor: Cursor, tokens: list[str]) -> list[Job]:
    claims = leases.claim(cursor, tokens) if tokens else []
    if not claims:
        return []
    found = entries.by_ids(cursor, [url_id for claim in claims for url_id in claim.url_ids])
    by_id = {crawl_id: crawls.get(cursor, crawl_id) for crawl_id in {claim.crawl_id for claim in claims}}
    jobs = []
    for claim in claims:
        if crawl := by_id[claim.crawl_id]:
            own = [found[url_id] for url_id in claim.url_ids if url_id in found]
            stored = pages.current(cursor, crawl.project_id, [entry.url for entry in own if entry.checked_at])
            jobs.append(Job(claim, crawl, own, stored))
            if crawl.state != "running":
                jobs[-1].cancelled.set()
    return jobs
