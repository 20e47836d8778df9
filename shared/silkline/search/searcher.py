"""The `SearchBackend` on the embedded index."""

import time
from dataclasses import replace

from silkline.db import Cursor
from silkline.index.reading import Generations, IndexReader, View
from silkline.model.results import SearchResults
from silkline.search import presenting, suggesting
from silkline.search.fusion import Ranking, fuse
from silkline.search.interpreting import interpret
from silkline.search.lexical.retriever import LexicalRetriever
from silkline.search.lexical.term_scorers import TermScorers
from silkline.search.request import Request


class Searcher:
    def __init__(self, max_clauses: int) -> None:
        self._max_clauses = max_clauses
        self._reader = IndexReader()
        self._scorers = TermScorers()
        self._lexical = LexicalRetriever(self._scorers)

    def search(self, cursor: Cursor, generations: Generations, request: Request) -> SearchResults:
        began = time.perf_counter()
        view = self._reader.open(cursor, generations)
        ranking, notices = self._rank(view, request)
        suggestion, corrected = None, False
        if guess := suggesting.respell(view, self._scorers, request.query, ranking.words.by_leaf):
            instead, _ = self._rank(view, replace(request, query=guess))
            suggestion = guess if len(instead.documents) else None
            has_failed = not len(ranking.documents) or (ranking.relaxed and not instead.relaxed)
            if suggestion and request.correct and has_failed:
                ranking, corrected = instead, True
        return SearchResults(
            query=request.query,
            total=len(ranking.documents),
            relaxed=ranking.relaxed,
            suggestion=suggestion,
            corrected=corrected,
            results=presenting.hits(view, ranking, request),
            facets=presenting.facets(view.snapshot, ranking.documents) if request.facets else None,
            notices=list(notices),
            took_ms=round((time.perf_counter() - began) * 1000, 2),
        )

    def _rank(self, view: View, request: Request) -> tuple[Ranking, tuple[str, ...]]:
        reading = interpret(view, self._scorers, request, self._max_clauses)
        return fuse(view.snapshot, request, self._lexical.retrieve(view, reading.query, request)), reading.notices

    def suggest(self, cursor: Cursor, generations: Generations, text: str) -> list[str]:
        return suggesting.complete(self._reader.open(cursor, generations), self._scorers, text)

    def original_of(self, cursor: Cursor, generations: Generations, page_id: int) -> int | None:
        snapshot = self._reader.open(cursor, generations).snapshot
        for group in snapshot.duplicate_groups[(snapshot.pages == page_id) & (snapshot.duplicate_groups >= 0)]:
            members = (snapshot.duplicate_groups == group).nonzero()[0]
            shown = int(snapshot.pages[members[snapshot.precedence[members].argmin()]])
            return None if shown == page_id else shown
        return None
