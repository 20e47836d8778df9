"""The pages that the cluster names, and which of each group is shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from silkline.cluster.client import Json
from silkline.ranking import hybrid
from silkline.search.cluster import clauses
from silkline.search.cluster.asking import View

WINDOW = 10_000  # the most that the cluster gives at once
_EXACT_GROUPS = 40_000  # the most that it counts all but exactly
Folding = Literal["copy", "fold"]  # by duplicates alone, or with translations


class Candidate(NamedTuple):
    project: int
    key: int
    page: int
    copy: int
    fold: int
    deference: int
    locale: int
    translation: int
    day: int
    score: float  # by the cluster
    marks: Sequence[str]  # the names of the clauses that it matches


_VALUES = list(Candidate._fields[:-2])


def listing(query: Json, size: int, order: Sequence[Json] = ({"_score": "desc"},)) -> Json:
    """Ties go to the page stored first, so paging is stable."""
    return {
        "query": query,
        "size": size,
        "sort": [*order, {"page": "asc"}],
        "track_scores": True,
        "track_total_hits": False,
        "stored_fields": "_none_",
        "docvalue_fields": _VALUES,
    }


def listed(reply: Json) -> list[Candidate]:
    return [
        Candidate._make(
            [*(hit["fields"][name][0] for name in _VALUES), hit["_score"] or 0, hit.get("matched_queries", ())]
        )
        for hit in reply["hits"]["hits"]
    ]


def marked(query: Json, **marks: Json) -> Json:
    """Each page then says which of these it matches."""
    named = [clauses.constant(own, 0, _name=name) for name, own in marks.items()]
    return {"bool": {"must": query, "should": named}}


def among(pages: Iterable[Candidate]) -> Json:
    return clauses.terms("page", [own.page for own in pages])


class Groups:
    """How one search folds its matches."""

    def __init__(self, view: View, field: Folding) -> None:
        self._view, self.field = view, field
        self._are_across_projects = len(view.indexes) > 1
        self.exist = bool(view.tally[field]) or self._are_across_projects

    def key(self, page: Candidate) -> int:
        return page.copy if self.field == "copy" else page.fold

    def of(self, pages: Iterable[Candidate]) -> Json:
        return clauses.terms(self.field, set(map(self.key, pages)))

    def listing(self, query: Json, size: int, order: Sequence[Json] = ({"_score": "desc"},)) -> Json:
        """The first of each group."""
        return listing(query, size, order) | ({"collapse": {"field": self.field}} if self.exist else {})

    def counting(self, precision: int = _EXACT_GROUPS) -> Json:
        """The aggregations that `count` needs. Only pages in groups are counted by their hashes."""
        grouped = clauses.terms("groups", [self.field, *["crawled"] * self._are_across_projects])
        distinct = {"cardinality": {"field": self.field, "precision_threshold": precision}}
        return {"grouped": {"filter": grouped, "aggs": {"distinct": distinct}}} if self.exist else {}

    def count(self, pages: int, counted: Json) -> int:
        grouped = counted.get("grouped")
        return pages - max(int(grouped["doc_count"] - grouped["distinct"]["value"]), 0) if grouped else pages

    def between(self, query: Json, order: Sequence[Json], start: int, end: int) -> list[Candidate]:
        """The firsts of those groups. Past the cluster's window it pages through the matches, and folds them here."""
        if end <= WINDOW:
            return listed(*self._view.ask([self.listing(query, end - start, order) | {"from": start}]))
        found: dict[int, Candidate] = {}
        after: Json = {}
        while len(found) < end:
            (reply,) = self._view.ask([listing(query, WINDOW, order) | after])
            for page in (some := listed(reply)):
                found.setdefault(self.key(page), page)
            if len(some) < WINDOW:
                break
            after = {"search_after": reply["hits"]["hits"][-1]["sort"]}
        return list(found.values())[start:end]


class Choice(NamedTuple):
    """A result, and the pages whose best score it gets."""

    shown: Candidate
    speakers: list[Candidate]


def choices(
    members: Sequence[Candidate], favour: Callable[[Candidate], tuple[bool, ...]], locale: int | None
) -> Iterator[Choice]:
    """Of one group. The rules are those of `search.folding`. Without the visitor's `locale`, translations all stay."""
    translations: defaultdict[int, list[Choice]] = defaultdict(list)
    for copies in by(members, lambda page: page.copy):
        shown = min(copies, key=lambda page: (*(not own for own in favour(page)), page.deference, page.page))
        choice = Choice(shown, [shown, max(copies, key=lambda page: page.score)])
        translations[shown.translation if locale is not None and shown.translation else shown.page].append(choice)

    def claim(choice: Choice) -> tuple[float, bool, int]:
        is_preferred = choice.shown.locale == locale
        share = 1 if is_preferred else hybrid.TRANSLATION_SHARE
        return choice.speakers[1].score * share, is_preferred, -choice.shown.page

    for rivals in translations.values():
        first = max(rivals, key=claim)
        best = max((own.speakers[1] for own in rivals), key=lambda page: page.score)
        yield Choice(first.shown, [first.shown, best])
        yield from (own for own in rivals if own is not first and own.shown.locale == first.shown.locale)


def by(pages: Iterable[Candidate], key: Callable[[Candidate], int]) -> Iterable[list[Candidate]]:
    groups: defaultdict[int, list[Candidate]] = defaultdict(list)
    for page in pages:
        groups[key(page)].append(page)
    return groups.values()
