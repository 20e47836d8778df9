"""Matches a project's changes against an alert.

Invariant: an alert's position moves only in the transaction that stores the matches up to there, and only from where
it stood when they were sought. So a search that fails or is killed loses nothing, and two at once tell nothing twice.
"""

import logging
import uuid
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from silkline.db import Cursor
from silkline.engine import rights
from silkline.engine.alerting.owners import may_mail, owner_and_project
from silkline.engine.installation import Installation
from silkline.errors import ClusterUnavailableError, DatabaseUnavailableError, SilklineError
from silkline.index import deadline
from silkline.index.cluster import indexes, rows
from silkline.pages import feed
from silkline.projects.alerts import deliveries, matches
from silkline.projects.alerts import store as alerts
from silkline.projects.alerts.matches import Change, NewMatch
from silkline.projects.alerts.store import SavedAlert
from silkline.search.backend import Matched
from silkline.search.request import COMMON_FACETS, Request

log = logging.getLogger(__name__)

CHANGES_PER_STEP = 1000
PAGES_PER_MAIL, PAGES_PER_WEBHOOK = 1000, 50
_LEAST_SEARCH_SECONDS = 30  # nobody is waiting for it
_REST_SECONDS, _REST_AFTER_MATCHES_SECONDS = 2, 60
_SNIPPET_LENGTH = 400


class _Step(NamedTuple):
    found: list[NewMatch]
    position: int
    is_last: bool
    is_sent: bool  # and not only put in the feed


def request_for(query: str, filters: Mapping[str, str]) -> Request:
    return Request(
        query=query,
        rank="bm25",
        match="all",
        limit=0,
        offset=0,
        site=filters.get("site"),
        lang=filters.get("lang"),
        filetype=filters.get("filetype"),
        own_filters=tuple((name, value) for name, value in filters.items() if name not in COMMON_FACETS),
    )


def match_step(installation: Installation, project_id: int | None) -> bool:
    """Takes one alert through its next changes, and says whether any was due."""
    database = installation.database
    with database.transaction() as cursor:
        alert = alerts.claim_due(cursor, project_id)
    if alert is None:
        return False
    try:
        with database.snapshot() as cursor:
            step = _look(installation, cursor, alert)
        database.retrying(lambda cursor: _record(cursor, alert, step))
    except DatabaseUnavailableError:
        raise
    except Exception as error:
        is_known = isinstance(error, SilklineError)
        problem = f"its search failed, and is tried again: {error if is_known else 'see the log'}"
        log.warning("alert %s: %s", alert.id, problem, exc_info=not is_known)
        if isinstance(error, ClusterUnavailableError):  # whose message names the nodes
            problem = "its search failed, and is tried again: OpenSearch is not answering"
        with database.transaction() as cursor:
            alerts.change(cursor, alert.id, problem=problem)
    return True


def _look(installation: Installation, cursor: Cursor, alert: SavedAlert) -> _Step:
    if (seen := owner_and_project(cursor, alert)) is None:
        return _Step([], feed.latest(cursor, alert.project_id), is_last=True, is_sent=False)
    owner, project = seen
    # Fewer after each failure, in case it was their number that made it fail.
    count = max(CHANGES_PER_STEP >> alert.attempts - 1, 10)
    entries = feed.entries_after(cursor, project.id, alert.position, count)
    if live := indexes.live(cursor, project.id):  # the rest is looked at once the cluster has it
        unsent = rows.waiting_among(cursor, live.id, [entry.url for entry in entries])
        entries = list(takewhile(lambda entry: entry.url not in unsent, entries))
    changes = {entry.url: entry for entry in entries if entry.page_id}
    matched: list[Matched] = []
    if changes:
        generations = rights.generations(cursor, owner, [project.name])
        with deadline.within(max(installation.settings.limits.search_seconds, _LEAST_SEARCH_SECONDS), lambda: None):
            request = request_for(alert.query, alert.filters)
            matched = installation.searcher.matches_among(cursor, generations, request, changes.keys())
    found = list(_news(cursor, alert, matched, changes))
    position = entries[-1].number if entries else alert.position
    return _Step(found, position, is_last=len(entries) < count, is_sent=bool(alert.webhook) or may_mail(owner, alert))


def _news(
    cursor: Cursor, alert: SavedAlert, matched: list[Matched], changes: Mapping[str, feed.Entry]
) -> Iterator[NewMatch]:
    """Leaves out the pages that would only repeat what the alert has told of their duplicates."""
    groups = {own.copies for own in matched}
    told = matches.told_of(cursor, alert.id, [page_id for copies in groups for page_id in copies])
    digests = matches.digests(cursor, [own.page_id for own in matched])
    earlier = {copies: [told[page_id] for page_id in copies if page_id in told] for copies in groups}
    told_as = {copies: {own.digest: own.url for own in earlier[copies]} for copies in groups}
    done = {copies for copies in groups if len(copies) > 1 and any(own.is_fresh for own in earlier[copies])}
    for hit, page_id, copies in matched:
        entry, digest = changes[hit.url], digests[page_id]
        change: Change = "added" if entry.added_number > alert.position else "changed"
        is_new_copy = change == "added" and page_id not in told and bool(earlier[copies])
        if not (copies in done or is_new_copy or told_as[copies].get(digest, hit.url) != hit.url):
            done.add(copies)
            # Not random, so that what is found again after a restore is known for a repeat.
            match_id = uuid.uuid5(uuid.UUID(alert.key), f"{entry.number} {digest} {hit.url}")
            yield NewMatch(str(match_id), hit.url, change, digest, hit.snippet[:_SNIPPET_LENGTH])


def _record(cursor: Cursor, alert: SavedAlert, step: _Step) -> None:
    present = alerts.lock(cursor, alert.id)
    if present is None or present.position != alert.position:
        return
    matches.add(cursor, alert.id, step.found)
    alerts.advance(cursor, alert.id, step.position)
    if step.is_last:
        has_matches = _bundle(cursor, alert, is_sent=step.is_sent)
        alerts.rest(cursor, alert.id, _REST_AFTER_MATCHES_SECONDS if has_matches else _REST_SECONDS)
        deliveries.forget_old(cursor, alert.id)
        matches.forget(cursor, alert.project_id, alert.id)


def _bundle(cursor: Cursor, alert: SavedAlert, *, is_sent: bool) -> bool:
    """Makes deliveries of the fresh matches, and says whether there were any."""
    has_matches = False
    while some := matches.oldest_fresh(cursor, alert.id, PAGES_PER_WEBHOOK if alert.webhook else PAGES_PER_MAIL):
        has_matches, delivery_id = True, f"msg_{uuid.uuid5(uuid.UUID(alert.key), ' '.join(some.values())).hex}"
        matches.assign(cursor, some.keys(), delivery_id if is_sent else None)
        if is_sent:
            deliveries.add(cursor, delivery_id, alert.id, "matches", len(some))
    return has_matches
