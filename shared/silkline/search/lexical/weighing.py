"""Scores one word from its postings. A common word is scored only on the documents that a search asks about."""

import numpy as np

from silkline.analysis.document import Field
from silkline.index.occurrences import Occurrences
from silkline.index.snapshot import Snapshot
from silkline.model.options import Rank
from silkline.ranking import formulas
from silkline.search.lexical.scores import Listed, Scores
from silkline.util.arrays import Floats, Ints, Mask, changes
from silkline.util.caching import cached_property

_SORTING_COST = 5  # of a posting, in documents of a table that is added up instead


def scores_of(found: Occurrences, boost: Floats, snapshot: Snapshot, rank: Rank) -> Scores:
    """`boost` is what one occurrence counts for under each term."""
    (listed,) = found.listed
    weights = listed.spread(boost) * listed.counts
    if rank == "bm25":
        cells = listed.spread(found.term_fields * snapshot.size) + listed.documents
        weights *= snapshot.occurrence_weights.take(cells, mode="clip")
    documents, sums = _sum_by_document(listed.documents, weights, snapshot.size)
    if found.dense:
        return _Sought(found, boost, Listed(documents, sums, snapshot.tiling), snapshot, rank)
    return from_counts(documents, sums, snapshot, rank)


def from_counts(documents: Ints, counts: Floats, snapshot: Snapshot, rank: Rank) -> Scores:
    """From the weighted count in every document that has the word or phrase."""
    return Listed(documents, _scored(counts, documents, len(documents), snapshot, rank), snapshot.tiling)


def _scored(counts: Floats, documents: Ints, holders: int, snapshot: Snapshot, rank: Rank) -> Floats:
    # The last bits depend on the order of adding, and so on how the index was merged. Equal pages must tie.
    counts = counts.astype(np.float32).astype(np.float64)
    if rank == "bm25":
        return formulas.bm25(counts, holders, snapshot.live_count)
    if rank == "tfidf":
        lengths = snapshot.lengths[Field.TITLE].take(documents) + snapshot.lengths[Field.BODY].take(documents)
        return formulas.tfidf(counts, lengths, holders, snapshot.live_count)
    return counts


def _sum_by_document(documents: Ints, weights: Floats, size: int) -> tuple[Ints, Floats]:
    """Leaves out the document `size`, which is none."""
    if len(documents) * _SORTING_COST > size:
        totals = np.bincount(documents, weights)[:size].astype(np.float64, copy=False)
        holders = (totals > 0).nonzero()[0]
        return holders.astype(np.int32), totals.take(holders)
    keys = np.left_shift(documents, 32, dtype=np.int64) | np.arange(len(documents))
    keys.sort()  # several times as quick as `argsort`
    order, in_order = keys[: keys.searchsorted(size << 32)].astype("<i8", copy=False).view("<i4").reshape(-1, 2).T
    firsts = changes(in_order)
    return in_order.take(firsts), np.add.reduceat(weights.take(order), firsts)


class _Sought(Scores):
    """Of a word with dense runs. Only `bm25` has bounds."""

    def __init__(self, found: Occurrences, boost: Floats, listed: Listed, snapshot: Snapshot, rank: Rank) -> None:
        """`listed` has the weighted counts of its other runs."""
        (self._dense,), self._terms, self._fields = found.dense, found.every_term, found.term_fields
        self._boost, self._listed, self._snapshot, self._rank = boost, listed, snapshot, rank
        self._bits = np.bitwise_or.reduce(self._dense.bits_of(self._terms)) | snapshot.tiling.pack(listed.mask)
        self.count = int(np.bitwise_count(self._bits).sum())
        self.memory = listed.memory + 8 * snapshot.tiling.count

    @property
    def mask(self) -> Mask:
        return self._snapshot.tiling.unpack(self._bits)

    def at(self, documents: Ints) -> Floats:
        snapshot, (places, terms, counts, _) = self._snapshot, self._dense.among(documents, self._terms)
        weights = self._boost.take(terms) * counts
        if self._rank == "bm25":
            cells = (self._fields * snapshot.size).take(terms) + documents.take(places)
            weights *= snapshot.occurrence_weights.take(cells)
        sums = np.bincount(places, weights, len(documents)) + self._listed.at(documents)
        return _scored(sums, documents, self.count, snapshot, self._rank)

    @cached_property
    def bounds(self) -> Floats:
        snapshot, sums = self._snapshot, self._listed.bounds.copy()
        for row in self._dense.rows_of(self._terms).tolist():
            term = self._dense.terms[row]
            field = Field(self._fields[term])
            slope = formulas.slope(field, float(snapshot.average_lengths[field]))
            self._dense.table.add_bounds(sums, row, float(self._boost[term]) * formulas.undiluted(field), slope)
        return formulas.bm25(sums, self.count, snapshot.live_count)
