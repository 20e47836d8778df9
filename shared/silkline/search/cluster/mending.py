"""The owners' pins and boosts, for the cluster and for the pages that it names."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from silkline.cluster.client import Json
from silkline.index.cluster.rows import key_of
from silkline.model.mending import Boost, Pin, query_key
from silkline.pages.patterns import fitting_among
from silkline.search.cluster import candidates, clauses
from silkline.search.cluster.asking import View
from silkline.search.cluster.candidates import Candidate
from silkline.search.mending.rules import Rulebook


class Pins(NamedTuple):
    """Those whose pages are in the index."""

    on_top: list[Candidate]
    hidden: list[Pin]
    left: Json  # the pages that are neither, nor a duplicate of one


def pins_for(view: View, rulebook: Rulebook, queries: Iterable[str], narrowed: Json) -> Pins | None:
    """A pinned page must pass `narrowed`."""
    keys = dict.fromkeys(map(query_key, queries)) if rulebook.by_project else {}
    pins = [
        ((project_id, key_of(pin.url)), pin)
        for project_id, rules in rulebook.by_project.items()
        for key in keys
        for pin in rules.pins.get(key, ())
    ]
    if not pins:
        return None
    named = candidates.marked(clauses.terms("key", {key for (_, key), _ in pins}), passes=narrowed)
    found = {own[:2]: own for own in candidates.listed(*view.ask([candidates.listing(named, candidates.WINDOW)]))}
    pages = [(found[place], pin) for place, pin in pins if place in found]
    hidden = {page.page: pin for page, pin in pages if pin.hidden}
    on_top = {page.page: page for page, _ in pages if page.page not in hidden and page.marks}
    moved = clauses.terms("copy", {page.copy for page, _ in pages if page.page in on_top or page.page in hidden})
    return Pins(list(on_top.values()), list(hidden.values()), clauses.without(moved)) if pages else None


def boost_functions(rulebook: Rulebook) -> list[Json]:
    return [
        {
            "filter": clauses.every([clauses.term("project", project_id), clauses.fitting(own.pattern)]),
            "weight": own.factor,
        }
        for project_id, rules in rulebook.by_project.items()
        for own in rules.boosts
    ]


class Boosts:
    """Those that hold for some pages."""

    def __init__(self, view: View, rulebook: Rulebook, pages: Sequence[Candidate]) -> None:
        self.by_page: defaultdict[int, list[Boost]] = defaultdict(list)
        for project_id, rules in rulebook.by_project.items():
            if rules.boosts:
                patterns, page_ids = [own.pattern for own in rules.boosts], [own.page for own in pages]
                for number, fitting in fitting_among(view.cursor, project_id, patterns, page_ids).items():
                    for page_id in fitting:
                        self.by_page[page_id].append(rules.boosts[number])

    def of(self, page: Candidate) -> float:
        return math.prod(own.factor for own in self.by_page.get(page.page, ()))
