"""The `SearchBackend` on the embedded index."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from silkline.db import Cursor
from silkline.index.reading import Generations, IndexReader, View
from silkline.model.mending import Mending
from silkline.model.options import HYBRID_RANKS
from silkline.model.proposals import Nearest
from silkline.model.results import NO_VECTORS, SearchResults
from silkline.query.parsing import Query, parse_query
from silkline.search import among, counting, presenting, proposing, suggesting
from silkline.search.backend import Matched
from silkline.search.fusion import Ranking, fuse
from silkline.search.hybrid import fuse_with_meaning
from silkline.search.interpreting import interpret
from silkline.search.lexical.retriever import LexicalMatches, LexicalRetriever
from silkline.search.lexical.term_scorers import TermScorers
from silkline.search.mending.boosts import WithBoosts, boosts_of
from silkline.search.mending.pins import pins_for, with_pins
from silkline.search.mending.rules import Rulebook, RuleReader, Rules
from silkline.search.request import Request
from silkline.search.retrieval import Retriever
from silkline.search.semantic import Meaning, SemanticMatches


class Searcher:
    def __init__(self, max_clauses: int, model_name: Path | str | None) -> None:
        self._max_clauses = max_clauses
        self._reader = IndexReader()
        self._scorers = TermScorers()
        self._lexical: Retriever[LexicalMatches] = LexicalRetriever(self._scorers)
        self._meaning = Meaning(model_name)
        self._rules = RuleReader()

    def search(
        self, cursor: Cursor, generations: Generations, request: Request, mending: Mending | None = None
    ) -> SearchResults:
        began = time.perf_counter()
        view = self._reader.open(cursor, generations)
        if mending is None:
            rulebook = self._rules.open(cursor, generations)
        else:
            rulebook = Rulebook({own: Rules(mending) for own, _ in generations}, len(generations) == 1)
        semantic = self._meaning.open(view, [own for own, _ in generations]) if request.rank in HYBRID_RANKS else None
        rank = partial(self._rank, view, semantic, rulebook, request.query)
        ranking = rank(request)
        suggestion, corrected = None, False
        is_real_word = semantic.model.knows_word if semantic else lambda _: False
        if guess := suggesting.respell(view, self._scorers, request.query, ranking.words.by_leaf, is_real_word):
            instead = rank(replace(request, query=guess))
            suggestion = guess if instead.words.count else None
            has_failed = not ranking.words.count or (ranking.relaxed and not instead.relaxed)
            if suggestion and request.correct and has_failed:
                ranking, corrected = instead, True
        hits = presenting.hits(view, ranking, request)
        facets = None
        if request.facets:
            shown = replace(request, query=suggestion) if suggestion and corrected else request
            prose = parse_query(shown.query, facets=view.snapshot.own_facets.names).prose if rulebook.by_project else ""
            by_words_alone = not semantic and not pins_for(view, rulebook, (request.query, shown.query, prose))
            facets = counting.facets(view, ranking, shown, rank, by_words_alone=by_words_alone)
        return SearchResults(
            query=request.query,
            total=ranking.total,
            relaxed=ranking.relaxed,
            suggestion=suggestion,
            corrected=corrected,
            results=[replace(hit, pinned=True) if hit.url in ranking.pinned else hit for hit in hits],
            facets=facets,
            notices=list(ranking.notices),
            took_ms=round((time.perf_counter() - began) * 1000, 2),
        )

    def _rank(
        self, view: View, semantic: Retriever[SemanticMatches] | None, rulebook: Rulebook, typed: str, request: Request
    ) -> Ranking:
        """`typed` is the query before any correction, whose pins hold too."""
        reading = interpret(view, self._scorers, request, self._max_clauses, rulebook.thesauri)
        words = self._lexical.retrieve(view, reading.query, request)
        pins = pins_for(view, rulebook, (typed, request.query, reading.query.prose))
        boosts = boosts_of(view, rulebook)
        factors = boosts.factors if boosts else None
        ranking, notices = None, reading.notices
        has_meaning = any(map(str.isalpha, reading.query.prose))
        if semantic and has_meaning:
            meaning = semantic.retrieve(view, reading.to_embed, request)
            ranking = fuse_with_meaning(view.snapshot, request, words, meaning, factors)
        if ranking is None:
            # Pins move the shortlist's pages onto later pages of results, where `fuse` would skip their closer look.
            own = replace(request, offset=0) if pins else request
            ranking = fuse(view.snapshot, own, words, factors, lists_all=bool(pins))
            notices += (NO_VECTORS,) if request.rank == "meaning" and has_meaning and words.allowed.any() else ()
        if boosts:
            ranking = replace(ranking, evidence=WithBoosts(ranking.evidence, boosts))
        if pins:
            ranking = with_pins(view, ranking, pins, words.narrowed, explain=request.explain)
        return replace(ranking, notices=notices + ranking.notices)

    def matches_among(
        self, cursor: Cursor, generations: Generations, request: Request, urls: Collection[str]
    ) -> list[Matched]:
        view, rulebook = self._reader.open(cursor, generations), self._rules.open(cursor, generations)
        query = interpret(view, self._scorers, request, self._max_clauses, rulebook.thesauri).query
        pins = pins_for(view, rulebook, (request.query, query.prose))
        return among.matched(view, self._lexical.retrieve(view, query, request), pins, request, urls)

    def suggest(self, cursor: Cursor, generations: Generations, text: str) -> list[str]:
        return suggesting.complete(self._reader.open(cursor, generations), self._scorers, text)

    def nearest(self, cursor: Cursor, generations: Generations, query: Query) -> Nearest | None:
        view = self._reader.open(cursor, generations)
        return proposing.nearest(view, self._scorers, self._meaning.open(view, [own for own, _ in generations]), query)

    def original_of(self, cursor: Cursor, generations: Generations, page_id: int) -> int | None:
        snapshot = self._reader.open(cursor, generations).snapshot
        for group in snapshot.duplicate_groups[(snapshot.pages == page_id) & (snapshot.duplicate_groups >= 0)]:
            members = (snapshot.duplicate_groups == group).nonzero()[0]
            shown = int(snapshot.pages[members[snapshot.precedence[members].argmin()]])
            return None if shown == page_id else shown
        return None
