"""Reads postings and positions for a search, through bounded caches."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from silkline.analysis.terms import Term
from silkline.arrays import Ints, Mask, changes, from_gaps, run_indices, run_starts
from silkline.compression import Buffer
from silkline.db import Cursor
from silkline.index import segments
from silkline.index.blocks import PAGE_POSITIONS, Block, page_number, unpack_pages
from silkline.index.cache import Cache
from silkline.index.keys import Range, key_range, parse_key
from silkline.index.lexicon import Lexicon
from silkline.index.segments import Segment
from silkline.index.snapshot import Snapshot

V = TypeVar("V")
Part = tuple[int, int]  # a segment's id and a number in it
Generations = tuple[tuple[int, int], ...]  # each project's id, and that of its manifest
MEGABYTE = 1 << 20
_NOTHING: Ints = np.empty(0, np.int32)


class TooManyKeysError(Exception):
    pass


@dataclass(frozen=True)
class Occurrences:
    """Where some terms stand in live documents: a posting for each document, form and field, by document."""

    terms: list[Term]  # of each key
    key_fields: Ints
    keys: Ints  # of each posting, as are the rest
    documents: Ints
    counts: Ints
    position_starts: Ints

    def where(self, chosen: Mask | Ints) -> "Occurrences":
        arrays = (self.keys, self.documents, self.counts, self.position_starts)
        return Occurrences(self.terms, self.key_fields, *(array[chosen] for array in arrays))

    def postings_of(self, documents: Ints) -> tuple[Ints, Ints]:
        """The postings of these documents, and for each, its document's place among them."""
        wanted = documents.astype(self.documents.dtype, copy=False)
        starts = self.documents.searchsorted(wanted)
        sizes = self.documents.searchsorted(wanted, "right") - starts
        return run_indices(starts, sizes), np.arange(len(wanted)).repeat(sizes)

    @property
    def memory(self) -> int:
        return 1000 + 250 * len(self.terms) + 20 * len(self.keys)


class IndexReader:
    """Segments never change, so what has been read of them is kept, within a budget."""

    def __init__(self) -> None:
        self.snapshots: Cache[Snapshot] = Cache(24 * MEGABYTE)
        self.segments: Cache[Segment] = Cache(64 * MEGABYTE)
        self.lexicons: Cache[Lexicon] = Cache(48 * MEGABYTE)
        self.blocks: Cache[Block] = Cache(32 * MEGABYTE)
        self.pages: Cache[Ints] = Cache(64 * MEGABYTE)

    def open(self, cursor: Cursor, generations: Generations) -> "View":
        snapshot = self.snapshots.get(generations)
        if snapshot is None:
            deleted = segments.deletions(cursor, [project_id for project_id, _ in generations])
            found = {segment_id: self.segments.get(segment_id) for segment_id in deleted}
            for segment in segments.load(cursor, [segment_id for segment_id, hit in found.items() if hit is None]):
                size = segment.roster.nbytes + 70 * len(segment.directory)
                found[segment.id] = self.segments.put(segment.id, segment, size)
            snapshot = Snapshot([segment for segment in found.values() if segment], deleted)
            self.snapshots.put(generations, snapshot, MEGABYTE + 2 * snapshot.roster.nbytes)
        return View(self, cursor, snapshot)


