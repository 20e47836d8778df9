"""The two kinds of row in a segment: blocks of postings, and chunks of positions.

A block is one frame. If it has dense runs, it begins with a mark, a table of those and their frames. Each is then
listed in the last frame as one posting, whose count is the number of its positions.
"""

import itertools
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from zstandard import ZstdError

from silkline.analysis.document import Field
from silkline.errors import SilklineError
from silkline.index import dense
from silkline.index.dense import DenseRun
from silkline.index.postings import Postings
from silkline.index.terms import of_stem, parse_term, stem_of, term_range
from silkline.util.arrays import Ints, changes, from_gaps, from_planes, run_starts, to_gaps, to_planes
from silkline.util.compression import Buffer, compress, decompress, decompressing

# Both sizes keep a row small enough to read quickly and large enough to dwarf its overhead.
CHUNK_SHIFT = 10
CHUNK_POSITIONS = 1 << CHUNK_SHIFT
_BLOCK_BYTES = 3000
_TERM_BYTES, _POSTING_BYTES = 7, 2  # roughly, once compressed
Number = TypeVar("Number", int, Ints)
_HEADER = struct.Struct("<IIQ")
_DENSE_MARK = b"SLD"
_DENSE_HEADER, _DENSE_ENTRY = struct.Struct("<3sI"), struct.Struct("<IIII")  # a term's number, and its frames' sizes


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
    except (ZstdError, ValueError, IndexError, TypeError, ArithmeticError, MemoryError, struct.error) as error:
        raise DamagedIndexError from error


class Block(NamedTuple):
    """Holds whole stems. The positions of its postings follow one another from `first_position`."""

    terms: list[str]
    sizes: list[int]
    document_gaps: Ints
    counts: Ints
    first_position: int
    dense: dict[int, DenseRun]  # by the term's place

    def postings(self) -> tuple[Ints, Ints, Ints]:
        """For each term how many it has, and for each of those its document and count."""
        sizes = np.array(self.sizes)
        documents, counts = from_gaps(self.document_gaps, sizes), self.counts
        if not self.dense:
            return sizes, documents, counts
        cuts = sizes.cumsum()[:-1]
        runs = list(zip(np.split(documents, cuts), np.split(counts, cuts), strict=True))
        for place, run in self.dense.items():
            runs[place] = run.postings()
        own_documents, own_counts = zip(*runs, strict=True)
        return np.array(list(map(len, own_counts))), np.concatenate(own_documents), np.concatenate(own_counts)


class OpenBlock:
    """A stored block, of which only what is asked for is decoded."""

    def __init__(self, packed: Buffer) -> None:
        try:
            self._packed, (self._dense, last_frame) = memoryview(packed), _dense_table(packed)
            data = decompress(self._packed[last_frame:])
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
        runs = {
            term - first: DenseRun(self._packed[bits:counted], self._packed[counted:bounds], self._packed[bounds:last])
            for term, bits, counted, bounds, last in self._dense
            if 0 <= term - first < len(terms)
        }
        return Block(terms, sizes[first:], gaps[start:end], counts[start:end], position, runs)


def _dense_table(packed: Buffer) -> tuple[list[tuple[int, ...]], int]:
    """Each dense run's term and the bounds of its three frames, and where the block's last frame starts."""
    table: list[tuple[int, ...]] = []
    if packed[: len(_DENSE_MARK)] != _DENSE_MARK:
        return table, 0
    at = _DENSE_HEADER.size + _DENSE_ENTRY.size * _DENSE_HEADER.unpack_from(packed)[1]
    for term, bits, counts, bounds in _DENSE_ENTRY.iter_unpack(packed[_DENSE_HEADER.size : at]):
        table.append((term, at, at + bits, at + bits + counts, at := at + bits + counts + bounds))
    return table, at


def _joined(runs: dict[int, DenseRun], frame: bytes) -> bytes:
    table = [_DENSE_ENTRY.pack(term, *map(len, run)) for term, run in runs.items()]
    return b"".join([_DENSE_HEADER.pack(_DENSE_MARK, len(runs)), *table, *itertools.chain(*runs.values()), frame])


def _with_dense_runs(postings: Postings, lengths: Ints) -> tuple[Postings, dict[int, DenseRun]]:
    """The postings as they are listed, and the dense runs by their terms' numbers."""
    is_dense = postings.sizes >= dense.least_postings(lengths.shape[1])
    if not is_dense.any():
        return postings, {}
    starts, counts, runs = run_starts(postings.sizes), postings.counts.astype(np.uint32), {}
    is_listed = (~is_dense).repeat(postings.sizes)
    for term in is_dense.nonzero()[0].tolist():
        own = slice(starts[term], starts[term] + postings.sizes[term])
        field = Field(parse_term(postings.terms[term])[1])
        runs[term] = DenseRun.of(postings.documents[own], counts[own], lengths[field], field)
        counts[own.start], is_listed[own.start] = counts[own].sum(), True
    sizes = np.where(is_dense, 1, postings.sizes)
    return replace(postings, sizes=sizes, documents=postings.documents[is_listed], counts=counts[is_listed]), runs


def pack_blocks(postings: Postings, first_position: int, lengths: Ints | None = None) -> Iterator[tuple[str, bytes]]:
    """Each block with its first stem. Dense runs need the `lengths` of the segment's documents, by field."""
    cuts = _cuts(postings.terms, postings.sizes)
    postings, runs = (postings, {}) if lengths is None else _with_dense_runs(postings, lengths)
    sizes, counts = postings.sizes.astype(np.uint32), postings.counts.astype(np.uint32)
    gaps = to_gaps(postings.documents, sizes)
    posting_cuts = np.append(run_starts(sizes), len(gaps))[cuts]
    positions = (run_starts(counts)[posting_cuts[:-1]] + first_position).tolist()
    ranges = zip(itertools.pairwise(cuts), itertools.pairwise(posting_cuts.tolist()), positions, strict=True)
    for (first, last), (start, end), position in ranges:
        numbers = to_planes(np.concatenate([sizes[first:last], gaps[start:end], counts[start:end]]))
        terms = "\n".join(postings.terms[first:last]).encode()
        frame = compress(_HEADER.pack(last - first, end - start, position) + numbers + terms)
        own = {term - first: run for term, run in runs.items() if first <= term < last}
        yield stem_of(postings.terms[first]), _joined(own, frame) if own else frame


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


def unpack_chunks(packed: Buffer, count: int, wanted: Ints) -> Ints:
    """The gaps at these places of so many chunks, which stand end to end."""
    planes = np.empty((count, 4, CHUNK_POSITIONS), np.uint8)
    with reporting_damage(), decompressing(packed) as fill:
        if fill(planes.ravel().data) != planes.size:
            raise DamagedIndexError
    is_dense = 4 * len(wanted) > count * CHUNK_POSITIONS
    places = wanted if is_dense else wanted + (wanted >> CHUNK_SHIFT) * (3 * CHUNK_POSITIONS)

    def plane(byte: int) -> Ints:
        return planes[:, byte] if is_dense else planes.ravel()[byte * CHUNK_POSITIONS :].take(places)

    gaps: Ints = np.left_shift(plane(1), 8, dtype=np.uint16)
    gaps |= plane(0)
    if (third := plane(2)).any():  # a position has at most 23 bits
        gaps = gaps | np.left_shift(third, 16, dtype=np.uint32)
    return gaps.take(places) if is_dense else gaps


def chunk_number(chunk: Number) -> Number:
    """A chunk's number among its segment's parts."""
    return -1 - chunk
