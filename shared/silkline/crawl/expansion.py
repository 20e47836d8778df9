"""Turns a page's links into candidates for the frontier, and passes shorter paths on to its descendants."""

from collections import defaultdict
from collections.abc import Iterable

from silkline.db import Cursor
from silkline.frontier import entries
from silkline.frontier.crawls import Crawl
from silkline.frontier.entries import SITEMAP_MARK, Candidate, Entry
from silkline.model.links import FEED_TEXT, Link, LinkKind, unpack_links
from silkline.model.plan import OFF_TOPIC, START_DEPTH, Plan, Step
from silkline.pages import changes
from silkline.pages import store as pages
from silkline.util.urls import MAX_URL_LENGTH

_MAX_REMEMBERED = 100_000
_ENTRIES_PER_STEP = 200
# An index of sitemaps may not list further indexes, but some do.
_MAX_SITEMAP_NESTING = 4


class SeenLinks:
    """The links of one crawl that this process has dealt with, and from how shallow a page.

    Nearly all links repeat, and a repeat from the same depth or deeper changes nothing.
    """

    def __init__(self) -> None:
        self._depths: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def unseen(self, at: Step, links: list[Link]) -> list[Link]:
        depths, depth = self._depths[at.lane], at.depth
        return [link for link in links if depths.get(link.url, depth + 1) > depth or link.kind is not LinkKind.ANCHOR]

    def remember(self, at: Step, links: list[Link]) -> None:
        if sum(map(len, self._depths.values())) > _MAX_REMEMBERED:
            self._depths.clear()
        self._depths[at.lane].update((link.url, at.depth) for link in links if link.kind is LinkKind.ANCHOR)


def collect_candidates(
    candidates: dict[str, Candidate],
    plan: Plan,
    parent: Entry,
    links: list[Link],
    withheld: str | None,
    seen: SeenLinks | None = None,
) -> None:
    """Adds to `candidates` the links that each of the parent's lanes follows. Of an off-topic page, only a start's."""
    is_off_topic = (withheld or "").startswith(OFF_TOPIC) and not (links and links[0].kind is LinkKind.REDIRECT)
    for lane, depth in parent.reach.items():
        if is_off_topic and depth != START_DEPTH:
            continue
        at = Step(lane, depth)
        # A link that has been seen may now come with anchor text of higher priority.
        fresh = seen.unseen(at, links) if seen and not plan.topic else links
        firsts: dict[tuple[LinkKind, str], Link] = {}
        for link in fresh:
            if firsts.setdefault((link.kind, link.url), link) is link:
                _add_candidate(candidates, plan, parent, at, link)
        if plan.topic:
            _rate(candidates, plan, parent, links)
        elif seen:
            seen.remember(at, fresh)


def _rate(candidates: dict[str, Candidate], plan: Plan, parent: Entry, links: list[Link]) -> None:
    from silkline.query.topic import topic_of  # it loads NumPy, which the command that starts a crawl can do without

    topic = topic_of(plan.topic)
    for kind, url, text in links:
        if candidate := candidates.get(url):
            candidate.priority = max(
                candidate.priority, topic.priority(url, text), parent.priority * (kind is LinkKind.REDIRECT)
            )


def _add_candidate(candidates: dict[str, Candidate], plan: Plan, parent: Entry, at: Step, link: Link) -> None:
    is_redirect = link.kind is LinkKind.REDIRECT
    is_sitemap = link.kind is LinkKind.SITEMAP or (is_redirect and parent.is_sitemap)
    if is_sitemap:
        is_from_robots_txt = not parent.is_sitemap and link.text != FEED_TEXT
        step = plan.follow(parent.url, at, Link(LinkKind.SITEMAP, link.url), may_be_elsewhere=is_from_robots_txt)
    else:
        step = plan.follow(parent.url, at, link)
    hops = parent.hops + 1 if is_redirect or (is_sitemap and parent.is_sitemap) else 0
    if isinstance(step, str) or (is_sitemap and hops > _MAX_SITEMAP_NESTING):
        return
    # The frontier cannot hold a longer URL. Its beginning is never fetched, and gives the log a reason.
    url = link.url if len(link.url) <= MAX_URL_LENGTH else link.url[:MAX_URL_LENGTH] + "…"
    candidate = candidates.setdefault(url + SITEMAP_MARK * is_sitemap, Candidate({}, parent.id, is_sitemap, hops))
    if step.depth < min(candidate.reach.values(), default=step.depth):
        candidate.parent_id = parent.id
    candidate.reach[step.lane] = min(step.depth, candidate.reach.get(step.lane, step.depth))
    candidate.hops = min(candidate.hops, hops)


def spread(cursor: Cursor, crawl: Crawl, candidates: dict[str, Candidate], improved: Iterable[Entry] = ()) -> None:
    """Adds the candidates, then expands again every fetched page whose reach has improved, until none does."""
    closer = list(improved)
    while candidates or closer:
        if candidates:
            closer += entries.add_candidates(cursor, crawl.project_id, crawl.id, candidates)
        step, closer, candidates = closer[:_ENTRIES_PER_STEP], closer[_ENTRIES_PER_STEP:], {}
        wanted = [entry.url for entry in step]
        staged = {url: change.page for url, change in changes.staged(cursor, crawl.id, wanted).items()}
        stored = {**pages.current(cursor, crawl.project_id, wanted), **staged}
        for entry in step:
            if entry.state == "redirected" and entry.location:
                collect_candidates(candidates, crawl.plan, entry, [Link(LinkKind.REDIRECT, entry.location)], None)
            elif page := stored.get(entry.url):
                collect_candidates(candidates, crawl.plan, entry, unpack_links(page.links), page.withheld)
