"""Answers from the embedded index what reading a query asks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from silkline.db import Cursor
from silkline.index.lexicon import Lexicon
from silkline.index.reading import View
from silkline.model.options import Rank
from silkline.query.synonyms import Thesaurus
from silkline.query.tree import Filter, Leaf, Node, Phrase, leaves
from silkline.search import folders
from silkline.search.common import interpreting
from silkline.search.common.interpreting import Reading
from silkline.search.lexical import phrases
from silkline.search.lexical.matching import matching
from silkline.search.lexical.positions import DOCUMENT_SHIFT, FIELD_SHIFT
from silkline.search.lexical.term_scorers import TermScorers
from silkline.search.request import Request
from silkline.util.arrays import Mask


def interpret(
    view: View, scorers: TermScorers, request: Request, max_clauses: int, thesauri: dict[int | None, Thesaurus]
) -> Reading:
    return interpreting.interpret(EmbeddedLookup(view, scorers), request, max_clauses, thesauri)


@dataclass(frozen=True)
class EmbeddedLookup:
    view: View
    scorers: TermScorers

    @property
    def cursor(self) -> Cursor:
        return self.view.cursor

    @property
    def facet_names(self) -> Collection[str]:
        return self.view.snapshot.own_facets.names

    @property
    def main_languages(self) -> Collection[str]:
        return self.view.snapshot.main_languages

    @property
    def has_joining_language(self) -> bool:
        return self.view.snapshot.has_joining_language

    def lexicons(self) -> Sequence[Lexicon]:
        return self.view.lexicons()

    def counts(self, leaves: Iterable[Leaf], rank: Rank = "bm25") -> Mapping[Leaf, int]:
        return {leaf: own.count for leaf, own in self.scorers.find(self.view, leaves, rank).items()}

    def count(self, node: Node) -> int:
        return int(np.count_nonzero(self.matches(node)))

    def matches(self, node: Node) -> Mask:
        found = self.scorers.find(self.view, (leaf for leaf, _ in leaves(node)), "bm25")
        return matching(node, found, self.view.snapshot, any_word=False) & self.view.snapshot.live

    def places(self, phrase: Phrase, most_pages: int) -> list[tuple[int, int]]:
        found = self.scorers.find(self.view, [phrase], "bm25")[phrase]
        if not found.count:
            return []
        documents = np.sort(found.documents[found.scores.at(found.documents).argsort()[-most_pages:]])
        pattern = phrases.pattern_of([(word.occurrences, word.count) for word in found.words])
        starts = np.concatenate([own for _, own in phrases.starts_of(self.view, documents, [pattern])])
        positions = np.where(starts >> FIELD_SHIFT & 1, starts & ((1 << FIELD_SHIFT) - 1), 0)
        return list(
            zip(self.view.snapshot.pages.take(starts >> DOCUMENT_SHIFT).tolist(), positions.tolist(), strict=True)
        )

    def with_folder(self, wanted: Filter) -> Filter:
        return folders.with_pages(self.view, wanted)
