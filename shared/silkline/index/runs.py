"""A run is the postings of one term in one segment. A search keeps a short one as a list, a long one as a bitmap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from silkline.index import tiles
from silkline.index.blocks import DamagedIndexError, reporting_damage
from silkline.index.dense import DenseRun
from silkline.index.snapshot import Snapshot
from silkline.index.tiles import Bits, Tiling
from silkline.util.arrays import Floats, Ints, Mask, changes, run_sizes, run_starts
from silkline.util.caching import cached_property

_ONE = tiles.WORD.type(1)
_TABLE_SHARE = 500  # for more than one in so many documents, a table is quicker than searching
_STRIDE_SHIFT = 5  # the place of its positions is kept for every 32nd posting


class Found(NamedTuple):
    """Some postings."""

    places: Ints  # of their documents, among those that were asked for
    terms: Ints
    counts: Ints
    position_starts: Callable[[], Ints]


@dataclass(frozen=True)
class ListedRuns:
    """They stay in the order stored, since sorting them would cost more than scoring them."""

    terms: Ints  # of each run
    sizes: Ints
    first_positions: Ints
    documents: Ints  # of each posting; `nowhere` if it does not count
    counts: Ints
    nowhere: int  # one past the snapshot's last document

    def spread(self, by_term: NDArray[Any]) -> NDArray[Any]:
        """A value for each posting, from one for each term."""
        return by_term.take(self.terms).repeat(self.sizes)

    def of_terms(self, terms: Mask) -> Self:
        runs = terms.take(self.terms)
        postings = runs.repeat(self.sizes)
        own = self.terms[runs], self.sizes[runs], self.first_positions[runs]
        return type(self)(*own, self.documents[postings], self.counts[postings], self.nowhere)

    def within(self, documents: Mask) -> Self:
        return self._only(np.append(documents, False).take(self.documents))

    def in_languages(self, fits: Mask, snapshot: Snapshot) -> Self:
        rows = self.spread(np.arange(0, fits.size, fits.shape[1]))
        return self._only(fits.take(rows + snapshot.language_of.take(self.documents, mode="clip")))

    def _only(self, postings: Mask) -> Self:
        return replace(self, documents=np.where(postings, self.documents, self.nowhere))

    def holders(self, terms: Mask) -> Mask:
        mask = np.zeros(self.nowhere + 1, np.bool_)
        mask[self.documents if terms.all() else self.documents[self.spread(terms)]] = True
        return mask[:-1]

    def counts_within(self, documents: Mask) -> Ints:
        return np.add.reduceat(
            np.append(documents, False).take(self.documents), self._ends - self.sizes, dtype=np.int32
        )

    def have(self, documents: Ints, terms: Mask) -> Mask:
        return self.holders(terms).take(documents) if terms.any() else np.zeros(len(documents), np.bool_)

    def among(self, documents: Ints, terms: Mask) -> Found:
        wanted = np.zeros(self.nowhere + 1, np.bool_)
        wanted[documents] = True
        postings = wanted.take(self.documents).nonzero()[0]
        runs = self._ends.searchsorted(postings, "right")
        if not (kept := terms.take(self.terms.take(runs))).all():
            postings, runs = postings[kept], runs[kept]

        def position_starts() -> Ints:
            starts: Ints = self._origins.take(runs) + self._positions_before.take(postings)
            return starts

        if len(postings) < self.nowhere // _TABLE_SHARE:
            places = documents.searchsorted(self.documents.take(postings).astype(documents.dtype))
        else:
            table = np.empty(self.nowhere, np.intp)
            table[documents] = np.arange(len(documents))
            places = table.take(self.documents.take(postings))
        return Found(places, self.terms.take(runs), self.counts.take(postings), position_starts)

    @cached_property
    def _ends(self) -> Ints:
        return self.sizes.cumsum()

    @cached_property
    def _positions_before(self) -> Ints:
        before: Ints = self.counts.cumsum(dtype=np.uint32) - self.counts
        return before

    @cached_property
    def _origins(self) -> Ints:
        origins: Ints = self.first_positions - self._positions_before.take(self._ends - self.sizes)
        return origins

    @property
    def memory(self) -> int:
        return 40 * len(self.terms) + (8 + self.counts.itemsize) * len(self.documents)


class Placed(NamedTuple):
    """A dense run in a snapshot."""

    row: int
    span: slice  # its segment's tiles
    first_position: int
    run: DenseRun


class _Table:
    """Dense runs, unpacked as they are needed. Each term is a row of bits, of which those that are set are postings."""

    @reporting_damage()
    def __init__(self, runs: list[Placed], tile_count: int) -> None:
        self._runs = sorted(runs, key=lambda own: (own.row, own.span.start))
        self.bits = np.zeros((self._runs[-1].row + 1, tile_count), tiles.WORD)
        for own in self._runs:
            self.bits[own.row, own.span] = own.run.bits()
        sizes = np.bitwise_count(self.bits).ravel()
        self.ranks = sizes.cumsum(dtype=np.int32)  # the number of each word's first posting
        self.postings = int(self.ranks[-1])
        self.ranks -= sizes
        self._firsts = self.ranks.take([own.row * tile_count + own.span.start for own in self._runs])
        self.memory = 8 * len(sizes) + 2 * self.postings + sum(len(frame) for own in runs for frame in own.run)

    @cached_property
    @reporting_damage()
    def counts(self) -> Ints:
        """Padded to whole strides."""
        sizes = run_sizes(self._firsts, self.postings).tolist()
        padding = np.zeros(-self.postings % (1 << _STRIDE_SHIFT), np.uint8)
        return np.concatenate([*(own.run.counts(size) for own, size in zip(self._runs, sizes, strict=True)), padding])

    @reporting_damage()
    def add_bounds(self, sums: Floats, row: int, weight: float, slope: float) -> None:
        """Adds to each tile the highest that weight × count / (1 + slope × length) can be there."""
        for own in self._runs:
            if own.row == row:
                sums[own.span] += weight / own.run.least_thinness(slope)

    def position_starts(self, postings: Ints) -> Ints:
        """`postings` must be in order."""
        starts: Ints = self._origins.take(self._firsts.searchsorted(postings, "right") - 1) + self._before(postings)
        return starts

    def _before(self, postings: Ints) -> Ints:
        """The sum of all earlier counts."""
        strides = postings >> _STRIDE_SHIFT
        firsts = changes(strides)
        read = strides.take(firsts)
        sums = run_starts(self.counts.reshape(-1, 1 << _STRIDE_SHIFT).take(read, axis=0).ravel())
        moves = np.arange(len(read)) - read << _STRIDE_SHIFT
        skipped, repeats = (
            self._before_strides.take(read) - sums[:: 1 << _STRIDE_SHIFT],
            run_sizes(firsts, len(postings)),
        )
        before: Ints = sums.take(postings + moves.repeat(repeats)) + skipped.repeat(repeats)
        return before

    @cached_property
    def _before_strides(self) -> Ints:
        strides: Any = self.counts.reshape(-1, 1 << _STRIDE_SHIFT)
        return run_starts(np.einsum("ij->i", strides, dtype=np.uint32))  # several times as quick as `sum`

    @cached_property
    def _origins(self) -> Ints:
        origins: Ints = np.array([own.first_position for own in self._runs]) - self._before(self._firsts)
        return origins


@dataclass(frozen=True)
class DenseRuns:
    """Any document's postings are found without reading those of the others."""

    terms: Ints  # of each row
    counted: Mask  # of each row
    table: _Table
    tiling: Tiling
    allowed: Bits  # the documents that count, for all rows or for each

    @classmethod
    def of(cls, terms: Ints, runs: list[Placed], snapshot: Snapshot) -> Self:
        table = _Table(runs, snapshot.tiling.count)
        if not table.postings:
            raise DamagedIndexError
        return cls(terms, np.ones(len(terms), np.bool_), table, snapshot.tiling, snapshot.live_bits[None])

    def of_terms(self, terms: Mask) -> Self:
        return replace(self, counted=self.counted & terms.take(self.terms))

    def rows_of(self, terms: Mask) -> Ints:
        return (self.counted & terms.take(self.terms)).nonzero()[0]

    def within(self, documents: Mask) -> Self:
        return replace(self, allowed=self.allowed & self.tiling.pack(documents))

    def in_languages(self, fits: Mask, snapshot: Snapshot) -> Self:
        languages = snapshot.language_bits
        return replace(
            self, allowed=self.allowed & np.array([np.bitwise_or.reduce(languages[own]) for own in fits[self.terms]])
        )

    def bits_of(self, terms: Mask) -> Bits:
        """A row for each of these terms that is here."""
        rows = self.rows_of(terms)
        bits: Bits = self.table.bits.take(rows, axis=0) & self.allowed.take(
            rows if len(self.allowed) > 1 else [0], axis=0
        )
        return bits

    def holders(self, terms: Mask) -> Mask:
        return self.tiling.unpack(np.bitwise_or.reduce(self.bits_of(terms)))

    def counts_within(self, documents: Mask) -> Ints:
        counts: Ints = np.bitwise_count(self.table.bits & self.allowed & self.tiling.pack(documents)).sum(axis=1)
        return counts.astype(np.int64) * self.counted

    def have(self, documents: Ints, terms: Mask) -> Mask:
        slots = self.tiling.slots_of(documents)
        words = np.bitwise_or.reduce(self.bits_of(terms)).take(slots >> tiles.SHIFT)
        return np.asarray(words >> (slots & (tiles.WIDTH - 1)).astype(tiles.WORD) & _ONE, np.bool_)

    def among(self, documents: Ints, terms: Mask) -> Found:
        table, slots = self.table, self.tiling.slots_of(documents)
        rows, own_tiles = self.rows_of(terms), np.right_shift(slots, tiles.SHIFT, dtype=np.intp)
        own_bits = _ONE << (slots & (tiles.WIDTH - 1)).astype(tiles.WORD)
        cells = rows[:, None] * self.tiling.count + own_tiles
        words = table.bits.take(cells)
        allowed = self.allowed.take(cells if len(self.allowed) > 1 else own_tiles)
        hits = (words & (allowed & own_bits) != 0).ravel().nonzero()[0]
        ends = hits.searchsorted(np.arange(len(rows) + 1) * len(documents))
        sizes = ends[1:] - ends[:-1]
        places = hits - (np.arange(len(rows)) * len(documents)).repeat(sizes)
        postings = table.ranks.take(cells.take(hits)) + np.bitwise_count(
            words.take(hits) & own_bits.take(places) - _ONE
        )
        own_terms = self.terms.take(rows).repeat(sizes)
        return Found(places, own_terms, table.counts.take(postings), lambda: table.position_starts(postings))

    @property
    def memory(self) -> int:
        return self.table.memory + (self.allowed.nbytes if self.allowed.base is None else 0)
