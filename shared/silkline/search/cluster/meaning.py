"""Search by meaning. The k-NN plugin names the nearest pages. Without it, meaning only orders what words find."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silkline.cluster.client import Json
from silkline.embedding.model import Model
from silkline.index import vectors
from silkline.index.cluster.documents import passages_field
from silkline.index.vector_reading import Similarities
from silkline.model.results import Factor
from silkline.ranking import hybrid
from silkline.search.cluster import clauses
from silkline.search.cluster.asking import View
from silkline.search.cluster.examining import Examined
from silkline.search.cluster.words import Words
from silkline.search.sections import best_sections
from silkline.search.semantic import SemanticRetriever
from silkline.util.arrays import Floats, Ints, Mask
from silkline.util.caching import cached_property

NO_KNN = "OpenSearch has no k-NN plugin, so meaning only orders the pages that have some of the words."


@dataclass(frozen=True)
class Meaning:
    view: View
    semantic: SemanticRetriever
    prose: str

    @property
    def model(self) -> Model:
        return self.semantic.model

    @cached_property
    def _vector(self) -> Floats:
        return self.model.embed(self.prose)

    @property
    def has_knn(self) -> bool:
        return any(own.has_knn for own in self.view.indexes.values())

    def nearest(self, allowed: Json, count: int) -> Json:
        """Each page scores by its nearest passage. An index that has no vectors by this model gives none."""
        field = passages_field(self.model.identity)
        wanted = {"vector": vectors.quantise(self._vector)[0].tolist(), "k": count}
        wanted |= {} if allowed is clauses.EVERYTHING else {"filter": allowed}
        query = {"knn": {f"{field}.vector": wanted}}
        return {"nested": {"path": field, "query": query, "score_mode": "max", "ignore_unmapped": True}}

    def similarities(self, page_ids: Sequence[int]) -> Similarities:
        return self.semantic.reader.similarities(
            self.view.cursor, np.array(page_ids, np.int64), self.model.identity, self._vector
        )


class Hybrid:
    """The scores of the examined pages by words and by meaning, as `search.shortlist` gives them."""

    def __init__(
        self,
        words: Words,
        examined: Examined,
        chosen: Ints,
        passages: Similarities,
        bm25: Floats,
        is_translated: Mask,
        weight: float,
    ) -> None:
        """Only the `chosen` get a score by meaning. `weight` is that of the words."""
        self._places = {number: place for place, number in enumerate(chosen.tolist())}
        self._pages, self._sections = passages.pages, best_sections(chosen, examined, passages, weight)
        of_sections = hybrid.of_sections(self._sections.cosines, weight * self._sections.coverages)
        self.by_meaning, self.cosines = np.zeros(len(bm25)), np.zeros(len(bm25))
        self.by_meaning[chosen] = hybrid.by_meaning(of_sections, passages.pages, bm25[chosen], is_translated[chosen])
        self.cosines[chosen] = self._sections.cosines
        best = float(bm25[chosen].max())
        self.by_words = weight * hybrid.by_words(bm25, words.verbatim(examined), best, words.perfect_score)

    def focus(self, number: int) -> int | None:
        return int(self._sections.focuses[self._places[number]]) if number in self._places else None

    def explain(self, number: int, by_words: list[Factor]) -> list[Factor]:
        name, details = "by meaning", []
        if (place := self._places.get(number)) is not None and np.isnan(self._pages[place]):
            name += ", estimated for want of vectors"
        elif place is not None:
            parts = {
                "cosine of its best section": self._sections.cosines,
                "share of the words in that section": self._sections.coverages,
                "mean cosine of its passages": self._pages,
            }
            details = [Factor(part, float(values[place]), []) for part, values in parts.items()]
        return [
            Factor("by words", float(self.by_words[number]), by_words),
            Factor(name, float(self.by_meaning[number]), details),
        ]
