"""Finds and scores the documents that have a query's words."""

from collections.abc import Mapping

import numpy as np

from silkline.index.reading import View
from silkline.model.results import Factor
from silkline.query.parsing import Query
from silkline.query.tree import Filter, Group, Leaf, leaves
from silkline.search.lexical import scoring
from silkline.search.lexical.explaining import explanations
from silkline.search.lexical.matching import matching, passing
from silkline.search.lexical.passages import best_positions
from silkline.search.lexical.positions import Positions
from silkline.search.lexical.proximity import proximity
from silkline.search.lexical.term_scorers import TermMatches, TermScorers
from silkline.search.request import Request
from silkline.util.arrays import Floats, Ints, Mask

# Puts the page whose URL was pasted above any that merely has its words.
_ADDRESS_BONUS = 1000


class LexicalMatches:
    """A `Retrieved` whose second phase reads the words' positions."""

    def __init__(self, view: View, query: Query, request: Request, found: Mapping[Leaf, TermMatches]) -> None:
        self._view, self._root, self._request, self._found = view, query.root, request, found
        positive = [leaf for leaf, negated in leaves(query.root) if not negated]
        self.by_leaf = {leaf: found[leaf] for leaf in positive}
        self._weighted = scoring.weigh(positive, found, view.snapshot, request.rank)
        self._located = scoring.words_to_locate(self._weighted)
        self._positions: Positions | None = None
        self._bonuses: dict[int, float] = {}

        mask = self._matching(any_word=request.match == "any")
        may_relax = request.match == "auto" and request.rank != "frequency" and not mask.any()
        self.documents: Ints = (self._matching(any_word=True) if may_relax else mask).nonzero()[0].astype(np.int32)
        self.relaxed = may_relax and len(self.documents) > 0
        self.scores = self.score(self.documents)

    def _matching(self, *, any_word: bool) -> Mask:
        snapshot = self._view.snapshot
        if self._root is None:
            return np.zeros(snapshot.size, np.bool_)
        mask = matching(self._root, self._found, snapshot, any_word=any_word) & snapshot.live
        for wanted in self._request.filters:
            mask &= passing(wanted, snapshot)
        return mask

    def score(self, documents: Ints) -> Floats:
        scores, root = scoring.score(documents, self._weighted), self._root
        if isinstance(root, Group) and isinstance(first := root.children[0], Filter) and first.name == "url":
            scores += _ADDRESS_BONUS * passing(first, self._view.snapshot)[documents]
        return scores

    @property
    def has_second_phase(self) -> bool:
        return self._request.rank == "bm25" and len(self._located) > 1

    def rescore(self, documents: Ints) -> Floats:
        positions, bonuses = self._positions_in(documents), np.zeros(len(documents))
        totals = positions.totals()
        for step in positions.steps:
            bonuses[step] = proximity(self._view.snapshot, documents[step], self._located, positions.of(step), totals)
        self._positions = positions
        self._bonuses = dict(zip(documents.tolist(), bonuses.tolist(), strict=True))
        return bonuses

    def focuses(self, documents: Ints) -> list[int]:
        # Most searches show only documents that were rescored, whose positions are at hand.
        numbers = {document: number for number, document in enumerate(self._bonuses)}
        if self._positions and len(self._positions.steps) == 1 and numbers.keys() >= set(documents.tolist()):
            own, positions = np.array([numbers[document] for document in documents.tolist()]), self._positions
            return best_positions(own, self._located, positions.of(positions.steps[0]), self._view.snapshot.live_count)
        positions, pages = self._positions_in(documents), self._view.snapshot.live_count
        return [
            focus
            for step in positions.steps
            for focus in best_positions(np.arange(step.stop - step.start), self._located, positions.of(step), pages)
        ]

    def _positions_in(self, documents: Ints) -> Positions:
        return Positions(self._view, documents, [word.occurrences for word in self._located])

    def explain(self, documents: Ints) -> list[list[Factor]]:
        bonuses = [self._bonuses.get(document, 0.0) for document in documents.tolist()]
        return explanations(self._view.snapshot, documents, bonuses, self._weighted)

    @property
    def forms(self) -> set[tuple[str, bool]]:
        """The forms to mark in a result, each with whether it is the part of a name."""
        words = (word for item in self._weighted if not item.is_slight for word in item.found.words or (item.found,))
        return {
            (word_form.form, word_form.is_part)
            for word in {id(word): word for word in words}.values()
            for word_form, boost in zip(word.occurrences.word_forms, word.boost.tolist(), strict=True)
            if boost
        }


class LexicalRetriever:
    def __init__(self, scorers: TermScorers) -> None:
        self._scorers = scorers

    def retrieve(self, view: View, query: Query, request: Request) -> LexicalMatches:
        found = self._scorers.find(view, (leaf for leaf, _ in leaves(query.root)), request.rank)
        return LexicalMatches(view, query, request, found)
