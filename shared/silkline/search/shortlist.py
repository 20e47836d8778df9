"""The closer look at a few pages, by words and by meaning. It is the `Evidence` of a hybrid ranking."""

import numpy as np

from silkline.index.snapshot import Snapshot
from silkline.index.vector_reading import Similarities
from silkline.model.results import Factor
from silkline.ranking import hybrid
from silkline.search.fusion import standing_factor
from silkline.search.lexical.retriever import LexicalMatches
from silkline.search.sections import best_sections
from silkline.util.arrays import Floats, Ints


class Shortlist:
    def __init__(
        self, snapshot: Snapshot, documents: Ints, words: LexicalMatches, passages: Similarities, *, counts_words: bool
    ) -> None:
        self._snapshot, self._words, self._word_weight = snapshot, words, float(counts_words)
        self._numbers = {document: number for number, document in enumerate(documents.tolist())}
        self._page_cosines = passages.pages
        self.bm25 = words.score(documents) + words.rescore(documents)
        self.sections = best_sections(documents, words, passages, self._word_weight)
        of_sections = hybrid.of_sections(self.sections.cosines, self._word_weight * self.sections.coverages)
        is_translated = snapshot.standing.is_translated(documents)
        self.by_meaning = hybrid.by_meaning(of_sections, passages.pages, self.bm25, is_translated)

    def by_words(self, documents: Ints, bm25: Floats) -> Floats:
        """For any documents, shortlisted or not."""
        verbatim, best = self._words.verbatim(documents), float(self.bm25.max())
        return self._word_weight * hybrid.by_words(bm25, verbatim, best, self._words.perfect_score)

    def focuses(self, documents: Ints) -> list[int]:
        numbers = [self._numbers.get(document) for document in documents.tolist()]
        others = iter(self._words.focuses(documents[[own is None for own in numbers]]) if None in numbers else ())
        return [next(others) if own is None else int(self.sections.focuses[own]) for own in numbers]

    def explain(self, documents: Ints) -> list[list[Factor]]:
        details = self._words.explain(documents)
        by_words = self.by_words(documents, np.array([sum(factor.value for factor in own) for own in details]))
        explained = []
        for document, value, own in zip(documents.tolist(), by_words.tolist(), details, strict=True):
            sides = [Factor("by words", value, own), self._meaning_factor(self._numbers.get(document))]
            both = value + sides[1].value
            explained.append(sides + standing_factor(self._snapshot, self._words.name_key, document, both))
        return explained

    def _meaning_factor(self, number: int | None) -> Factor:
        if number is None:
            return Factor("by meaning", 0.0, [])
        if np.isnan(self._page_cosines[number]):
            return Factor("by meaning, estimated for want of vectors", float(self.by_meaning[number]), [])
        details = {
            "cosine of its best section": self.sections.cosines,
            "share of the words in that section": self.sections.coverages,
            "mean cosine of its passages": self._page_cosines,
        }
        parts = [Factor(name, float(values[number]), []) for name, values in details.items()]
        return Factor("by meaning", float(self.by_meaning[number]), parts)
