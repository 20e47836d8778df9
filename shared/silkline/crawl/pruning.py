"""After a complete crawl, takes out the pages that its sources no longer lead to."""

from collections import defaultdict

from silkline.crawl.preparing import replace_pages
from silkline.crawl.report import redirect_chain
from silkline.db import Cursor
from silkline.frontier import crawls, entries
from silkline.frontier.crawls import Crawl
from silkline.pages import store as pages
from silkline.projects import sources
from silkline.projects import store as projects
from silkline.rules import Rules, site

_CHUNK = 5000


def prune(cursor: Cursor, crawl: Crawl) -> int:
    """Returns how many indexed pages it removed."""
    parents = {} if crawl.capped else entries.unreached(cursor, crawl.project_id, crawl.id)
    if not parents:
        return 0
    troubled = entries.in_trouble(cursor, crawl.project_id, crawl.id)
    stored = pages.current(cursor, crawl.project_id, [entry.url for entry in troubled])
    # A page that once answered may link to anything on its site by now.
    unwell = {site(entry.url) for entry in troubled if entry.location or entry.url in stored}
    others = _other_scopes(cursor, crawl)
    doomed = sorted(parents.keys() - _behind({entry.id for entry in troubled}, parents))
    removed, keeps_dates = 0, projects.keeps_history(cursor, crawl.project_id)
    for at in range(0, len(doomed), _CHUNK):
        gone = {
            entry.url: entry.id
            for entry in entries.by_ids(cursor, doomed[at : at + _CHUNK]).values()
            if site(entry.url) not in unwell and not any(rules.in_scope(entry.url, edge) for rules, edge in others)
        }
        removed += sum(replace_pages(cursor, crawl.project_id, [], gone).values())
        if keeps_dates:
            entries.set_aside(cursor, list(gone.values()), entries.UNREACHED)
        else:
            entries.forget(cursor, crawl.project_id, list(gone))
    return removed


def trim(cursor: Cursor, crawl: Crawl) -> dict[str, int]:
    """Takes out the deepest results beyond the cap. Returns how that changes the crawl's counts."""
    surplus = pages.surplus(cursor, crawl.project_id, crawl.id, crawl.max_pages) if crawl.plan.caps_results else {}
    new = {url for url, (_, fetched_at) in surplus.items() if fetched_at >= crawl.started_at}
    replace_pages(cursor, crawl.project_id, [], new, as_history=False)  # they were never part of the corpus
    replace_pages(cursor, crawl.project_id, [], surplus.keys() - new)
    counts = {"added": -min(len(new), crawl.added), "removed": len(surplus) - len(new)} if surplus else {}
    reason = f"it did not fit under the cap of {crawl.max_pages:,}, which keeps the shallowest results (--max-pages)"
    entries.set_aside(cursor, [entry_id for entry_id, _ in surplus.values()], reason)
    return counts


def _behind(roots: set[int], parents: dict[int, int | None]) -> set[int]:
    children: defaultdict[int | None, list[int]] = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(child)
    found = list(roots)
    for parent in found:
        found += children.pop(parent, ())
    return set(found)


def _other_scopes(cursor: Cursor, crawl: Crawl) -> set[tuple[Rules, str]]:
    """Whatever a source outside this crawl might reach is that source's to remove. A mistyped one reaches nothing."""
    starts = crawls.starts(cursor, crawl.id)
    scopes: set[tuple[Rules, str]] = set()
    for source in sources.of(cursor, crawl.project_id):
        if source.url not in starts:
            chain = redirect_chain(cursor, crawl.project_id, source.url)
            if pages.current(cursor, crawl.project_id, [entry.url for entry in chain]):
                scopes.update((source.rules, source.rules.boundary(entry.url)) for entry in chain)
    return scopes
