"""The `SearchBackend` on OpenSearch."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from silkline.analysis.document import Field
from silkline.cluster.client import Json, connect
from silkline.config import Settings
from silkline.db import Cursor
from silkline.index.cluster import rows
from silkline.index.cluster.indexes import ClusterIndex
from silkline.index.reading import Generations
from silkline.model.mending import Mending
from silkline.model.options import HYBRID_RANKS
from silkline.model.proposals import Nearest
from silkline.model.results import BY_MEANING_ALONE, CATCHING_UP, NO_VECTORS, Hit, SearchResults
from silkline.query.parsing import Query
from silkline.query.tree import Word
from silkline.ranking import hybrid
from silkline.search import proposing, semantic
from silkline.search.backend import Matched
from silkline.search.cluster import candidates, clauses, counting
from silkline.search.cluster.asking import View
from silkline.search.cluster.examining import Examined
from silkline.search.cluster.lookup import ClusterLookup
from silkline.search.cluster.meaning import NO_KNN, Meaning
from silkline.search.cluster.mending import pins_for
from silkline.search.cluster.ranking import Ranking, Result
from silkline.search.cluster.words import Words
from silkline.search.common import presenting, suggesting
from silkline.search.common.interpreting import interpret
from silkline.search.common.presenting import Shown
from silkline.search.mending.rules import Rulebook, RuleReader, Rules
from silkline.search.request import Request

_HITS_PER_STEP = 100
_FAR_BEHIND = 10_000  # pages, which is more than a crawl keeps under way


@dataclass(frozen=True)
class ClusterSearcher:
    """For one search of these live indexes. The last two are what a process keeps."""

    _settings: Settings
    _indexes: list[ClusterIndex]
    _meaning: semantic.Meaning
    _rules: RuleReader

    def _open(self, cursor: Cursor, generations: Generations) -> ClusterLookup:
        key, seconds = (generations, *(own.key for own in self._indexes)), self._settings.limits.search_seconds
        return ClusterLookup(View(cursor, connect(self._settings.opensearch), self._indexes, key, seconds))

    def search(
        self, cursor: Cursor, generations: Generations, request: Request, mending: Mending | None = None
    ) -> SearchResults:
        began = time.perf_counter()
        index = self._open(cursor, generations)
        if mending is None:
            rulebook = self._rules.open(cursor, generations)
        else:
            rulebook = Rulebook({own: Rules(mending) for own, _ in generations}, len(generations) == 1)
        by_meaning = self._meaning.of(cursor, list(index.view.indexes)) if request.rank in HYBRID_RANKS else None
        rank = partial(self._rank, index, by_meaning, rulebook, request.query)
        ranking, notices = rank(request)
        suggestion, corrected = None, False
        is_real_word = by_meaning.model.knows_word if by_meaning else lambda _: False
        if guess := suggesting.respell(index, request.query, ranking.words.lacking(), is_real_word):
            instead, its_notices = rank(replace(request, query=guess))
            suggestion = guess if instead.has_words else None
            if suggestion and request.correct and (not ranking.has_words or (ranking.relaxed and not instead.relaxed)):
                ranking, notices, corrected = instead, its_notices, True
        hits, facets = _hits(cursor, ranking), None
        if request.facets:
            facets = counting.facets(index.view, index.facet_names, ranking, lambda own: rank(replace(own, limit=0))[0])
        indexes = index.view.indexes.values()
        is_behind = any(own.problem or own.tally.get("pages", 0) > own.documents + _FAR_BEHIND for own in indexes)
        return SearchResults(
            query=request.query,
            total=ranking.total,
            relaxed=ranking.relaxed,
            suggestion=suggestion,
            corrected=corrected,
            results=hits,
            facets=facets,
            notices=notices + [CATCHING_UP] * is_behind,
            took_ms=round((time.perf_counter() - began) * 1000, 2),
        )

    def _rank(
        self,
        index: ClusterLookup,
        by_meaning: semantic.SemanticRetriever | None,
        rulebook: Rulebook,
        typed: str,
        request: Request,
    ) -> tuple[Ranking, list[str]]:
        """With its notices. `typed` is the query before any correction, whose pins hold too."""
        reading = interpret(index, request, self._settings.limits.query_clauses, rulebook.thesauri)
        words, prose = Words(index, reading.query, request), reading.query.prose
        pins = pins_for(index.view, rulebook, (typed, request.query, prose), words.narrowed)
        has_meaning = any(map(str.isalpha, prose))
        meaning = Meaning(index.view, by_meaning, reading.to_embed.prose) if by_meaning and has_meaning else None
        ranking, notices = Ranking(index, request, words, rulebook, pins, meaning), list(reading.notices)
        if request.rank == "meaning" and has_meaning:
            lacks_knn = any(own.has_knn is False for own in index.view.indexes.values())
            notices += [NO_KNN] * lacks_knn + [NO_VECTORS] * (not ranking.hybrid and (not meaning or ranking.has_words))
        if (
            ranking.hybrid
            and ranking.head
            and not any("any" in own.page.marks or own.is_pinned for own in ranking.head)
        ):
            notices.append(BY_MEANING_ALONE)
        if pins and pins.hidden and request.explain:
            notices.append(f"Hidden from this query: {', '.join(pin.url for pin in pins.hidden)}.")
        return ranking, notices

    def matches_among(
        self, cursor: Cursor, generations: Generations, request: Request, urls: Collection[str]
    ) -> list[Matched]:
        index = self._open(cursor, generations)
        view, rulebook = index.view, self._rules.open(cursor, generations)
        query = interpret(index, request, self._settings.limits.query_clauses, rulebook.thesauri).query
        words = Words(index, query, request)
        pins = pins_for(view, rulebook, (request.query, query.prose), clauses.NOTHING)
        matches = clauses.every([words.all_words, pins.left if pins else clauses.EVERYTHING])

        def those(pages: Json) -> list[candidates.Candidate]:
            return candidates.listed(
                *view.ask([candidates.listing(clauses.every([matches, pages]), candidates.WINDOW)])
            )

        found = sorted(those(clauses.terms("key", map(rows.key_of, urls))), key=lambda own: (own.deference, own.page))
        copies = candidates.by(those(clauses.terms("copy", {own.copy for own in found})), lambda own: own.copy)
        page_ids = {group[0].copy: frozenset(own.page for own in group) for group in copies}
        matched = []
        for first in range(0, len(found), _HITS_PER_STEP):
            examined = words.examine(some := found[first : first + _HITS_PER_STEP])
            results = list(map(Result, some, words.scores(examined).tolist()))
            for result, hit in _presented(cursor, words, examined, results, request, first):
                page_id = examined.page_ids[examined.numbers[result.page.page]]
                matched.append(Matched(hit, page_id, page_ids.get(result.page.copy, frozenset()) | {page_id}))
        return matched

    def suggest(self, cursor: Cursor, generations: Generations, text: str) -> list[str]:
        return suggesting.complete(self._open(cursor, generations), text)

    def nearest(self, cursor: Cursor, generations: Generations, query: Query) -> Nearest | None:
        index = self._open(cursor, generations)
        if not (by_meaning := self._meaning.of(cursor, list(index.view.indexes))):
            raise proposing.NoMeaningError
        view, meaning = index.view, Meaning(index.view, by_meaning, query.prose)
        if not meaning.has_knn:
            raise proposing.NoMeaningError("OpenSearch has no k-NN plugin")
        if not meaning.model.can_read(words := proposing.subject_of(query, view.clauses.stemmers)):
            return None
        nearest = meaning.nearest(clauses.EVERYTHING, hybrid.SHORTLIST)
        terms = list(index.terms(map(Word, words), "frequency").values())
        examined = Examined(
            view, candidates.listed(*view.ask([candidates.listing(nearest, hybrid.SHORTLIST)])), terms, [], "frequency"
        )
        return proposing.best_page(
            cursor,
            meaning.model,
            query,
            view.clauses.stemmers,
            examined.page_ids,
            meaning.similarities(examined.page_ids),
            np.array([math.prod(own.values()) for own in examined.standings]),
            lambda number: [word for word, term in zip(words, terms, strict=True) if not examined.scores[term][number]],
        )

    def original_of(self, cursor: Cursor, generations: Generations, page_id: int) -> int | None:
        originals = (rows.original_of(cursor, own.id, page_id) for own in self._indexes)
        return next((own for own in originals if own not in (None, page_id)), None)


def _hits(cursor: Cursor, ranking: Ranking) -> list[Hit]:
    request, size = ranking.request, len(ranking.head)
    start, end = request.offset, request.offset + request.limit
    beyond = ranking.beyond_head(max(start - size, 0), end - size) if end > max(size, start) else []
    hits: list[Hit] = []
    for first in range(-_HITS_PER_STEP, len(beyond), _HITS_PER_STEP):
        results = beyond[first : first + _HITS_PER_STEP] if first >= 0 else ranking.head[start:end]
        examined = ranking.words.examine([own.page for own in results]) if first >= 0 else ranking.examined
        focus = ranking.hybrid.focus if ranking.hybrid and first < 0 else lambda _: None
        for result, hit in _presented(cursor, ranking.words, examined, results, request, start + len(hits), focus):
            if request.explain:
                hit = presenting.explained(hit, ranking.explain(examined, examined.numbers[result.page.page], result))
            hits.append(replace(hit, pinned=True) if result.is_pinned else hit)
    return hits


def _presented(
    cursor: Cursor,
    words: Words,
    examined: Examined,
    results: Sequence[Result],
    request: Request,
    offset: int,
    focus_by_meaning: Callable[[int], int | None] = lambda _: None,
) -> list[tuple[Result, Hit]]:
    """Leaves out the pages that are gone."""
    kept = {number: own for own in results if examined.page_ids[number := examined.numbers[own.page.page]]}
    if not kept:
        return []
    shown = []
    for (number, result), focus in zip(kept.items(), examined.focuses(np.array(list(kept))), strict=True):
        values, other = examined.values[number], focus_by_meaning(number)
        where = focus if other is None else other, examined.have_all(number, Field.TITLE)
        shown.append(Shown(number, examined.page_ids[number], result.score, values.day, values.facets, *where))
    hits = presenting.hits(cursor, shown, words.forms(examined), examined, offset=offset, sections=request.sections)
    return list(zip(kept.values(), hits, strict=True))
