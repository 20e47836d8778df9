"""The two kinds of row in a segment: blocks of postings, and chunks of positions."""

import itertools
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np
from zstandard import ZstdError

from silkline.errors import SilklineError
from silkline.index.postings import Postings
from silkline.index.terms import of_stem, stem_of, term_range
from silkline.util.arrays import Ints, changes, from_planes, run_starts, to_gaps, to_planes
from silkline.util.compression import Buffer, compress, decompress, decompress_each

# Both sizes keep a row small enough to read quickly and large enough to dwarf its overhead.
CHUNK_POSITIONS = 1024
_BLOCK_BYTES = 3000
_TERM_BYTES, _POSTING_BYTES = 7, 2  # roughly, once compressed
Number = TypeVar("Number", int, Ints)
_HEADER = struct.Struct("<IIQ")


class DamagedIndexError(SilklineError):
    def __init__(self) -> None:
        super().__init__("the index is damaged: `silkline check --repair` rebuilds it")


@contextmanager
def reporting_damage() -> Iterator[None]:
    """For code that unpacks stored bytes."""
    try:
        yield
    except SilklineError:
        raise
    except (ZstdError, ValueError, IndexError, TypeError) as error:
        raise DamagedIndexError from error


class Block(NamedTuple):
    """Holds whole stems. The positions of its postings follow one another from `first_position`."""

    terms: list[str]
    sizes: list[int]
    document_gaps: Ints
    counts: Ints
    first_position: int


class OpenBlock:
    """A stored block, of which only what is asked for is decoded."""

    def __init__(self, packed: Buffer) -> None:
        try:
            data = decompress(packed)
            self._term_count, self._postings, self._first_position = _HEADER.unpack_from(data)
        except (ZstdError, MemoryError, struct.error) as error:
            raise DamagedIndexError from error
        end = _HEADER.size + 4 * (self._term_count + 2 * self._postings)
        if end >= len(data):
            raise DamagedIndexError
        self._planes = memoryview(data)[_HEADER.size : end]
        self._lines = b"\n" + data[end:]
        self._numbers: Ints | None = None

    def select(self, beginning: str = "") -> Block | None:
        """The terms that begin so, if there are any."""
        lines, wanted = self._lines, b"\n" + beginning.encode()
        if (at := lines.find(wanted)) < 0:
            return None
        stop = lines.find(b"\n", lines.rfind(wanted, at) + 1)
        terms = lines[at + 1 : stop if stop > 0 else None].decode(errors="replace").split("\n")
        numbers = self._numbers = from_planes(self._planes) if self._numbers is None else self._numbers
        first = lines.count(b"\n", 0, at)
        sizes = numbers[: first + len(terms)].tolist()
        start, end = sum(sizes[:first]), sum(sizes)
        if first + len(terms) > self._term_count or end > self._postings:
            raise DamagedIndexError
        gaps, counts = numbers[self._term_count :], numbers[self._term_count + self._postings :]
        position = self._first_position + int(np.add.reduce(counts[:start]))
        return Block(terms, sizes[first:], gaps[start:end], counts[start:end], position)


def pack_blocks(postings: Postings, first_position: int) -> Iterator[tuple[str, bytes]]:
    """Each block with its first stem."""
    sizes, counts = postings.sizes.astype(np.uint32), postings.counts.astype(np.uint32)
    gaps = to_gaps(postings.documents, sizes)
    cuts = _cuts(postings.terms, sizes)
    posting_cuts = np.append(run_starts(sizes), len(gaps))[cuts]
    positions = (run_starts(counts)[posting_cuts[:-1]] + first_position).tolist()
    ranges = zip(itertools.pairwise(cuts), itertools.pairwise(posting_cuts.tolist()), positions, strict=True)
    for (first, last), (start, end), position in ranges:
        numbers = to_planes(np.concatenate([sizes[first:last], gaps[start:end], counts[start:end]]))
        terms = "\n".join(postings.terms[first:last]).encode()
        yield (
            stem_of(postings.terms[first]),
            compress(_HEADER.pack(last - first, end - start, position) + numbers + terms),
        )


def _cuts(terms: list[str], sizes: Ints) -> list[int]:
    weights = _TERM_BYTES + _POSTING_BYTES * sizes
    cuts = {0, len(terms)}
    for term in changes(run_starts(weights) // _BLOCK_BYTES)[1:].tolist():
        cuts.add(term_range(terms, of_stem(stem_of(terms[term - 1])))[1])
    # A common word has a block to itself, so that looking up its neighbours stays cheap.
    for term in (weights > _BLOCK_BYTES).nonzero()[0].tolist():
        cuts.update(term_range(terms, of_stem(stem_of(terms[term]))))
    return sorted(cuts)


def pack_chunks(gaps: Ints) -> list[bytes]:
    """`gaps` must fill whole chunks."""
    planes = gaps.astype("<u4", copy=False).view(np.uint8).reshape(-1, CHUNK_POSITIONS, 4).transpose(0, 2, 1)
    data = memoryview(planes.tobytes())
    size = 4 * CHUNK_POSITIONS
    return [compress(data[start : start + size]) for start in range(0, len(data), size)]


def unpack_chunks(chunks: Sequence[Buffer], wanted: Ints) -> Ints:
    """The gaps at these places of the chunks, end to end."""
    try:
        planes = np.frombuffer(b"".join(decompress_each(chunks)), np.uint8)
    except (ZstdError, MemoryError) as error:
        raise DamagedIndexError from error
    if len(planes) != 4 * CHUNK_POSITIONS * len(chunks):
        raise DamagedIndexError
    places = wanted + wanted // CHUNK_POSITIONS * (3 * CHUNK_POSITIONS)
    gaps = planes.take(places).astype(np.uint32)
    for byte in (1, 2):  # a position has at most 23 bits
        gaps |= np.left_shift(planes[byte * CHUNK_POSITIONS :].take(places), 8 * byte, dtype=np.uint32)
    return gaps


def chunk_number(chunk: Number) -> Number:
    """A chunk's number among its segment's parts."""
    return -1 - chunk
