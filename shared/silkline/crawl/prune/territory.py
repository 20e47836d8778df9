"""Says whose page an entry is, and whether the owner's rules now keep it out."""

from functools import cache, partial

from silkline.crawl.prune.lineage import Lineage
from silkline.crawl.report import redirect_chain
from silkline.db import Cursor
from silkline.frontier import crawls, entries
from silkline.frontier.crawls import Crawl
from silkline.frontier.entries import Entry
from silkline.model.plan import START_DEPTH
from silkline.model.rules import Rules
from silkline.pages import store as pages
from silkline.projects import sources


class Territory:
    def __init__(self, cursor: Cursor, crawl: Crawl, lineage: Lineage) -> None:
        self._cursor, self._crawl, self._lineage = cursor, crawl, lineage
        self.rules = {url: crawl.plan.rules[number] for url, number in crawls.starts(cursor, crawl.id).items()}
        self._saved = {source.url: source.rules for source in sources.of(cursor, crawl.project_id)}
        self._earlier = cache(partial(crawls.get, cursor))
        self._source_of_root = cache(self._find_source)
        self._addresses = cache(self._redirects_of)
        # Whatever a source outside this crawl might reach is that source's to remove. A mistyped one reaches nothing.
        self._elsewhere = {
            (rules, rules.boundary(address))
            for url, rules in self._saved.items()
            if url not in self.rules and pages.current(cursor, crawl.project_id, self._addresses(url))
            for address in self._addresses(url)
        }

    def source_of(self, entry_id: int) -> str:
        """The start URL from which it was last reached, which may no longer be a source."""
        return self._source_of_root(self._lineage.root_of(entry_id))

    def is_anothers(self, entry: Entry) -> bool:
        """Whether a source outside this crawl has an unreached entry in its care."""
        source = self.source_of(entry.id)
        if source in self._saved and source not in self.rules:
            return True
        return any(rules.in_scope(entry.address, boundary) for rules, boundary in self._elsewhere)

    def exclusion(self, entry: Entry) -> str | None:
        """Why today's rules would not lead to an unreached entry, even if its site were as it was."""
        source = self.source_of(entry.id)
        if source not in self.rules:
            return "its source has been removed"
        earlier = self._earlier(entry.crawl_id)
        if earlier is None:
            return None
        refusals = [
            self._refusal(source, entry, earlier.plan.rules_of(lane), depth) for lane, depth in entry.reach.items()
        ]
        return refusals[0] if all(refusals) else None

    def _refusal(self, source: str, entry: Entry, old: Rules, depth: int) -> str | None:
        new = self.rules[source]
        if entry.is_sitemap:
            return None if new.uses_sitemaps else "sitemaps and feeds are no longer used"
        if depth == START_DEPTH:
            return None
        if depth > new.max_depth:
            return f"it is too deep: at depth {depth}, where the limit is {new.depth}"
        # A scope moves with its start URL's redirects, and that is the site's doing.
        if new.scope != old.scope and not any(
            new.in_scope(entry.url, new.boundary(at)) for at in self._addresses(source)
        ):
            return f"it is out of scope ({new.scope})"
        return new.refusal(entry.url)

    def _redirects_of(self, url: str) -> list[str]:
        return [entry.url for entry in redirect_chain(self._cursor, self._crawl.project_id, url)]

    def _find_source(self, root_id: int) -> str:
        root = entries.by_ids(self._cursor, [root_id])[root_id]
        if root.parent_id is None or root.url in self._saved:
            return root.url
        # The page that led to it is forgotten, so it goes to a source that could have.
        every = self._saved | self.rules
        covering = (url for url, rules in every.items() if rules.in_scope(root.address, rules.boundary(url)))
        return next(covering, next(iter(self.rules)))
