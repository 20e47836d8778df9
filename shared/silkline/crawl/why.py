"""Says in plain words why a URL is or is not in the index."""

from dataclasses import dataclass

from silkline.db import Cursor
from silkline.frontier import crawls, entries, holds
from silkline.frontier.crawls import Crawl
from silkline.frontier.entries import REMOVED, SITEMAP_MARK, Entry
from silkline.model.links import Link, LinkKind, unpack_links
from silkline.model.plan import OFF_TOPIC, Step
from silkline.pages import versions
from silkline.pages.versions import Version
from silkline.projects import access
from silkline.util import urls
from silkline.util.compression import decompress

_EMPTY_TEXT_LENGTH = 80
_MAX_PATH = 500
_MAX_REFERRERS = 200


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Why a URL is or is not in the index."""

    url: str
    indexed: bool
    reason: str
    path: list[str]  # from a start URL, the links by which it was found
    duplicate_of: str | None = None


def explain(cursor: Cursor, project_id: int, url: str, original: str | None) -> Explanation:
    """`original` is the page that results show in its place, if it is a copy."""
    known = entries.by_urls(cursor, project_id, [url, url + SITEMAP_MARK])
    entry = known.get(url) or known.get(url + SITEMAP_MARK)
    page = versions.current(cursor, project_id, entry.url if entry else url)
    indexed = page is not None and page.withheld is None
    path = _path_to(cursor, entry)
    if access.removed_among(cursor, project_id, [url]):
        reason = f"{REMOVED}, and stays out until `silkline remove --undo`"
    elif not indexed and REMOVED in (page and page.withheld, entry and entry.reason):
        reason = "its removal was undone, and the next crawl or import brings it back"
    elif original:
        reason = f"it is a duplicate of {original}, which results show in its place"
    elif indexed and holds.is_held(cursor, project_id, url):
        reason = (
            "the latest crawl would have removed or blanked it, and that change is held: `silkline status` says why"
        )
    elif page is not None and indexed:
        reason = _of_indexed(cursor, page, entry)
    elif entry is not None:
        reason = _of_visited(cursor, entry, page)
    else:
        reason, path = _of_unvisited(cursor, project_id, url)
    return Explanation(url=url, indexed=indexed, reason=reason, path=path, duplicate_of=original)


def _of_indexed(cursor: Cursor, page: Version, entry: Entry | None) -> str:
    if entry is None:
        return "it was imported"
    if entry.state == "failed":
        return f"the copy from {page.fetched_at:%Y-%m-%d} is kept, though the last attempt failed: {entry.reason}"
    if len(page.text) < _EMPTY_TEXT_LENGTH and page.filetype == "html":
        has_script = b"<script" in (versions.body(cursor, page.edition) or b"").lower()
        if has_script:
            return "it is empty without JavaScript, which Silkline does not run, so little but its title can be found"
    if not page.text:
        return "it has no text, so only its title can be found"
    checked = f"it was last checked at {entry.checked_at or page.fetched_at:%Y-%m-%d %H:%M} UTC"
    return f"{checked}; {entry.reason}" if entry.reason else checked


def _of_visited(cursor: Cursor, entry: Entry, page: Version | None) -> str:
    if entry.state == "redirected":
        return f"it redirects to {entry.location}"
    if entry.state == "queued":
        crawl = crawls.get(cursor, entry.crawl_id)
        if crawl is not None and crawl.capped:
            return f"the page budget of {crawl.max_pages:,} ended the crawl before its turn (--max-pages)"
        if crawl is None or crawl.state != "running":
            return "the crawl was stopped before its turn"
        return "it is waiting to be fetched" + (f" again, because {entry.reason}" if entry.attempts else "")
    return (page and page.withheld) or entry.reason or "it was fetched, and has since been taken out"


def _of_unvisited(cursor: Cursor, project_id: int, url: str) -> tuple[str, list[str]]:
    """Links that were not followed are in no table, so the stored pages are searched for them."""
    found = {
        old: Link(LinkKind.REDIRECT, url) for old, new in entries.redirects(cursor, project_id).items() if new == url
    }
    needle = f"\t{url}\t".encode()
    for referrer, _, _, packed in versions.all_links(cursor, project_id):
        if len(found) < _MAX_REFERRERS and needle in decompress(packed):
            found[referrer] = next(link for link in unpack_links(packed) if link.url == url)
    referrers = sorted(entries.by_urls(cursor, project_id, found).values(), key=lambda entry: min(entry.reach.values()))
    for entry in referrers[:1]:
        if crawl := crawls.get(cursor, entry.crawl_id):
            reason = _refusal(crawl, entry, found[entry.url])
            return reason, [*_path_to(cursor, entry), url]
    never = "no crawled page links to it (a link on a nofollow page, or one made by JavaScript, does not count)"
    latest = crawls.latest(cursor, project_id)
    if latest is None:
        return "nothing has been crawled in this project", []
    starts = crawls.starts(cursor, latest.id).items()
    rules = [(latest.plan.rules[number], start) for start, number in starts]
    if not any(own.in_scope(url, own.boundary(start)) for own, start in rules):
        return f"it is out of scope, since no source covers {urls.host(url)}{urls.path(url)}; and {never}", []
    return f"it was never linked: {never}", []


def _refusal(crawl: Crawl, referrer: Entry, link: Link) -> str:
    lane, depth = min(referrer.reach.items(), key=lambda item: item[1])
    step = crawl.plan.follow(referrer.url, Step(lane, depth), link)
    if not isinstance(step, str) and (referrer.reason or "").startswith(OFF_TOPIC):
        return "the page that links to it is off-topic, so its links are not followed"
    return step if isinstance(step, str) else "the page that links to it was not expanded in the latest crawl"


def _path_to(cursor: Cursor, entry: Entry | None) -> list[str]:
    path: list[str] = []
    while entry is not None and len(path) < _MAX_PATH:
        path.append(entry.address)
        entry = entries.by_ids(cursor, [entry.parent_id]).get(entry.parent_id) if entry.parent_id else None
    return list(dict.fromkeys(path))[::-1]
