"""Counts results by facet. A value's count is the number of results once it is chosen.

That is not how many of the present results have it. Choosing it may bring out a duplicate or a translation that was
folded away, and it takes the place of the facet's present value. By meaning, it also changes which pages are nearest.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from silkline.index import deadline
from silkline.index.cache import Cache
from silkline.index.labelling import Labelling
from silkline.index.reading import MEGABYTE, View
from silkline.index.snapshot import Snapshot
from silkline.model.options import HYBRID_RANKS
from silkline.model.results import FacetValue
from silkline.query.filters import sites_including
from silkline.search import folding
from silkline.search.fusion import Ranking
from silkline.search.request import COMMON_FACETS, Request
from silkline.util.arrays import Floats, Ints, changes
from silkline.util.caching import cached_property

MAX_VALUES = 1000
MAX_OWN_FACETS = 50
MAX_SEARCHES = 60  # each for the count of one value
TIME_TO_SPARE = 0.4  # of the search's, below which no more of those begin

_common: Cache[dict[str, "_Facet"]] = Cache(16 * MEGABYTE)


@dataclass(frozen=True)
class _Facet:
    having: Labelling
    passing: Labelling  # the same, but that a site's filter passes its subdomains too


def facets(
    view: View, ranking: Ranking, request: Request, rank: Callable[[Request], Ranking], *, by_words_alone: bool
) -> dict[str, list[FacetValue]]:
    """`rank` gives the ranking of another request, as it gave `ranking` for this one.

    Unless `by_words_alone`, meaning or the owner's pins have a say in the results, and most counts cost a search each.
    """
    snapshot = view.snapshot
    own = {name: snapshot.own_facets.labelling(name) for name in sorted(snapshot.own_facets.names)[:MAX_OWN_FACETS]}
    every = _common_facets(snapshot) | {name: _Facet(labelling, labelling) for name, labelling in own.items()}
    matches = _Matches(snapshot, ranking, request)
    counts = {name: _counts(name, facet, matches, rank) for name, facet in every.items()}
    if not by_words_alone:
        _search_again(every, counts, matches, rank)
    return {
        name: sorted(
            (FacetValue(every[name].having.values[number], count) for number, count in found.items() if count),
            key=lambda item: (-item.count, item.value),
        )
        for name, found in counts.items()
    }


@dataclass(frozen=True)
class _Matches:
    """What a search found, before it was folded."""

    snapshot: Snapshot
    ranking: Ranking
    request: Request

    @cached_property
    def documents(self) -> Ints:
        found = self.ranking.words.mask.copy()
        found[self.ranking.documents] = True
        return found.nonzero()[0].astype(np.int32)

    def counts(self, labelling: Labelling, wanted: Ints) -> Ints:
        """For each wanted value, its documents once they are folded among themselves."""
        counts = labelling.counts(self.documents)
        places, numbers = labelling.pairs(self._foldable)
        order = numbers.argsort(kind="stable")
        order = order[np.isin(numbers[order], wanted)]
        for own in np.split(order, changes(numbers[order])[1:]):
            if len(own) > 1:
                counts[numbers[own[0]]] -= len(own) - self._count_folded(places[own])
        return counts.take(wanted)

    @cached_property
    def _foldable(self) -> Ints:
        may_fold = self.snapshot.duplicate_groups.take(self.documents) >= 0
        if self.request.rank in HYBRID_RANKS and (groups := self.snapshot.standing.translation_groups) is not None:
            may_fold |= groups.take(self.documents) >= 0
        return self.documents[may_fold]

    @cached_property
    def _scores(self) -> Floats:
        return self.ranking.words.score(self._foldable)

    def _count_folded(self, places: Ints) -> int:
        deadline.check()
        documents, scores = folding.without_duplicates(self.snapshot, self._foldable[places], self._scores[places])
        if self.request.rank in HYBRID_RANKS:
            documents, _ = folding.without_translations(
                self.snapshot, documents, scores, scores, self.request.languages
            )
        return len(documents)


def _counts(name: str, facet: _Facet, matches: _Matches, rank: Callable[[Request], Ranking]) -> dict[int, int]:
    """By number, for the commonest values that the matches have."""
    deadline.check()
    having = facet.having.counts(matches.documents)
    listed = (-having).argsort(kind="stable")[: min(np.count_nonzero(having), MAX_VALUES)]
    counts = matches.counts(facet.passing, listed)
    chosen = matches.request.value_of(name)
    if chosen and any(facet.having.values[number] != chosen for number in listed.tolist()):
        # Another value takes this one's place, and so may find more.
        request = matches.request.choosing(name, "")
        unfiltered = rank(request)
        counts = _Matches(matches.snapshot, unfiltered, request).counts(facet.passing, listed)
        if matches.ranking.relaxed:  # a value with no page that has every word is relaxed as well
            loose = _Loose(matches.snapshot, unfiltered, request).counts(facet.passing, listed)
            counts = np.where(facet.passing.counts(unfiltered.words.documents).take(listed), counts, loose)
    return dict(zip(listed.tolist(), counts.tolist(), strict=True))


class _Loose(_Matches):
    """What it would have found, had it been relaxed."""

    @cached_property
    def documents(self) -> Ints:
        return self.ranking.words.any_word.nonzero()[0].astype(np.int32)


def _search_again(
    every: dict[str, _Facet], counts: dict[str, dict[int, int]], matches: _Matches, rank: Callable[[Request], Ranking]
) -> None:
    """Puts in the counts that only a search can tell, for each facet's commonest values first."""
    is_allowed = matches.ranking.words.allowed.copy()
    is_allowed[matches.documents] = True
    allowed = is_allowed.nonzero()[0]
    due = []
    for name, found in counts.items():
        passing, chosen = every[name].passing, matches.request.value_of(name)
        sizes = passing.counts(allowed)
        for place, number in enumerate(found):
            if sizes[number] == len(allowed) and (chosen or passing.values[number]) == passing.values[number]:
                found[number] = matches.ranking.total  # it shuts nothing out
            else:
                due.append((place, name, number))
    for _, name, number in sorted(due)[:MAX_SEARCHES]:
        if deadline.share_left() > TIME_TO_SPARE:
            request = matches.request.choosing(name, every[name].passing.values[number])
            counts[name][number] = rank(request).total


def _common_facets(snapshot: Snapshot) -> dict[str, _Facet]:
    if (found := _common.get(snapshot.key)) is None:
        with deadline.paused():
            found = {
                name: _of_column(snapshot, [row[place] for row in snapshot.facet_table], is_site=name == "site")
                for place, name in enumerate(COMMON_FACETS)
            }
        _common.put(snapshot.key, found, snapshot.facets_of.nbytes + 200 * len(snapshot.facet_table) + 4000)
    return found


def _of_column(snapshot: Snapshot, column: list[str], *, is_site: bool) -> _Facet:
    """`column` has a value for each row of the facet table."""
    values = sorted(set(column) - {""})
    numbers = {value: number for number, value in enumerate(values)}

    def labelling(values_for: Callable[[str], Iterable[str]]) -> Labelling:
        pairs = [(row, numbers[own]) for row, value in enumerate(column) for own in values_for(value) if own in numbers]
        rows, found = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
        return Labelling(values, rows, found, snapshot.facets_of)

    having = labelling(lambda value: [value])
    return _Facet(having, labelling(sites_including) if is_site else having)
