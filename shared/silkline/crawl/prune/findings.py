"""Says, when a crawl closes, what became of each known page that it did not find as it was."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from silkline.crawl.prune import evidence
from silkline.crawl.prune.brake import NO_EVIDENCE, Case, Finding, Kind
from silkline.crawl.prune.evidence import Shape
from silkline.crawl.prune.lineage import Lineage
from silkline.crawl.prune.territory import Territory
from silkline.crawl.report import redirect_chain
from silkline.db import Cursor
from silkline.extraction.sitemaps import LISTS
from silkline.frontier import crawls, entries
from silkline.frontier.crawls import Crawl
from silkline.frontier.entries import FORBIDDEN, Entry
from silkline.model.plan import OFF_TOPIC, START_DEPTH
from silkline.model.rules import site
from silkline.pages import changes, versions
from silkline.pages import store as pages
from silkline.pages.changes import Change

T = TypeVar("T")
_ENTRIES_AT_ONCE, _PAGES_AT_ONCE = 5000, 50


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[at : at + size] for at in range(0, len(items), size))


class Inquiry:
    def __init__(self, cursor: Cursor, crawl: Crawl, lineage: Lineage, territory: Territory) -> None:
        self._cursor, self._crawl, self._lineage, self._territory = cursor, crawl, lineage, territory
        self._failing = {entry.id: entry for entry in entries.in_trouble(cursor, crawl.project_id, crawl.id)}
        self._findings: defaultdict[str, list[Finding]] = defaultdict(list)
        self._troubles: dict[str, str] = {}
        self._last_successor: tuple[str, Shape | None] = ("", None)
        self._own_sites = {
            own for other in crawls.of_project(cursor, crawl.project_id, 2) for own in other.plan.own_sites
        }

    def cases(self) -> dict[str, Case]:
        """By source."""
        excluded, unreached = self._sort_unreached()
        # A doubt matters only about a page through which the index would lose others.
        hubs = self._lineage.leading_to(self._lineage.indexed.intersection(unreached))
        self._judge_staged(hubs)
        self._judge_new_redirects(unreached, hubs)
        self._judge_unreached(unreached, excluded, hubs)
        self._note_failures()
        sizes = Counter(map(self._territory.source_of, self._lineage.indexed))
        return {
            source: Case(source, own, sizes[source], self._troubles.get(source))
            for source, own in self._findings.items()
        }

    def _add(
        self, entry: Entry, kind: Kind, *, detail: str = "", successor: int | None = None, follows_rules: bool = False
    ) -> None:
        finding = Finding(
            entry.id, entry.url, kind, entry.id in self._lineage.indexed, detail, successor, follows_rules
        )
        self._findings[self._territory.source_of(entry.id)].append(finding)

    def _sort_unreached(self) -> tuple[set[int], dict[int, Entry]]:
        """Those that the rules exclude, and those that the crawl should have reached."""
        excluded, unreached = set(), {}
        for ids in chunks(self._lineage.unreached, _ENTRIES_AT_ONCE):
            for entry in entries.by_ids(self._cursor, list(ids)).values():
                if self._territory.is_anothers(entry):
                    continue
                if reason := self._territory.exclusion(entry):
                    self._add(entry, Kind.EXCLUDED, detail=reason)
                    excluded.add(entry.id)
                elif not self._crawl.capped:
                    unreached[entry.id] = entry
        return excluded, unreached

    def _judge_staged(self, hubs: set[int]) -> None:
        cursor, crawl = self._cursor, self._crawl
        for urls in chunks(changes.staged_urls(cursor, crawl.id), _PAGES_AT_ONCE):
            staged, known = changes.staged(cursor, crawl.id, urls), entries.by_urls(cursor, crawl.project_id, urls)
            condition = "project_id = %s AND url = ANY(%s::text[]) AND retired_at IS NULL"
            for old in versions.select(cursor, condition, crawl.project_id, list(staged)):
                entry = known[old.url]
                if entry.id not in self._failing or entry.id not in hubs:  # else a start URL that may come back
                    self._judge(entry, Shape(old), staged[old.url], entry.id in hubs)

    def _judge(self, entry: Entry, old: Shape, change: Change, is_hub: bool) -> None:
        new, last = Shape(change.page) if change.page else None, entry
        via: list[str] = []
        if entry.state == "redirected":
            chain = redirect_chain(self._cursor, self._crawl.project_id, entry.url)
            via, last = [own.location for own in chain if own.state == "redirected" and own.location], chain[-1]
            new = self._successor(last.url) if last.state == "fetched" else None
        detail = via[-1] if via else ""
        # `noindex` is a page's own word, but maintenance pages carry it too, and a start page hardly ever does.
        may_be_notice = not (new and new.withheld) or bool(via) or START_DEPTH in entry.reach.values()
        is_dead_end = may_be_notice and new is not None and evidence.is_dead_end(old, new)
        if is_dead_end and not via:  # even if it is no hub, it may have linked to a page that others have dropped
            self._troubles.setdefault(self._territory.source_of(entry.id), f"{entry.url} has lost its text and links")
        if evidence.is_login(old, new, via):
            self._add(entry, Kind.LOGIN, detail=detail)
        elif old.withheld in LISTS and not (via and new and new.withheld in LISTS):
            self._add(entry, Kind.BROKEN_LIST if is_hub else Kind.REWRITTEN)
        elif via and (last.id in self._failing or (last.state == "failed" and last.status not in (404, 410))):
            self._add(entry, Kind.FAILING, detail=detail)
        elif is_hub and is_dead_end:
            self._add(entry, Kind.DEAD_END, detail=detail)
        elif via:
            self._add(entry, Kind.MOVED, detail=detail, successor=hash(new.text if new and new.text else detail))
        elif new is None or (new.withheld and not old.withheld):
            self._add(entry, Kind.GONE, follows_rules=self._is_by_rules(entry))
        else:
            kind = Kind.BLANKED if evidence.has_shrunk(old, new) else Kind.REWRITTEN
            self._add(entry, kind, successor=None if old.withheld else hash(new.text))

    def _successor(self, url: str) -> Shape | None:
        if url != self._last_successor[0]:  # when all redirect to one page, it is read once
            if change := changes.staged(self._cursor, self._crawl.id, [url]).get(url):
                shape = Shape(change.page) if change.page else None
            else:
                page = versions.current(self._cursor, self._crawl.project_id, url)
                shape = Shape(page, versions.packed_body(self._cursor, page.edition)) if page else None
            self._last_successor = url, shape
        return self._last_successor[1]

    def _judge_new_redirects(self, unreached: dict[int, Entry], hubs: set[int]) -> None:
        """A URL that redirected all along has no page of its own: it stands for the one that it used to lead to."""
        former = {
            entry.parent_id or 0: entry
            for entry in unreached.values()
            if entry.hops and entry.parent_id not in unreached
        }
        judged = {finding.entry_id for own in self._findings.values() for finding in own}
        for entry in entries.by_ids(self._cursor, list(former.keys() - judged)).values():
            if entry.state == "redirected" and entry.crawl_id == self._crawl.id:
                target = redirect_chain(self._cursor, self._crawl.project_id, former[entry.id].url)[-1]
                if old := versions.current(self._cursor, self._crawl.project_id, target.url):
                    self._judge(entry, Shape(old), Change(entry.url, None), entry.id in hubs)

    def _judge_unreached(self, unreached: dict[int, Entry], excluded: set[int], hubs: set[int]) -> None:
        lineage = self._lineage
        found = [finding for own in self._findings.values() for finding in own]
        last_reached = {lineage.parent_of(entry_id) or 0 for entry_id in unreached} - unreached.keys()
        by_rules = {
            own.id for own in entries.by_ids(self._cursor, list(last_reached)).values() if self._is_by_rules(own)
        }
        is_behind_failure = lineage.behind(self._failing)
        is_blocked = lineage.behind({finding.entry_id for finding in found if finding.kind in NO_EVIDENCE})
        is_behind_rule = lineage.behind(excluded | by_rules)
        for entry in unreached.values():
            if is_behind_failure(entry.id):
                continue
            if is_blocked(entry.id):
                self._add(entry, Kind.BLOCKED)
            elif is_behind_rule(entry.id):
                self._add(entry, Kind.UNREACHED, follows_rules=True)
            else:
                self._add(entry, Kind.BROKEN_LIST if entry.is_sitemap and entry.id in hubs else Kind.UNREACHED)

    def _is_by_rules(self, entry: Entry) -> bool:
        """Whether the crawl stopped at this entry because of something that the owner set."""
        reason = entry.reason or ""
        if reason.startswith(FORBIDDEN):
            return site(entry.url) in self._own_sites
        if reason.startswith(OFF_TOPIC):
            return self._crawl.plan.rereads
        return entry.crawl_id == self._crawl.id and entry.state == "skipped" and entry.status is None

    def _note_failures(self) -> None:
        """A page that once answered may by now link to anything of its source."""
        stored = pages.current(self._cursor, self._crawl.project_id, [entry.url for entry in self._failing.values()])
        for entry in self._failing.values():
            if entry.location or entry.url in stored:
                self._troubles.setdefault(
                    self._territory.source_of(entry.id), f"{entry.address} fails ({entry.reason})"
                )
