"""How a segment stores the postings of a term that many of its documents have.

They are three frames, so that a search unpacks only what it needs: a bitmap of the documents, their counts, and two
bytes for each tile that bound the scores there.

BM25 divides a count by 1 + slope × length, and the slope changes with the index's average length. So a tile has its
least *thinness*, (1 + slope × length) / count, at two slopes: half and twice the segment's own. A least of straight
lines never lies below the chord between two of its points, which gives a bound at any slope.
"""

import struct
from typing import NamedTuple, Self

import numpy as np

from silkline.analysis.document import Field
from silkline.index import tiles
from silkline.ranking import formulas
from silkline.util.arrays import Floats, Ints, changes
from silkline.util.compression import Buffer, compress, decompress

MIN_POSTINGS = 1024  # fewer are decoded sooner than a run of its own is opened
_LEAST_SHARE = 1 / 64  # of the documents
_SLOPE = struct.Struct("<d")
_SPREAD = 2
# The thinness that each byte stands for, in steps of 3 %. The last is for a tile without the term.
_THINNESS: Floats = np.concatenate([[1e-9], np.geomspace(2**-7, 2**4, 254), [1e12]]).astype(np.float32)


def least_postings(documents: int) -> float:
    """Of a dense run in a segment of so many documents."""
    return max(MIN_POSTINGS, documents * _LEAST_SHARE)


class DenseRun(NamedTuple):
    packed_bits: Buffer
    packed_counts: Buffer
    packed_bounds: Buffer

    @classmethod
    def of(cls, documents: Ints, counts: Ints, lengths: Ints, field: Field) -> Self:
        """`lengths` are those of the field, in every document of the segment."""
        mask = np.zeros(tiles.count_for(len(lengths)) * tiles.WIDTH, np.bool_)
        mask[documents] = True
        bits, firsts = tiles.to_bits(mask), changes(documents >> tiles.SHIFT)
        slope = formulas.slope(field, int(lengths.sum()) / max(int(np.count_nonzero(lengths)), 1))
        codes = np.full((2, len(bits)), len(_THINNESS) - 1, np.uint8)
        for row, own in zip(codes, (slope / _SPREAD, slope * _SPREAD), strict=True):
            least = np.minimum.reduceat((1 + own * lengths.take(documents)) / counts, firsts)
            row[bits != 0] = _THINNESS[:-1].searchsorted(least, "right") - 1
        codes[1] -= codes[0]  # they are close, and small numbers compress better
        planes = counts.astype("<u4").view(np.uint8).reshape(-1, 4).T[: (int(counts.max()).bit_length() + 7) // 8]
        return cls(compress(bits.tobytes()), compress(planes.tobytes()), compress(_SLOPE.pack(slope) + codes.tobytes()))

    def bits(self) -> tiles.Bits:
        return np.frombuffer(decompress(self.packed_bits), tiles.WORD)

    def counts(self, size: int) -> Ints:
        """In the narrowest type that holds them."""
        planes = np.frombuffer(decompress(self.packed_counts), np.uint8).reshape(-1, size)
        counts: Ints = planes[0]
        for byte in range(1, len(planes)):
            counts = counts | np.left_shift(planes[byte], 8 * byte, dtype=np.uint32 if byte > 1 else np.uint16)
        return counts

    def least_thinness(self, slope: float) -> Floats:
        """For each tile, a thinness that none of its documents is below."""
        data = decompress(self.packed_bounds)
        (own,), (codes, steps) = (
            _SLOPE.unpack_from(data),
            np.frombuffer(data, np.uint8, offset=_SLOPE.size).reshape(2, -1),
        )
        low, high = own / _SPREAD, own * _SPREAD
        of_high = min(max((slope - low) / (high - low), 0), 1)
        of_low = min(slope / low, 1 - of_high)
        least: Floats = (_THINNESS * of_low).take(codes) + (_THINNESS * of_high).take(codes + steps)
        return least

    def postings(self) -> tuple[Ints, Ints]:
        """The documents, and their counts."""
        documents = tiles.from_bits(self.bits()).nonzero()[0]
        return documents, self.counts(len(documents))
