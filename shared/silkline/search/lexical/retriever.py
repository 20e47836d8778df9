"""Finds and scores the documents that have a query's words."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from silkline.analysis.shape import name_key
from silkline.index.reading import View
from silkline.index.tiles import SHIFT
from silkline.model.options import HYBRID_RANKS
from silkline.model.results import Factor
from silkline.query.parsing import Query
from silkline.query.tree import Filter, Group, Leaf, Node, leaves, only_narrows, side_by_side
from silkline.ranking import formulas
from silkline.search.lexical import requiring, scoring
from silkline.search.lexical.explaining import explanations
from silkline.search.lexical.matching import matching, passing
from silkline.search.lexical.positions import Positions
from silkline.search.lexical.proximity import proximity
from silkline.search.lexical.term_scorers import TermMatches, TermScorers
from silkline.search.lexical.windows import best_positions, coverages
from silkline.search.request import Request
from silkline.util.arrays import Floats, Ints, Mask
from silkline.util.caching import cached_property


class LexicalMatches:
    """A query's matches by words. It scores in two phases: any document cheaply, and a shortlist by its positions."""

    def __init__(self, view: View, query: Query, request: Request, found: Mapping[Leaf, TermMatches]) -> None:
        self._view, self._root, self._request, self._found = view, query.root, request, found
        positive = [leaf for leaf, negated in leaves(query.root) if not negated]
        self.by_leaf = {leaf: found[leaf] for leaf in positive}
        self.name_key = name_key(query.prose)
        self._preferred = {
            leaf: scoring.with_floor(found[leaf], view.snapshot) for leaf in requiring.preferred(query.root)
        }
        self._weighted = scoring.weigh(positive, {**found, **self._preferred}, view.snapshot, request.rank)
        self._located = scoring.words_to_locate(self._weighted)
        self._positions: Positions | None = None
        self._bonuses: dict[int, float] = {}

        self._subject = query.root and requiring.without_function_words(query.root, view.snapshot.main_languages)
        may_relax = request.match == "auto" and request.rank != "frequency"
        self._wanted = self._subject if may_relax else self._root
        is_loose = request.match == "any" or (may_relax and not self.all_words.any())
        self.mask = self.any_word if is_loose else self.all_words
        self.count = int(np.count_nonzero(self.mask))
        self.relaxed = may_relax and is_loose and self.count > 0

    @cached_property
    def documents(self) -> Ints:
        return self.mask.nonzero()[0].astype(np.int32)

    @cached_property
    def all_words(self) -> Mask:
        return self._matching(self._wanted, any_word=False)

    @cached_property
    def any_word(self) -> Mask:
        return self._matching(self._wanted, any_word=True)

    @cached_property
    def allowed(self) -> Mask:
        """The documents that may be found by meaning, and the matches by words."""
        binding = self._root and requiring.binding(self._root)
        mask = self._matching(binding, any_word=False) if binding else self._filtered(self._view.snapshot.live)
        return mask | self.mask

    @property
    def narrowed(self) -> Mask:
        """The documents that the filters and negations leave, whatever words they have."""
        parts = tuple(filter(only_narrows, side_by_side(self._root))) if self._root else ()
        return (
            self._matching(Group("beside", parts), any_word=False)
            if parts
            else self._filtered(self._view.snapshot.live)
        )

    @cached_property
    def subject_words(self) -> list[str]:
        return [word.text for word in requiring.plain_words(self._subject)] if self._subject else []

    @property
    def perfect_score(self) -> float:
        """What a page that is full of every word would approach."""
        pages = self._view.snapshot.live_count
        return sum(own.weight * formulas.idf(own.found.count, pages) for own in self._weighted) * (formulas.K1 + 1)

    def verbatim(self, documents: Ints) -> Floats:
        """The share of the query, by rarity, that each has as a name or as pasted text, just as it was typed."""
        pages, shares = self._view.snapshot.live_count, np.zeros(len(documents))
        for own in self._preferred.values():
            shares += formulas.idf(own.count, pages) * own.mask.take(documents)
        return shares * (formulas.K1 + 1) / max(self.perfect_score, 1e-9)

    def _matching(self, node: Node | None, *, any_word: bool) -> Mask:
        snapshot = self._view.snapshot
        if node is None:
            return np.zeros(snapshot.size, np.bool_)
        return self._filtered(matching(node, self._found, snapshot, any_word=any_word))

    def _filtered(self, mask: Mask) -> Mask:
        mask = mask & self._view.snapshot.live
        for wanted in self._request.filters:
            mask &= passing(wanted, self._view.snapshot)
        return mask

    def score(self, documents: Ints) -> Floats:
        scores = scoring.score(documents, self._weighted)
        return scores if self._addressed is None else scores + formulas.ADDRESS_BONUS * self._addressed.take(documents)

    @property
    def has_bounds(self) -> bool:
        return self._request.rank == "bm25" and self._addressed is None

    def bounds(self) -> Floats:
        """For each tile, a score that none of its documents passes."""
        return scoring.bounds(self._view.snapshot.tiling.count, self._weighted)

    def reaching(self, documents: Ints, least: Floats) -> Ints:
        """Some of the documents, among them all that score their `least` or more."""
        tiles = self._view.snapshot.tiling.slots_of(documents).astype(np.intp) >> SHIFT
        return scoring.reaching(documents, tiles, self._weighted, least)

    @cached_property
    def _addressed(self) -> Mask | None:
        first = self._root.children[0] if isinstance(self._root, Group) else None
        return passing(first, self._view.snapshot) if isinstance(first, Filter) and first.name == "url" else None

    @property
    def has_second_phase(self) -> bool:
        return self._request.rank == "bm25" and len(self._located) > 1

    def rescore(self, documents: Ints) -> Floats:
        """What a closer look adds to the scores of a few documents. It is never negative."""
        positions, bonuses = self._positions_in(documents), np.zeros(len(documents))
        totals, snapshot = positions.totals(), self._view.snapshot
        for step in positions.steps:
            weights = snapshot.occurrence_weights[:, documents[step]]
            bonuses[step] = proximity(weights, self._located, positions.of(step), totals, snapshot.live_count)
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

    def coverages(self, documents: Ints, owners: Ints, starts: Ints, ends: Ints) -> tuple[Floats, Ints]:
        """For stretches of the documents that were just rescored, which `owners` numbers. See `windows.coverages`."""
        positions, pages = self._positions or self._positions_in(documents), self._view.snapshot.live_count
        shares, firsts = np.zeros(len(owners)), starts.copy()
        for step in positions.steps:
            own = (owners >= step.start) & (owners < step.stop)
            stretches = owners[own] - step.start, starts[own], ends[own]
            shares[own], firsts[own] = coverages(*stretches, self._located, positions.of(step), pages)
        return shares, firsts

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
        request = replace(request, rank="bm25") if request.rank in HYBRID_RANKS else request
        found = self._scorers.find(view, (leaf for leaf, _ in leaves(query.root)), request.rank)
        return LexicalMatches(view, query, request, found)
