"""A search's view of the index: the segments of one moment, numbered as one run of documents."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.analysis.terms import Term
from silkline.arrays import Floats, Ints, Mask, from_gaps, run_indices, run_starts
from silkline.compression import Buffer
from silkline.db import Cursor
from silkline.index import segments
from silkline.index.blocks import PAGE_POSITIONS, Block, page_number, unpack_pages
from silkline.index.cache import Cache
from silkline.index.duplicates import group_copies
from silkline.index.keys import parse_key, stem_range
from silkline.index.segments import Segment

V = TypeVar("V")
_MEGABYTE = 1 << 20
_NOTHING: Ints = np.empty(0, np.uint32)


@dataclass(frozen=True)
class Occurrences:
    """Where one stem stands in live documents: a posting for each document, form and field, by document."""

    terms: list[Term]  # of each key
    fields: Ints  # of each key
    keys: Ints  # of each posting, as are the rest
    documents: Ints
    counts: Ints
    position_starts: Ints

    def postings_of(self, documents: Ints) -> tuple[Ints, Ints]:
        """The postings of these documents, and for each, its document's place among them."""
        wanted = documents.astype(self.documents.dtype, copy=False)
        starts = self.documents.searchsorted(wanted)
        sizes = self.documents.searchsorted(wanted, "right") - starts
        return run_indices(starts, sizes), np.arange(len(wanted)).repeat(sizes)

    @property
    def memory(self) -> int:
        return 1000 + 250 * len(self.terms) + 20 * len(self.keys)