class View:
    def __init__(self, reader: IndexReader, cursor: Cursor, snapshot: Snapshot) -> None:
        self._reader = reader
        self.cursor = cursor
        self.snapshot = snapshot

    def occurrences(self, wanted: Sequence[Sequence[Range]], max_keys: int) -> list[Occurrences]:
        """For each group of ranges, which must not overlap, all that they hold. One round trip at most."""
        homes = [[(span, *home) for span in ranges for home in self._homes(span)] for ranges in wanted]
        if any(len({part for *_, part in home}) > max_keys // 20 + 20 * len(self.snapshot.segments) for home in homes):
            raise TooManyKeysError  # known before anything is read
        blocks = self._parts(self._reader.blocks, {part for home in homes for *_, part in home}, _blocks)
        return [self._gather([(span, number, blocks[part]) for span, number, part in home], max_keys) for home in homes]

    def positions(self, starts: Ints, counts: Ints) -> Ints:
        """The positions of postings, given by their `position_starts` and `counts`, end to end."""
        if not len(starts):
            return _NOTHING
        first_pages = starts // PAGE_POSITIONS
        pages = np.sort(run_indices(first_pages, (starts + counts - 1) // PAGE_POSITIONS - first_pages + 1))
        pages = pages[changes(pages)]
        owners = self.snapshot.page_bases.searchsorted(pages, "right") - 1
        within = (pages - self.snapshot.page_bases[owners]).tolist()
        ids = [segment.id for segment in self.snapshot.segments]
        wanted = [(ids[owner], page_number(page)) for owner, page in zip(owners.tolist(), within, strict=True)]
        found = self._parts(self._reader.pages, wanted, _pages)
        gaps = np.concatenate([found[part] for part in wanted])
        moved = starts + (pages.searchsorted(first_pages) - first_pages) * PAGE_POSITIONS
        return from_gaps(gaps[run_indices(moved, counts)], counts)

    def lexicons(self) -> list[Lexicon]:
        wanted = [(segment.id, segments.LEXICON_PART) for segment in self.snapshot.page_segments]
        return list(self._parts(self._reader.lexicons, wanted, _lexicons).values())

    def _homes(self, span: Range) -> list[tuple[int, Part]]:
        """The blocks that may hold keys of the range, each with its segment's place in the snapshot."""
        return [
            (number, (segment.id, block))
            for number, segment in enumerate(self.snapshot.segments)
            for block in range(
                max(bisect_right(segment.directory, span[0]) - 1, 0), bisect_left(segment.directory, span[1])
            )
        ]

    def _parts(
        self, cache: Cache[V], wanted: Iterable[Part], unpack: Callable[[list[Buffer]], list[tuple[V, int]]]
    ) -> dict[Part, V]:
        found, missing = cache.get_many(wanted)
        if missing:
            for part, (value, size) in zip(missing, unpack(segments.read_parts(self.cursor, missing)), strict=True):
                found[part] = cache.put(part, value, size)
        return found

    def _gather(self, blocks: list[tuple[Range, int, Block]], max_keys: int) -> Occurrences:
        names: list[str] = []
        sizes, gaps, counts = [], [], []
        owners, lengths, first_positions = [], [], []
        for span, number, block in blocks:
            first, last = key_range(block.keys, span)
            if first < last:
                start, end = block.posting_starts[first], block.posting_starts[last]
                names += block.keys[first:last]
                sizes.append(block.sizes[first:last])
                gaps.append(block.document_gaps[start:end])
                counts.append(block.counts[start:end])
                owners.append(number)
                lengths.append(end - start)
                first_positions.append(block.first_position + int(block.counts[:start].sum()))
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        if len(numbers) > max_keys:
            raise TooManyKeysError
        if not names:
            return Occurrences([], *[_NOTHING] * 5)

        key_sizes, all_counts, per_block = np.concatenate(sizes), np.concatenate(counts), np.array(lengths)
        documents = from_gaps(np.concatenate(gaps), key_sizes)
        documents = self.snapshot.numbers.take(documents + self.snapshot.document_bases[owners].repeat(per_block))
        starts = run_starts(all_counts)
        origins = self.snapshot.page_bases[owners] * PAGE_POSITIONS + first_positions
        starts += (origins - starts[run_starts(per_block)]).repeat(per_block)
        keys = np.array([numbers[name] for name in names], np.int32).repeat(key_sizes)
        terms, fields = zip(*map(parse_key, numbers), strict=True)
        order = documents.argsort(kind="stable")
        order = order[np.count_nonzero(documents < 0) :]
        return Occurrences(list(terms), np.array(fields), keys, documents, all_counts, starts).where(order)


def _blocks(parts: list[Buffer]) -> list[tuple[Block, int]]:
    return [(block, block.memory) for block in map(Block.unpack, parts)]


def _pages(parts: list[Buffer]) -> list[tuple[Ints, int]]:
    return [(page.copy(), page.nbytes + 300) for page in unpack_pages(parts).reshape(-1, PAGE_POSITIONS)]


def _lexicons(parts: list[Buffer]) -> list[tuple[Lexicon, int]]:
    return [(lexicon, 75 * len(lexicon.words)) for lexicon in map(Lexicon.unpack, parts)]
