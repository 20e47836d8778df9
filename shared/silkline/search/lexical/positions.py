"""Where words stand in some documents, as sortable numbers: document, then title or body, then position."""

import itertools
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from silkline.analysis.document import POSITION_BITS, Field
from silkline.index import deadline
from silkline.index.blocks import CHUNK_POSITIONS
from silkline.index.occurrences import Occurrences
from silkline.index.reading import View
from silkline.index.snapshot import Snapshot
from silkline.util.arrays import Ints, Mask, changes, run_indices

# One spare bit keeps the end of a field far from the start of the next.
FIELD_SHIFT = POSITION_BITS + 1
DOCUMENT_SHIFT = FIELD_SHIFT + 1
_ENOUGH = 10_000  # of one form in one page, for proximity and for a snippet
_WORDS_PER_STEP = 8_000_000
_TITLE, _BODY = int(Field.TITLE), int(Field.BODY)  # NumPy is slow to compare with an enum


class Counted(Protocol):
    """A word of a query, on either back end."""

    @property
    def count(self) -> int:
        """Of the pages that have it."""


class Positions:
    """Those of some words in the documents being ranked, a step at a time. Most searches have one step."""

    def __init__(self, view: View, documents: Ints, words: Sequence[Occurrences]) -> None:
        self._view, self._documents, self._words = view, documents, words
        self.steps = in_steps(view.snapshot, documents)
        self._latest: dict[int, list[Ints]] = {}

    def of(self, step: slice) -> list[Ints]:
        if step.start not in self._latest:
            self._latest.clear()
            self._latest[step.start] = positions_of(self._view, self._documents[step], self._words)
        return self._latest[step.start]

    def totals(self) -> list[int]:
        """How many each word has in all the steps."""
        if len(self.steps) == 1:
            return [len(own) for own in self.of(self.steps[0])]
        distinct = {id(word): word for word in self._words}
        counts = {key: _count_positions(self._documents, word) for key, word in distinct.items()}
        return [counts[id(word)] for word in self._words]


def in_steps(snapshot: Snapshot, documents: Ints) -> list[slice]:
    """Cuts the documents into runs whose positions fit in memory, however long the pages are."""
    lengths = snapshot.lengths[_TITLE].take(documents) + snapshot.lengths[_BODY].take(documents)
    # However short a document is, its positions cost the reading of a chunk.
    if len(documents) and int(lengths.sum()) + len(documents) * CHUNK_POSITIONS < _WORDS_PER_STEP:
        return [slice(0, len(documents))]
    cuts = changes((lengths + CHUNK_POSITIONS).cumsum() // _WORDS_PER_STEP).tolist()
    return list(itertools.starmap(slice, itertools.pairwise([*cuts, len(documents)])))


def positions_of(view: View, documents: Ints, words: Sequence[Occurrences]) -> list[Ints]:
    """For each word, its sorted positions. A document goes by its place in `documents`."""
    if not words:
        return []
    starts, counts, origins = [], [], []
    order = documents.argsort()
    in_order = documents.take(order)
    distinct = {id(word): word for word in words}
    for word in distinct.values():
        deadline.check()
        found = word.among(in_order, in_text(word))
        starts.append(found.position_starts())
        counts.append(np.minimum(found.counts, _ENOUGH, dtype=np.int64))
        origins.append(origins_of(order.take(found.places), word, found.terms))
    positions = view.positions(np.concatenate(starts), np.concatenate(counts), origins=np.concatenate(origins))
    ends = itertools.accumulate((int(own.sum()) for own in counts), initial=0)
    by_word = {}
    for key, (start, end) in zip(distinct, itertools.pairwise(ends), strict=True):
        deadline.check()
        by_word[key] = positions[start:end]
        by_word[key].sort()
    return [by_word[id(word)] for word in words]


def origins_of(numbers: Ints, word: Occurrences, terms: Ints) -> Ints:
    """Where the fields of these postings begin, if their documents go by `numbers`."""
    fields = (word.term_fields == _BODY).astype(np.int64) << FIELD_SHIFT
    origins: Ints = np.left_shift(numbers, DOCUMENT_SHIFT, dtype=np.int64) | fields.take(terms)
    return origins


def _count_positions(documents: Ints, word: Occurrences) -> int:
    """How many `positions_of` would give, without reading them."""
    return int(np.minimum(word.among(np.sort(documents), in_text(word)).counts, _ENOUGH, dtype=np.int64).sum())


def in_text(word: Occurrences) -> Mask:
    terms: Mask = (word.term_fields == _BODY) | (word.term_fields == _TITLE)
    return terms


def first_in_bodies(positions: Ints, documents: Ints, most: int) -> Ints:
    """At most so many positions in the body of each document."""
    bodies = documents << DOCUMENT_SHIFT | 1 << FIELD_SHIFT
    starts = positions.searchsorted(bodies)
    sizes = np.minimum(positions.searchsorted(bodies + (1 << FIELD_SHIFT)) - starts, most)
    return positions.take(run_indices(starts, sizes))
