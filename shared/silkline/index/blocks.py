"""The two kinds of row in a segment: blocks of postings, and pages of positions."""

import itertools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from silkline.arrays import Ints, changes, from_planes, run_starts, to_gaps, to_planes
from silkline.compression import Buffer, compress, decompress
from silkline.index.keys import key_range, of_stem, stem_of
from silkline.index.postings import Postings

# Both sizes keep a row small enough to read quickly and large enough to dwarf its overhead.
PAGE_POSITIONS = 1024
_BLOCK_BYTES = 3000
_KEY_BYTES, _POSTING_BYTES = 7, 2  # roughly, once compressed
_HEADER = struct.Struct("<IIQ")


@dataclass(frozen=True)
class Block:
    """Holds whole stems. The positions of its postings follow one another from `first_position`."""

    keys: list[str]
    sizes: Ints
    document_gaps: Ints
    counts: Ints
    first_position: int

    @classmethod
    def unpack(cls, packed: Buffer) -> Self:
        data = decompress(packed)
        key_count, postings, first_position = _HEADER.unpack_from(data)
        end = _HEADER.size + 4 * (key_count + 2 * postings)
        numbers = from_planes(data[_HEADER.size : end])
        counts_start = key_count + postings
        keys = data[end:].decode().split("\n")
        return cls(keys, numbers[:key_count], numbers[key_count:counts_start], numbers[counts_start:], first_position)

    @cached_property
    def posting_starts(self) -> list[int]:
        return list(itertools.accumulate(self.sizes.tolist(), initial=0))

    @property
    def memory(self) -> int:
        return 1000 + 120 * len(self.keys) + 8 * len(self.counts)


def pack_blocks(postings: Postings, first_position: int) -> Iterator[tuple[str, bytes]]:
    """Each block with its first stem."""
    sizes, counts = postings.sizes.astype(np.uint32), postings.counts.astype(np.uint32)
    gaps = to_gaps(postings.documents, sizes)
    cuts = _cuts(postings.keys, sizes)
    posting_cuts = np.append(run_starts(sizes), len(gaps))[cuts]
    positions = (run_starts(counts)[posting_cuts[:-1]] + first_position).tolist()
    ranges = zip(itertools.pairwise(cuts), itertools.pairwise(posting_cuts.tolist()), positions, strict=True)
    for (first, last), (start, end), position in ranges:
        numbers = to_planes(np.concatenate([sizes[first:last], gaps[start:end], counts[start:end]]))
        keys = "\n".join(postings.keys[first:last]).encode()
        yield (
            stem_of(postings.keys[first]),
            compress(_HEADER.pack(last - first, end - start, position) + numbers + keys),
        )


def _cuts(keys: list[str], sizes: Ints) -> list[int]:
    weights = _KEY_BYTES + _POSTING_BYTES * sizes
    cuts = {0, len(keys)}
    for key in changes(run_starts(weights) // _BLOCK_BYTES)[1:].tolist():
        cuts.add(key_range(keys, of_stem(stem_of(keys[key - 1])))[1])
    # A common word has a block to itself, so that looking up its neighbours stays cheap.
    for key in (weights > _BLOCK_BYTES).nonzero()[0].tolist():
        cuts.update(key_range(keys, of_stem(stem_of(keys[key]))))
    return sorted(cuts)


def pack_pages(gaps: Ints) -> list[bytes]:
    """`gaps` must fill whole pages."""
    planes = gaps.astype("<u4", copy=False).view(np.uint8).reshape(-1, PAGE_POSITIONS, 4).transpose(0, 2, 1)
    data = memoryview(planes.tobytes())
    size = 4 * PAGE_POSITIONS
    return [compress(data[start : start + size]) for start in range(0, len(data), size)]


def unpack_pages(pages: Sequence[Buffer]) -> Ints:
    """The gaps of the pages, end to end."""
    planes = np.frombuffer(b"".join(map(decompress, pages)), np.uint8).reshape(-1, 4, PAGE_POSITIONS)
    gaps = planes[:, 0].astype(np.uint32)
    for byte in (1, 2):  # a position has at most 23 bits
        gaps |= planes[:, byte].astype(np.uint32) << np.uint32(8 * byte)
    return gaps.ravel()


def page_number(page: int) -> int:
    """A page's number among its segment's parts."""
    return -1 - page
