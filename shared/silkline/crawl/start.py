"""Starts a crawl, or resumes or joins the one that is open."""

from dataclasses import replace

from silkline import urls
from silkline.crawl.expansion import spread
from silkline.db import Cursor
from silkline.db.locks import Lock, try_lock
from silkline.fetching.guard import endpoints_of
from silkline.frontier import crawls, leases, lock_frontier, origins
from silkline.frontier.crawls import Crawl
from silkline.frontier.entries import Offer
from silkline.plan import START_LEVEL, Plan
from silkline.projects import store as projects
from silkline.rules import Rules, Source, site


def start(
    cursor: Cursor,
    project_id: int,
    sources: list[Source],
    *,
    max_pages: int | None,
    default_max_pages: int,
    detached: bool,
    cache_seconds: float,
    indexes: bool = True,
) -> int:
    """Returns the id of the crawl."""
    lock_frontier(cursor)
    leases.reclaim(cursor, blame=False)  # a command that was killed says nothing about its URLs
    is_first = not projects.sources(cursor, project_id)  # a refresh always asks the site
    projects.save_sources(cursor, project_id, sources)
    crawl, starts = _open_crawl(cursor, project_id, sources)
    new = [source for source in sources if source.url not in starts]
    rules = list(crawl.plan.rules)
    for source in sources:
        if source.url in starts:
            rules[starts[source.url]] = source.rules  # only its delay can differ
    for source in new:
        starts[source.url] = _number_of(source.rules, rules)

    endpoints = {point for source in projects.sources(cursor, project_id) for point in endpoints_of(source.url)}
    own_sites = {site(url) for url, number in starts.items() if rules[number].ignore_robots}
    plan = Plan(
        tuple(rules), tuple(sorted(endpoints)), tuple(sorted(own_sites)), cache_seconds if is_first else 0, indexes
    )
    if new:
        budget = crawl.max_pages + (max_pages or default_max_pages)
    else:
        budget = max_pages or crawl.max_pages
    crawls.configure(cursor, crawl.id, plan, starts, max_pages=min(budget, 2**31 - 1), detached=detached)
    offers = {s.url: Offer({plan.start_lane(starts[s.url], s.url): START_LEVEL}) for s in new}
    spread(cursor, replace(crawl, plan=plan), offers)
    for source in new:
        origins.use_rules(cursor, crawl.id, urls.origin(source.url), starts[source.url])
    return crawl.id


def _open_crawl(cursor: Cursor, project_id: int, sources: list[Source]) -> tuple[Crawl, dict[str, int]]:
    crawl = crawls.latest(cursor, project_id)
    if crawl is not None and not crawl.is_over:
        starts = crawls.starts(cursor, crawl.id)
        shared = [source for source in sources if source.url in starts]
        agree = all(source.rules.finds_same_pages(crawl.plan.rules[starts[source.url]]) for source in shared)
        # Whoever broke off a crawl of one site and now names another does not want the first back.
        if agree and (shared or _is_wanted(cursor, crawl)):
            return crawl, starts
        crawls.end(cursor, crawl.id, "stopped")
    return crawls.create(cursor, project_id), {}


def _number_of(wanted: Rules, rules: list[Rules]) -> int:
    if wanted not in rules:
        rules.append(wanted)
    return rules.index(wanted)


def _is_wanted(cursor: Cursor, crawl: Crawl) -> bool:
    return crawl.state != "paused" and (crawl.detached or not try_lock(cursor, Lock.CRAWL_OWNER, crawl.id))


def pause_if_unwanted(cursor: Cursor, crawl_id: int) -> None:
    """After Ctrl-C, other workers stop too, unless someone else waits for the crawl."""
    lock_frontier(cursor)
    crawl = crawls.get(cursor, crawl_id)
    if crawl is not None and not _is_wanted(cursor, crawl):
        crawls.pause(cursor, crawl_id)