class Snapshot:
    def __init__(self, parts: list[Segment], deleted: Iterable[Mask]) -> None:
        self.key = object()  # for what is cached by snapshot, without keeping the snapshot alive
        self.segments = parts
        self.roster, self.labels = segments.join_rosters(parts)
        self.live: Mask = ~np.concatenate([np.empty(0, np.bool_), *deleted])
        self.size = len(self.live)
        self.live_count = int(self.live.sum())
        self.document_bases = run_starts(np.array([len(segment.roster) for segment in parts], np.int64))
        self.page_bases = run_starts(np.array([-(-part.positions // PAGE_POSITIONS) for part in parts], np.int64))

    @cached_property
    def occurrence_weights(self) -> Floats:
        lengths = self.roster["lengths"]
        return ranking.occurrence_weights(lengths.T, lengths[self.live].sum(axis=0) / max(self.live_count, 1))

    @cached_property
    def copy_groups(self) -> Ints:
        return group_copies(self.roster, self.live)

    @cached_property
    def precedence(self) -> Ints:
        """Sorts copies by group, and within one puts first the copy to show."""
        copies = (self.copy_groups >= 0).nonzero()[0]
        rows = self.roster[copies]
        places = np.zeros(self.size, np.int32)
        places[copies[np.lexsort((rows["page"], rows["deference"], self.copy_groups[copies]))]] = np.arange(len(copies))
        return places

    @cached_property
    def lengths(self) -> Ints:
        lengths: Ints = self.roster["lengths"][:, Field.TITLE] + self.roster["lengths"][:, Field.BODY]
        return lengths


class IndexReader:
    """Segments never change, so what has been read of them is kept, within a budget."""

    def __init__(self) -> None:
        self.snapshots: Cache[Snapshot] = Cache(24 * _MEGABYTE)
        self.segments: Cache[Segment] = Cache(48 * _MEGABYTE)
        self.stems: Cache[Occurrences] = Cache(48 * _MEGABYTE)
        self.blocks: Cache[Block] = Cache(32 * _MEGABYTE)
        self.pages: Cache[Ints] = Cache(48 * _MEGABYTE)

    def open(self, cursor: Cursor, key: tuple[tuple[int, int], ...]) -> "View":
        """`key` holds each project's id and the generation of its manifest."""
        snapshot = self.snapshots.get(key)
        if snapshot is None:
            deleted = segments.deletions(cursor, [project_id for project_id, _ in key])
            found = {segment_id: self.segments.get(segment_id) for segment_id in deleted}
            for segment in segments.load(cursor, [segment_id for segment_id, hit in found.items() if hit is None]):
                size = segment.roster.nbytes + 70 * len(segment.directory)
                found[segment.id] = self.segments.put(segment.id, segment, size)
            snapshot = Snapshot([segment for segment in found.values() if segment], deleted.values())
            self.snapshots.put(key, snapshot, _MEGABYTE + 3 * snapshot.roster.nbytes)
        return View(self, cursor, snapshot)


class View:
    def __init__(self, reader: IndexReader, cursor: Cursor, snapshot: Snapshot) -> None:
        self._reader = reader
        self._cursor = cursor
        self.snapshot = snapshot

    def occurrences(self, stems: Iterable[str]) -> dict[str, Occurrences]:
        cache, key = self._reader.stems, self.snapshot.key
        cached = {stem: cache.get((key, stem)) for stem in stems}
        homes = {stem: self._homes(stem) for stem, hit in cached.items() if hit is None}
        blocks = self._parts(self._reader.blocks, {part for home in homes.values() for _, part in home}, _blocks)
        found = {stem: hit for stem, hit in cached.items() if hit is not None}
        for stem, home in homes.items():
            gathered = self._gather(stem, [(number, blocks[part]) for number, part in home])
            found[stem] = cache.put((key, stem), gathered, gathered.memory)
        return found

    def positions(self, starts: Ints, counts: Ints) -> Ints:
        """The positions of postings, given by their `position_starts` and `counts`, end to end."""
        if not len(starts):
            return _NOTHING
        first_pages = starts // PAGE_POSITIONS
        pages = np.unique(run_indices(first_pages, (starts + counts - 1) // PAGE_POSITIONS - first_pages + 1))
        owners = self.snapshot.page_bases.searchsorted(pages, "right") - 1
        within = (pages - self.snapshot.page_bases[owners]).tolist()
        wanted = [
            (self.snapshot.segments[owner].id, page_number(page))
            for owner, page in zip(owners.tolist(), within, strict=True)
        ]
        found = self._parts(self._reader.pages, wanted, _pages)
        gaps = np.concatenate([found[part] for part in wanted])
        moved = starts + (pages.searchsorted(first_pages) - first_pages) * PAGE_POSITIONS
        return from_gaps(gaps[run_indices(moved, counts)], counts)

    def _homes(self, stem: str) -> list[tuple[int, tuple[int, int]]]:
        """For each segment that may hold the stem: its place in the snapshot, and the block."""
        return [
            (number, (segment.id, block))
            for number, segment in enumerate(self.snapshot.segments)
            if (block := bisect_right(segment.directory, stem) - 1) >= 0
        ]

    def _parts(
        self,
        cache: Cache[V],
        wanted: Iterable[tuple[int, int]],
        unpack: Callable[[list[Buffer]], list[tuple[V, int]]],
    ) -> dict[tuple[int, int], V]:
        cached = {part: cache.get(part) for part in wanted}
        found = {part: hit for part, hit in cached.items() if hit is not None}
        if missing := [part for part in cached if part not in found]:
            for part, (value, size) in zip(missing, unpack(segments.read_parts(self._cursor, missing)), strict=True):
                found[part] = cache.put(part, value, size)
        return found

    def _gather(self, stem: str, blocks: list[tuple[int, Block]]) -> Occurrences:
        names: list[str] = []
        sizes, gaps, counts = [_NOTHING], [_NOTHING], [_NOTHING]
        owners, lengths, first_positions = [], [], []
        for number, block in blocks:
            first, last = stem_range(block.keys, stem)
            if first < last:
                all_sizes = block.sizes[:last].tolist()
                start, end = sum(all_sizes[:first]), sum(all_sizes)
                names += block.keys[first:last]
                sizes.append(block.sizes[first:last])
                gaps.append(block.document_gaps[start:end])
                counts.append(block.counts[start:end])
                owners.append(number)
                lengths.append(end - start)
                first_positions.append(block.first_position + int(block.counts[:start].sum()))
        if not names:
            return Occurrences([], _NOTHING, _NOTHING, _NOTHING, _NOTHING, _NOTHING)

        key_sizes, all_counts, per_segment = np.concatenate(sizes), np.concatenate(counts), np.array(lengths)
        documents = from_gaps(np.concatenate(gaps), key_sizes)
        documents += self.snapshot.document_bases[owners].repeat(per_segment)
        starts = run_starts(all_counts)
        origins = self.snapshot.page_bases[owners] * PAGE_POSITIONS + first_positions
        starts += (origins - starts[run_starts(per_segment)]).repeat(per_segment)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        keys = np.array([numbers[name] for name in names], np.int32).repeat(key_sizes)
        terms, fields = zip(*map(parse_key, numbers), strict=True)
        order = documents.argsort(kind="stable")
        if self.snapshot.live_count < self.snapshot.size:
            order = order[self.snapshot.live[documents[order]]]
        return Occurrences(
            list(terms),
            np.array(fields),
            keys[order],
            documents[order].astype(np.int32),
            all_counts[order],
            starts[order],
        )


def _blocks(parts: list[Buffer]) -> list[tuple[Block, int]]:
    return [(block, block.memory) for block in map(Block.unpack, parts)]


def _pages(parts: list[Buffer]) -> list[tuple[Ints, int]]:
    return [(page.copy(), page.nbytes + 300) for page in unpack_pages(parts).reshape(-1, PAGE_POSITIONS)]
