"""The postings of some terms, across a snapshot's segments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import methodcaller
from typing import Self

import numpy as np

from silkline.analysis.stemming import WordForm
from silkline.index.blocks import CHUNK_POSITIONS, Block
from silkline.index.runs import DenseRuns, Found, ListedRuns, Placed
from silkline.index.snapshot import Snapshot
from silkline.index.terms import parse_term
from silkline.index.tiles import Bits, Tiling
from silkline.util.arrays import Ints, Mask, run_starts


@dataclass(frozen=True)
class Occurrences:
    word_forms: list[WordForm]  # of each term
    term_fields: Ints
    listed: tuple[ListedRuns, ...]  # one, unless several words' are joined
    dense: tuple[DenseRuns, ...] = ()

    @classmethod
    def of(cls, snapshot: Snapshot, blocks: Sequence[tuple[int, Block]]) -> Self:
        """Each block comes with its segment's place in the snapshot."""
        numbers: dict[str, int] = {}
        run_terms = np.array(
            [numbers.setdefault(term, len(numbers)) for _, block in blocks for term in block.terms], int
        )
        if not numbers:
            return cls(
                [], run_terms, (ListedRuns(run_terms, run_terms, run_terms, run_terms, run_terms, snapshot.size),)
            )
        sizes = np.array([size for _, block in blocks for size in block.sizes])
        counts = np.concatenate([block.counts for _, block in blocks])
        gaps = np.concatenate([block.document_gaps for _, block in blocks]).view(np.int32)
        term_counts = np.array([len(block.terms) for _, block in blocks])
        owners, starts, first_runs = [owner for owner, _ in blocks], run_starts(sizes), run_starts(term_counts)
        # Each run's first gap is made to lead from the last document of the run before.
        gaps[starts] += snapshot.document_bases[owners].repeat(term_counts)
        gaps[starts[1:]] -= np.add.reduceat(gaps, starts)[:-1]
        positions = run_starts(np.add.reduceat(counts, starts, dtype=np.int64))
        origins = snapshot.chunk_bases[owners] * CHUNK_POSITIONS + np.array(
            [block.first_position for _, block in blocks], np.int64
        )
        positions += (origins - positions[first_runs]).repeat(term_counts)
        word_forms, fields = zip(*map(parse_term, numbers), strict=True)
        documents = snapshot.numbers.take(gaps.cumsum())
        rows: dict[int, int] = {}
        placed = []
        for (owner, block), first in zip(blocks, first_runs.tolist(), strict=True):
            for place, run in block.dense.items():
                documents[starts[first + place]], counts[starts[first + place]] = snapshot.size, 0
                row = rows.setdefault(int(run_terms[first + place]), len(rows))
                placed.append(Placed(row, snapshot.tiling.spans[owner], int(positions[first + place]), run))
        counts = counts.astype(np.uint16) if counts.max() < 1 << 16 else counts
        listed = ListedRuns(run_terms, sizes, positions, documents, counts, snapshot.size)
        dense = (DenseRuns.of(np.array(list(rows)), placed, snapshot),) if placed else ()
        return cls(list(word_forms), np.array(fields), (listed,), dense)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = list(zip(parts, run_starts(np.array([len(part.word_forms) for part in parts])).tolist(), strict=True))
        return cls(
            [word_form for part in parts for word_form in part.word_forms],
            np.concatenate([part.term_fields for part in parts]),
            tuple(replace(own, terms=own.terms + first) for part, first in firsts for own in part.listed),
            tuple(replace(own, terms=own.terms + first) for part, first in firsts for own in part.dense),
        )

    def of_terms(self, terms: Mask) -> Self:
        return self._each(methodcaller("of_terms", terms))

    def within(self, documents: Mask) -> Self:
        return self._each(methodcaller("within", documents))

    def only_in(self, documents: Ints, nowhere: int) -> Self:
        """A copy that keeps nothing of other documents, for when these are few."""
        found = self.among(documents, self.every_term)
        own = documents.take(found.places).astype(np.int32)
        listed = ListedRuns(
            found.terms, np.ones(len(own), np.int32), found.position_starts(), own, found.counts, nowhere
        )
        return replace(self, listed=(listed,), dense=())

    def in_languages(self, fits: Mask, snapshot: Snapshot) -> Self:
        """`fits` says for each term in which of the snapshot's languages it counts."""
        return self._each(methodcaller("in_languages", fits, snapshot))

    def _each(self, change: methodcaller) -> Self:
        return replace(self, listed=tuple(map(change, self.listed)), dense=tuple(map(change, self.dense)))

    @property
    def every_term(self) -> Mask:
        return np.ones(len(self.word_forms), np.bool_)

    def holders(self, terms: Mask) -> Mask:
        """The documents that have any of these terms."""
        return reduce(np.logical_or, (own.holders(terms) for own in self._parts(terms)))

    def holder_bits(self, terms: Mask, tiling: Tiling) -> Bits:
        listed = tiling.pack(reduce(np.logical_or, (own.holders(terms) for own in self.listed)))
        return reduce(np.bitwise_or, (row for own in self.dense for row in own.bits_of(terms)), listed)

    def among(self, documents: Ints, terms: Mask) -> Found:
        """The postings of these terms in these documents, which must be distinct and in order."""
        parts = [own.among(documents, terms) for own in self._parts(terms)]
        if len(parts) == 1:
            return parts[0]
        places, own_terms, counts, starts = zip(*parts, strict=True)
        columns = np.concatenate(places), np.concatenate(own_terms), np.concatenate(counts)
        return Found(*columns, lambda: np.concatenate([own() for own in starts]))

    def have(self, documents: Ints, terms: Mask) -> Mask:
        """Whether each of a few documents has any of these terms."""
        return reduce(np.logical_or, (own.have(documents, terms) for own in self._parts(terms)))

    def counts_within(self, documents: Mask) -> Ints:
        """For each term, how many of these documents have it."""
        counts = np.zeros(len(self.word_forms), np.int64)
        for own in self.listed + self.dense:
            np.add.at(counts, own.terms, own.counts_within(documents))
        return counts

    def _parts(self, terms: Mask) -> list[ListedRuns | DenseRuns]:
        return [*self.listed, *(own for own in self.dense if len(own.rows_of(terms)))]

    @property
    def memory(self) -> int:
        return 2000 + 250 * len(self.word_forms) + sum(own.memory for own in self.listed + self.dense)
