"""How a crawl is going, or how it went."""

from dataclasses import dataclass
from datetime import UTC, datetime

from silkline.db import Cursor
from silkline.frontier import entries
from silkline.frontier.crawls import Crawl


@dataclass(frozen=True, kw_only=True)
class CrawlReport:
    """The counts cover the whole crawl, also what was done before it was interrupted."""

    state: str  # running, paused, closing, done or stopped
    fetched: int  # pages that answered, changed or not
    indexed: int  # those of them that are in the index: added + changed + unchanged
    failed: int
    seconds: float
    added: int
    changed: int
    unchanged: int
    removed: int
    skipped: int  # redirects, sitemaps, other kinds of file, and what robots.txt forbids
    pending: int
    capped: bool  # the page budget ended it


def report_of(crawl: Crawl, seconds: float | None = None) -> CrawlReport:
    if seconds is None:
        seconds = ((crawl.finished_at or datetime.now(UTC)) - crawl.started_at).total_seconds()
    return CrawlReport(
        state=crawl.state,
        fetched=crawl.fetched,
        indexed=crawl.added + crawl.changed + crawl.unchanged,
        failed=crawl.failed,
        seconds=round(max(seconds, 0), 3),
        added=crawl.added,
        changed=crawl.changed,
        unchanged=crawl.unchanged,
        removed=crawl.removed,
        skipped=crawl.skipped,
        pending=crawl.pending,
        capped=crawl.capped,
    )


def start_problem(cursor: Cursor, crawl: Crawl, url: str) -> str | None:
    """Why a start URL gave no page, with what to do about it."""
    path = [url]
    while entry := entries.by_urls(cursor, crawl.project_id, path[-1:]).get(path[-1]):
        if entry.state in ("fetched", "queued"):
            return None
        if entry.location is None or entry.location in path:
            reason = entry.reason or "its redirects go round in a circle"
            via = f"it redirects to {path[-1]}, and " if len(path) > 1 and entry.reason else ""
            return f"cannot crawl {url}: {via}{reason}. {_advice(reason)}"
        path.append(entry.location)
    return None


def _advice(reason: str) -> str:
    if "robots.txt forbids" in reason:
        return "Allow Silkline in the site's robots.txt, or start elsewhere"
    if "robots.txt" in reason or "HTTP 5" in reason or "HTTP 429" in reason:
        return "Try again when the site is well"
    if "[limits]" in reason or "[crawler]" in reason:
        return "Change that setting in config.ini if you trust the site"
    return "Check the address, and that it opens in a browser"
