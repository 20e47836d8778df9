"""Where words stand in some documents, as sortable numbers: document, then title or body, then position."""

import itertools
from collections.abc import Sequence

import numpy as np

from silkline.analysis.document import POSITION_BITS, Field
from silkline.index import deadline
from silkline.index.blocks import CHUNK_POSITIONS
from silkline.index.occurrences import Occurrences
from silkline.index.reading import View
from silkline.index.snapshot import Snapshot
from silkline.util.arrays import Ints, changes, run_indices

# One spare bit keeps the end of a field far from the start of the next.
FIELD_SHIFT = POSITION_BITS + 1
DOCUMENT_SHIFT = FIELD_SHIFT + 1
_ENOUGH = 10_000  # of one form in one page, for proximity and for a snippet
_WORDS_PER_STEP = 8_000_000
_TITLE, _BODY = int(Field.TITLE), int(Field.BODY)  # NumPy is slow to compare with an enum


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


def positions_of(view: View, documents: Ints, words: Sequence[Occurrences], *, for_phrase: bool = False) -> list[Ints]:
    """For each word, its sorted positions. A document goes by its place in `documents`.

    A phrase needs every position, and gets each document's own number.
    """
    if not words:
        return []
    starts, counts, origins = [], [], []
    order = documents.argsort()
    in_order = documents.take(order)
    distinct = {id(word): word for word in words}
    for word in distinct.values():
        deadline.check()
        postings, runs = word.postings_of(documents)
        fields = word.term_fields.take(word.run_terms.take(runs))
        in_text = (fields == _BODY) | (fields == _TITLE)
        postings = postings[in_text]
        starts.append(word.position_starts(postings, runs[in_text]))
        counts.append(word.counts.take(postings) if for_phrase else np.minimum(word.counts.take(postings), _ENOUGH))
        owners = word.documents.take(postings)
        names = owners.astype(np.int64) if for_phrase else order.take(in_order.searchsorted(owners))
        origins.append(names << 1 | (fields[in_text] == _BODY))
    all_counts = np.concatenate(counts)
    positions = (np.concatenate(origins) << FIELD_SHIFT).repeat(all_counts) | view.positions(
        np.concatenate(starts), all_counts
    )
    ends = itertools.accumulate((int(own.sum()) for own in counts), initial=0)
    by_word = {}
    for key, (start, end) in zip(distinct, itertools.pairwise(ends), strict=True):
        deadline.check()
        by_word[key] = positions[start:end]
        by_word[key].sort()
    return [by_word[id(word)] for word in words]


def _count_positions(documents: Ints, word: Occurrences) -> int:
    """How many `positions_of` would give, without reading them."""
    postings, runs = word.postings_of(documents)
    fields = word.term_fields.take(word.run_terms.take(runs))
    return int(np.minimum(word.counts.take(postings[(fields == _BODY) | (fields == _TITLE)]), _ENOUGH).sum())


def first_in_bodies(positions: Ints, documents: Ints, most: int) -> Ints:
    """At most so many positions in the body of each document."""
    bodies = documents << DOCUMENT_SHIFT | 1 << FIELD_SHIFT
    starts = positions.searchsorted(bodies)
    sizes = np.minimum(positions.searchsorted(bodies + (1 << FIELD_SHIFT)) - starts, most)
    return positions.take(run_indices(starts, sizes))
