"""A search from its text to its results. Run each method in `Installation.searching`."""

import time
from dataclasses import dataclass, replace

import numpy as np

from silkline.db import Cursor
from silkline.index.reading import Generations, IndexReader, View
from silkline.model.results import Hit, SearchResults
from silkline.query.parsing import check_clauses, parse_query
from silkline.query.tree import Filter, Group, Leaf, leaves
from silkline.ranking import lexical
from silkline.search import presenting, scoring, suggesting
from silkline.search.matching import matching, passing
from silkline.search.passages import best_positions
from silkline.search.positions import Positions
from silkline.search.request import Request
from silkline.search.term_scorers import TermMatches, TermScorers
from silkline.util.arrays import Floats, Ints

# Puts the page whose URL was pasted above any that merely has its words.
_ADDRESS_BONUS = 1000


@dataclass(frozen=True)
class Matches:
    documents: Ints
    scores: Floats
    relaxed: bool
    found: dict[Leaf, TermMatches]
    weighted: list[scoring.Weighted]


class Searcher:
    def __init__(self, max_clauses: int) -> None:
        self._max_clauses = max_clauses
        self._reader = IndexReader()
        self._scorers = TermScorers()

    def search(self, cursor: Cursor, generations: Generations, request: Request) -> SearchResults:
        began = time.perf_counter()
        view = self._reader.open(cursor, generations)
        matches = self._match(view, request)
        suggestion, corrected = None, False
        if guess := suggesting.respell(view, self._scorers, request.query, matches.found):
            instead = self._match(view, replace(request, query=guess))
            suggestion = guess if len(instead.documents) else None
            has_failed = not len(matches.documents) or (matches.relaxed and not instead.relaxed)
            if suggestion and request.correct and has_failed:
                matches, corrected = instead, True
        has_hits = request.limit and request.offset < len(matches.documents)
        return SearchResults(
            query=request.query,
            total=len(matches.documents),
            relaxed=matches.relaxed,
            suggestion=suggestion,
            corrected=corrected,
            results=_rank(view, matches, request) if has_hits else [],
            facets=presenting.facets(view.snapshot, matches.documents) if request.facets else None,
            took_ms=round((time.perf_counter() - began) * 1000, 2),
        )

    def suggest(self, cursor: Cursor, generations: Generations, text: str) -> list[str]:
        return suggesting.complete(self._reader.open(cursor, generations), self._scorers, text)

    def original_of(self, cursor: Cursor, generations: Generations, page_id: int) -> int | None:
        """The id of the page that is shown in place of this one, if any."""
        snapshot = self._reader.open(cursor, generations).snapshot
        for group in snapshot.duplicate_groups[(snapshot.pages == page_id) & (snapshot.duplicate_groups >= 0)]:
            members = (snapshot.duplicate_groups == group).nonzero()[0]
            shown = int(snapshot.pages[members[snapshot.precedence[members].argmin()]])
            return None if shown == page_id else shown
        return None

    def _match(self, view: View, request: Request) -> Matches:
        snapshot, rank = view.snapshot, request.rank
        root = parse_query(request.query, runs_as_phrases=rank == "frequency").root
        if root is None:
            return Matches(np.empty(0, np.int32), np.empty(0), False, {}, [])
        check_clauses(root, self._max_clauses)
        found = self._scorers.find(view, (leaf for leaf, _ in leaves(root)), rank)
        allowed = snapshot.live
        for wanted in request.filters:
            allowed = allowed & passing(wanted, snapshot)
        mask = matching(root, found, snapshot, any_word=request.match == "any") & allowed
        may_relax = request.match == "auto" and rank != "frequency" and not mask.any()
        if may_relax:
            mask = matching(root, found, snapshot, any_word=True) & allowed
        documents: Ints = mask.nonzero()[0].astype(np.int32)
        positive = [leaf for leaf, negated in leaves(root) if not negated]
        weighted = scoring.weigh(positive, found, snapshot, rank)
        scores = scoring.score(documents, weighted)
        if isinstance(root, Group) and isinstance(first := root.children[0], Filter) and first.name == "url":
            scores += _ADDRESS_BONUS * passing(first, snapshot)[documents]
        documents, scores = scoring.without_duplicates(snapshot, documents, scores)
        return Matches(
            documents, scores, may_relax and len(documents) > 0, {leaf: found[leaf] for leaf in positive}, weighted
        )


def _rank(view: View, matches: Matches, request: Request) -> list[Hit]:
    snapshot = view.snapshot
    words = scoring.words_to_locate(matches.weighted)
    # The same documents get their bonus on every page of results, and it only raises them, so paging holds.
    rescored = lexical.RESCORED if request.rank == "bm25" and request.sort == "relevance" and len(words) > 1 else 0
    end = request.offset + request.limit
    top = scoring.best(snapshot, matches.documents, matches.scores, max(end, rescored), newest=request.sort == "date")
    skipped = request.offset if request.offset >= rescored else 0
    documents, scores = matches.documents[top[skipped:]], matches.scores[top[skipped:]]
    positions = Positions(view, documents, [word.occurrences for word in words])
    bonus = np.zeros(len(documents))
    order = np.arange(len(documents))
    if skipped < rescored:
        totals = positions.totals()
        for step in positions.steps:
            if step.start < rescored:
                bonus[step] = scoring.proximity(snapshot, documents[step], words, positions.of(step), totals)
        bonus[rescored:] = 0
        scores = scores + bonus
        order = (-scores).argsort(kind="stable")
    shown = order[request.offset - skipped : end - skipped]
    focuses = np.zeros(len(documents), np.int64)
    for step in positions.steps:
        if len(own := shown[(shown >= step.start) & (shown < step.stop)] if positions.steps[1:] else shown):
            focuses[own] = best_positions(own - step.start, words, positions.of(step), snapshot.live_count)
    hits = presenting.hits(view, documents[shown], scores[shown], focuses[shown].tolist(), matches.weighted)
    if not request.explain:
        return hits
    explained = presenting.explanations(snapshot, documents[shown], scores[shown], bonus[shown], matches.weighted)
    return [replace(hit, explanation=factors) for hit, factors in zip(hits, explained, strict=True)]
