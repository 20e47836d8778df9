"""After a complete, healthy crawl, takes out the pages that its sources no longer lead to."""

from silkline.crawl.preparing import replace_pages
from silkline.crawl.report import redirect_chain, start_problem
from silkline.db import Cursor
from silkline.frontier import crawls, entries
from silkline.frontier.crawls import Crawl
from silkline.pages import store as pages
from silkline.projects import store as projects
from silkline.rules import Rules


def prune(cursor: Cursor, crawl: Crawl) -> int:
    """Returns how many indexed pages it removed."""
    unreached = entries.unreached(cursor, crawl.project_id, crawl.id, after="")
    starts = crawls.starts(cursor, crawl.id)
    if not unreached or not _was_healthy(cursor, crawl, starts):
        return 0
    # Whatever a source outside this crawl might reach is that source's to remove.
    others: set[tuple[Rules, str]] = set()
    for source in projects.sources(cursor, crawl.project_id):
        if source.url not in starts:
            chain = redirect_chain(cursor, crawl.project_id, source.url)
            others.update((source.rules, source.rules.boundary(entry.url)) for entry in chain)
    removed = 0
    while unreached:
        gone = [url for url in unreached if not any(rules.in_scope(url, boundary) for rules, boundary in others)]
        removed += sum(replace_pages(cursor, crawl.project_id, [], gone).values())
        entries.forget(cursor, crawl.project_id, gone)
        unreached = entries.unreached(cursor, crawl.project_id, crawl.id, after=unreached[-1])
    return removed


def _was_healthy(cursor: Cursor, crawl: Crawl, starts: dict[str, int]) -> bool:
    """Not if a start failed, or a page that once answered is in passing trouble: others may lie behind it."""
    if crawl.capped or any(start_problem(cursor, crawl, url) for url in starts):
        return False
    troubled = entries.in_trouble(cursor, crawl.project_id, crawl.id) if crawl.failed + crawl.skipped else {}
    return not any(troubled.values()) and not pages.current(cursor, crawl.project_id, troubled)
