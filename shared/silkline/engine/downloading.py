"""A download is a crawl in a hidden project of its own, so that any number can run at once."""

import base64
from collections.abc import Callable, Iterator
from typing import Any

from silkline.compression import decompress
from silkline.corpus.folder import Page
from silkline.crawl.start import start
from silkline.engine.crawling import Ticket
from silkline.engine.installation import Installation
from silkline.engine.request import CrawlRequest
from silkline.errors import NotFoundError, UsageError
from silkline.frontier import crawls, entries
from silkline.pages import versions
from silkline.projects import store as projects

# A Lambda's reply holds 6 MB, base64 included.
_PART_BYTES = 1 << 20


def begin(installation: Installation, *, detached: bool, max_age: float | None = None, **given: Any) -> Ticket:
    settings = installation.settings
    if max_age is not None and not 0 <= max_age < 1e9:
        raise UsageError(f"max_age is {max_age}: give seconds from 0")
    request = CrawlRequest.of(**{"depth": 1, "sitemaps": False, **given})
    sources = request.named_sources(settings)
    with installation.database.transaction() as cursor:
        home_id = projects.ensure(cursor, request.project)
        request.save_credentials(cursor, home_id, settings)
        crawl_id = start(
            cursor,
            projects.create_download(cursor, home_id),
            sources,
            max_pages=request.max_pages,
            default_max_pages=settings.crawler.max_pages,
            detached=detached,
            cache_seconds=settings.crawler.cache_age if max_age is None else max_age,
            indexes=False,
        )
    installation.wake()
    return Ticket(crawl_id, [source.url for source in sources])


def part(installation: Installation, crawl_id: int, after: str = "") -> dict[str, Any]:
    """The next pages after the URL `after`, compressed. The last part has none, and lists the redirects."""
    with installation.database.snapshot() as cursor:
        crawl = crawls.get(cursor, crawl_id)
        if crawl is None or crawl.plan.indexes:
            raise NotFoundError("there is no such download: it may have expired")
        found, size = [], 0
        while size < _PART_BYTES and (some := versions.current_after(cursor, crawl.project_id, after, 20)):
            for page in some:
                if size < _PART_BYTES:
                    after = page.url
                    if page.filetype == "html" and (packed := versions.packed_body(cursor, page.edition)):
                        found.append([page.url, page.edition.content_type, base64.b64encode(packed).decode()])
                        size += len(packed)
        return {"pages": found, "redirects": {} if found else entries.redirects(cursor, crawl.project_id)}


def pages_of(get_part: Callable[[str], dict[str, Any]], redirects: dict[str, str]) -> Iterator[Page]:
    """Fills `redirects` by the time that it ends."""
    after = ""
    while (received := get_part(after))["pages"]:
        for after, content_type, packed in received["pages"]:
            yield Page(after, content_type, decompress(base64.b64decode(packed)))
    redirects.update(received["redirects"])
