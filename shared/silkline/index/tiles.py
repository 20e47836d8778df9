"""A tile is 32 neighbours among a segment's documents: a word of a bitmap. Each bounds its scores."""

from collections.abc import Sequence

import numpy as np

from silkline.util.arrays import Floats, Ints, Mask, run_starts
from silkline.util.caching import cached_property

SHIFT = 5
WIDTH = 1 << SHIFT
WORD = np.dtype("<u4")
Bits = Ints  # a word for each tile


def count_for(documents: int) -> int:
    return -(-documents // WIDTH)


def to_bits(mask: Mask) -> Bits:
    """`mask` must fill whole tiles."""
    return np.packbits(mask, bitorder="little").view(WORD)


def from_bits(bits: Bits) -> Mask:
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(np.bool_)


class Tiling:
    """A snapshot's tiles. Each segment begins a new one, so a document's slot in them lies a little past its number."""

    def __init__(self, segment_sizes: Sequence[int]) -> None:
        sizes = np.array(segment_sizes, np.int64)
        tiles = -(-sizes // WIDTH)
        self.size, self.count = int(sizes.sum()), int(tiles.sum())
        first_documents, first_tiles = run_starts(sizes), run_starts(tiles)
        leads = first_tiles * WIDTH - first_documents
        self._leads_by_tile = leads.repeat(tiles)
        self.spans = list(map(slice, first_tiles.tolist(), (first_tiles + tiles).tolist()))  # of each segment's tiles
        self._moves = [
            (slice(first, first + size), slice(first + lead, first + lead + size))
            for first, size, lead in zip(first_documents.tolist(), segment_sizes, leads.tolist(), strict=True)
        ]

    @cached_property
    def _slots(self) -> Ints:
        slots = np.arange(self.size, dtype=np.int32)
        for documents, own in self._moves:
            slots[documents] += own.start - documents.start
        return slots

    def slots_of(self, documents: Ints) -> Ints:
        """One past the last document counts as the last."""
        return self._slots.take(documents, mode="clip")

    def pack(self, mask: Mask) -> Bits:
        spread = np.zeros(self.count * WIDTH, np.bool_)
        for documents, slots in self._moves:
            spread[slots] = mask[documents]
        return to_bits(spread)

    def unpack(self, bits: Bits) -> Mask:
        spread = from_bits(bits)
        return np.concatenate([spread[:0], *(spread[slots] for _, slots in self._moves)])

    def documents_in(self, bits: Bits, tiles: Ints) -> Ints:
        """Those of these tiles whose bits are set."""
        places = from_bits(bits.take(tiles)).nonzero()[0]
        origins = tiles * WIDTH - self._leads_by_tile.take(tiles)
        documents: Ints = origins.take(places >> SHIFT) + (places & (WIDTH - 1))
        return documents

    def maxima(self, documents: Ints, values: Floats) -> Floats:
        """The highest value in each tile, or 0."""
        maxima = np.zeros(self.count, np.float32)
        np.maximum.at(maxima, self.slots_of(documents) >> SHIFT, values.astype(np.float32, copy=False))
        return maxima
