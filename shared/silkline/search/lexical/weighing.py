"""Scores one word from its postings. A common word is scored only on the documents that a search asks about."""

import numpy as np

from silkline.analysis.document import Field
from silkline.index.cache import Cache
from silkline.index.occurrences import Occurrences
from silkline.index.reading import MEGABYTE
from silkline.index.runs import ListedRuns
from silkline.index.snapshot import Snapshot
from silkline.model.options import Rank
from silkline.ranking import formulas
from silkline.search.lexical.scores import Listed, Scores
from silkline.util.arrays import Floats, Ints, Mask, changes
from silkline.util.caching import cached_property

_MAX_SCORED_AT_ONCE = 5000  # postings
# A word that is scored on so many documents, as beside a search by meaning, is counted in all and kept in a table.
_TABLE_SHARE, _KEPT_TABLES = 1 / 8, 48
_tables: Cache[Floats] = Cache(32 * MEGABYTE)


def scores_of(found: Occurrences, boost: Floats, snapshot: Snapshot, rank: Rank) -> Scores:
    """`boost` is what one occurrence counts for under each term."""
    (listed,) = found.listed
    if found.dense or len(listed.documents) > _MAX_SCORED_AT_ONCE:
        return _Sought(found, boost, snapshot, rank)
    weights = _weights(listed, found.term_fields, boost, snapshot, rank)
    order = listed.documents.argsort(kind="stable")[: np.count_nonzero(listed.documents < snapshot.size)]
    firsts = changes(in_order := listed.documents.take(order))
    return from_counts(in_order.take(firsts), np.add.reduceat(weights.take(order), firsts), snapshot, rank)


def from_counts(documents: Ints, counts: Floats, snapshot: Snapshot, rank: Rank) -> Scores:
    """From the weighted count in every document that has the word or phrase."""
    return Listed(documents, _scored(counts, documents, len(documents), snapshot, rank), snapshot.tiling)


def _weights(listed: ListedRuns, fields: Ints, boost: Floats, snapshot: Snapshot, rank: Rank) -> Floats:
    weights: Floats = listed.spread(boost) * listed.counts
    if rank == "bm25":
        weights *= snapshot.occurrence_weights.take(
            listed.spread(fields * snapshot.size) + listed.documents, mode="clip"
        )
    return weights


def _scored(counts: Floats, documents: Ints, holders: int, snapshot: Snapshot, rank: Rank) -> Floats:
    # The last bits depend on the order of adding, and so on how the index was merged. Equal pages must tie.
    counts = counts.astype(np.float32, copy=False).astype(np.float64)
    if rank == "bm25":
        return formulas.bm25(counts, holders, snapshot.live_count)
    if rank == "tfidf":
        lengths = snapshot.lengths[Field.TITLE].take(documents) + snapshot.lengths[Field.BODY].take(documents)
        return formulas.tfidf(counts, lengths, holders, snapshot.live_count)
    return counts


class _Sought(Scores):
    """Only `bm25` has bounds."""

    def __init__(self, found: Occurrences, boost: Floats, snapshot: Snapshot, rank: Rank) -> None:
        self._found, self._boost, self._snapshot, self._rank = found, boost, snapshot, rank
        self._terms, self._origins = found.every_term, found.term_fields * snapshot.size
        self._bits = found.holder_bits(self._terms, snapshot.tiling)
        self.count = int(np.bitwise_count(self._bits).sum())
        self.memory = 8 * snapshot.tiling.count
        self._key = object()

    @property
    def mask(self) -> Mask:
        return self._snapshot.tiling.unpack(self._bits)

    def at(self, documents: Ints) -> Floats:
        size, table = self._snapshot.size, _tables.get(self._key)
        if table is None and len(documents) > max(_TABLE_SHARE * size, _MAX_SCORED_AT_ONCE):
            table, holders = np.zeros(size, np.float32), self.documents
            table[holders] = self._counts_in(holders)
            _tables.reserve(_KEPT_TABLES * table.nbytes)
            _tables.put(self._key, table, table.nbytes)
        counts = self._counts_in(documents) if table is None else table.take(documents)
        return _scored(counts, documents, self.count, self._snapshot, self._rank)

    def _counts_in(self, documents: Ints) -> Floats:
        snapshot, (places, terms, counts, _) = self._snapshot, self._found.among(documents, self._terms)
        weights = self._boost.take(terms) * counts
        if self._rank == "bm25":
            weights *= snapshot.occurrence_weights.take(self._origins.take(terms) + documents.take(places))
        return np.bincount(places, weights, len(documents)).astype(np.float32)

    @cached_property
    def bounds(self) -> Floats:
        snapshot, fields, (listed,) = self._snapshot, self._found.term_fields, self._found.listed
        weights = _weights(listed, fields, self._boost.astype(np.float32), snapshot, "bm25").astype(
            np.float32, copy=False
        )
        documents, by_document = listed.documents.astype(np.intp), np.zeros(snapshot.size + 1, np.float32)
        np.add.at(by_document, documents, weights)
        by_document[-1] = 0
        sums = snapshot.tiling.maxima(documents, by_document.take(documents))
        for dense in self._found.dense:
            for row in dense.rows_of(self._terms).tolist():
                field, boost = Field(fields[dense.terms[row]]), float(self._boost[dense.terms[row]])
                slope = formulas.slope(field, float(snapshot.average_lengths[field]))
                dense.table.add_bounds(sums, row, boost * formulas.undiluted(field), slope)
        return formulas.bm25(sums, self.count, snapshot.live_count)
