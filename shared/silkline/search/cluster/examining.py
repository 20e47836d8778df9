"""The closer look at a shortlist: its exact scores, and where the query's words stand in each page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues
from silkline.analysis.languages import JOINING_LANGUAGES
from silkline.cluster.client import Json
from silkline.index.blocks import reporting_damage
from silkline.index.cluster import rows
from silkline.index.cluster.documents import standing_parts
from silkline.model.options import Rank
from silkline.model.results import Factor
from silkline.query.synonyms import Synonym
from silkline.query.tree import Leaf, Phrase
from silkline.ranking import formulas
from silkline.search.cluster.asking import View
from silkline.search.cluster.candidates import Candidate
from silkline.search.cluster.finding import Found, Pages
from silkline.search.lexical import windows
from silkline.search.lexical.positions import DOCUMENT_SHIFT, FIELD_SHIFT
from silkline.search.lexical.proximity import proximity
from silkline.util.arrays import Floats, Ints

_GONE = rows.Stored(0, Document("", [0] * len(Field), np.empty(0, np.uint32), DocumentValues()), False)


@dataclass(frozen=True, eq=False)
class Term:
    """A leaf, as the index has it."""

    leaf: Leaf
    count: int  # of pages
    query: Json
    spellings: Mapping[Leaf, float]  # those that some page has, each with its weight
    words: tuple["Term", ...] = ()  # of a phrase
    compounds: tuple[str, ...] = ()


class Examined:
    """Pages go by their places in the shortlist. One that has been removed has the id 0 and no words."""

    def __init__(
        self,
        view: View,
        pages: Sequence[Candidate],
        scored: Sequence[Term],
        located: Sequence[Term],
        rank: Rank,
        *,
        explain: bool = False,
    ) -> None:
        self._view, self._located, self._rank, self._explains = view, located, rank, explain
        self.numbers = {own.page: number for number, own in enumerate(pages)}
        self.page_ids: list[int] = []
        self.values: list[DocumentValues] = []
        self.standings: list[dict[str, float]] = []
        self.scores = {term: np.zeros(len(pages)) for term in scored}
        self.forms: dict[Term, set[tuple[str, bool]]] = {term: set() for term in scored}
        self.details: dict[tuple[Term, int], list[Factor]] = {}
        self._projects = np.array([own.project for own in pages])
        self._weights = np.zeros((len(Field), len(pages)))
        self._fields = {term: np.zeros((len(Field), len(pages)), np.bool_) for term in located}
        self._positions: dict[Term, Ints] = dict.fromkeys(located, np.empty(0, np.int64))
        with reporting_damage():
            for some in rows.read(view.cursor, [(view.indexes[own.project].id, own.key) for own in pages]):
                self._add([own or _GONE for own in some])

    def _add(self, stored: Sequence[rows.Stored]) -> None:
        part = slice(len(self.page_ids), len(self.page_ids) + len(stored))
        documents = [own.document for own in stored]
        self.page_ids += [own.page_id for own in stored]
        self.values += [own.values for own in documents]
        self.standings += [standing_parts(own.values, own.lengths[Field.LINKS], series) for _, own, series in stored]
        lengths, pages = np.array([own.lengths for own in documents]).T, Pages(documents, self._rank)
        self._weights[:, part] = formulas.occurrence_weights(lengths, self._view.clauses.average_lengths)
        for term, scores in self.scores.items():
            for found, weight in self._spellings(pages, term, part):
                scores[part] = np.maximum(scores[part], weight * self._score(term, found, lengths, part))
                self.forms[term].update((head.form, head.is_part) for _, head in found.heads)
        for term, fields in self._fields.items():
            positions = [self._positions[term]]
            for found, _ in self._spellings(pages, term, part):
                fields[found.fields, found.pages + part.start] = True
                positions.append(found.in_text + (part.start << DOCUMENT_SHIFT))
            self._positions[term] = np.sort(np.concatenate(positions))
        for term in self.scores if self._explains else ():
            for leaf in (own for own in term.spellings if not (isinstance(own, Phrase) and own.words[1:])):
                for page, name, count in pages.find(leaf).counts():
                    self.details.setdefault((term, part.start + page), []).append(Factor(f"count of {name}", count, []))

    def _spellings(self, pages: Pages, term: Term, part: slice) -> list[tuple[Found, float]]:
        spellings = []
        for leaf, weight in term.spellings.items():
            found = pages.find(leaf)
            if isinstance(leaf, Synonym) and leaf.project_id is not None:
                found = found.where(self._projects[part].take(found.pages) == leaf.project_id)
            spellings.append((found, weight))
        if term.compounds:
            joins = np.array([own.facets.language in JOINING_LANGUAGES for own in self.values[part]])
            found = pages.having(term.compounds)
            found = found._replace(boosts=found.boosts * formulas.PART_WEIGHT).where(joins.take(found.pages))
            spellings.append((found, formulas.VARIANT_WEIGHT if spellings else 1.0))
        return spellings

    def _score(self, term: Term, found: Found, lengths: Ints, part: slice) -> Floats:
        weights = self._weights[found.fields, found.pages + part.start] if self._rank == "bm25" else 1
        counts: Floats = np.bincount(found.pages, found.boosts * weights, part.stop - part.start).astype(np.float64)
        if self._rank == "tfidf":
            counts /= np.maximum(lengths[Field.TITLE] + lengths[Field.BODY], 1)
        return rarity(term, self._view, self._rank) * (formulas.saturated(counts) if self._rank == "bm25" else counts)

    def have_all(self, number: int, field: Field) -> bool:
        return bool(self._fields) and all(fields[field, number] for fields in self._fields.values())

    def places(self, term: Term) -> list[tuple[int, int]]:
        """Each page's id and a position in its body, or 0 for its title."""
        own = self._positions[term]
        positions = np.where(own >> FIELD_SHIFT & 1, own & (1 << FIELD_SHIFT) - 1, 0).tolist()
        return list(zip(map(self.page_ids.__getitem__, (own >> DOCUMENT_SHIFT).tolist()), positions, strict=True))

    @property
    def _words(self) -> tuple[Sequence[Term], list[Ints]]:
        return self._located, [self._positions[term] for term in self._located]

    def nearness(self) -> Floats:
        words, positions = self._words
        return proximity(self._weights, words, positions, list(map(len, positions)), self._view.size)

    def focuses(self, documents: Ints) -> list[int]:
        return windows.best_positions(documents, *self._words, self._view.size)

    def coverages(self, documents: Ints, owners: Ints, starts: Ints, ends: Ints) -> tuple[Floats, Ints]:
        return windows.coverages(documents.take(owners), starts, ends, *self._words, self._view.size)

    def are_in_headings(self, document: int) -> bool:
        return self.have_all(document, Field.HEADINGS)

    def windows(self, documents: Sequence[int]) -> list[list[windows.Window]]:
        words, positions = self._words
        positions = [own[np.isin(own >> DOCUMENT_SHIFT, documents)] for own in positions]
        ranked = windows.ranked_windows(len(self.page_ids), words, positions, self._view.size)
        return [ranked[number] for number in documents]


def rarity(term: Term, view: View, rank: Rank) -> float:
    pages = max(view.size, term.count, 1)
    if rank == "bm25":
        return formulas.idf(term.count, pages)
    return float(np.log(pages / max(term.count, 1))) if rank == "tfidf" else 1.0
