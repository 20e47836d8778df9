"""Reads postings and positions for a search, through bounded caches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from silkline.arrays import Ints, changes, from_gaps, run_indices
from silkline.db import Cursor
from silkline.index import segments
from silkline.index.blocks import PAGE_POSITIONS, OpenBlock, page_number, unpack_pages
from silkline.index.cache import Cache
from silkline.index.lexicon import Lexicon
from silkline.index.occurrences import Occurrences
from silkline.index.segments import Segment
from silkline.index.snapshot import Snapshot

Part = tuple[int, int]  # a segment's id and a number in it
Generations = tuple[tuple[int, int], ...]  # each project's id, and that of its manifest
MEGABYTE = 1 << 20
_ENTRY_BYTES = 300


class TooManyKeysError(Exception):
    pass


class IndexReader:
    """Segments never change, so what has been read of them is kept, within a budget."""

    def __init__(self) -> None:
        self.snapshots: Cache[Snapshot] = Cache(24 * MEGABYTE)
        self.segments: Cache[Segment] = Cache(64 * MEGABYTE)
        self.lexicons: Cache[Lexicon] = Cache(48 * MEGABYTE)
        self.parts: Cache[bytes] = Cache(72 * MEGABYTE)  # still compressed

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

    def occurrences(self, wanted: Sequence[Sequence[str]], max_keys: int) -> list[Occurrences]:
        """For each group of keys' beginnings, which must not overlap, all that they hold. One round trip at most."""
        homes = [[(beginning, *home) for beginning in group for home in self._homes(beginning)] for group in wanted]
        if any(len({part for *_, part in home}) > max_keys // 20 + 20 * len(self.snapshot.segments) for home in homes):
            raise TooManyKeysError  # known before anything is read
        parts = self._parts({part for home in homes for *_, part in home})
        found = []
        for home in homes:
            opened = {part: OpenBlock(parts[part]) for part in {part for *_, part in home}}
            blocks = [(number, own) for beginning, number, part in home if (own := opened[part].select(beginning))]
            if len({key for _, block in blocks for key in block.keys}) > max_keys:
                raise TooManyKeysError
            found.append(Occurrences.of(self.snapshot, blocks))
        return found

    def positions(self, starts: Ints, counts: Ints) -> Ints:
        """The positions of postings, given by where they start and how many they are, end to end."""
        if not len(starts):
            return starts
        first_pages = starts // PAGE_POSITIONS
        pages = np.sort(run_indices(first_pages, (starts + counts - 1) // PAGE_POSITIONS - first_pages + 1))
        pages = pages[changes(pages)]
        owners = self.snapshot.page_bases.searchsorted(pages, "right") - 1
        numbers = page_number(pages - self.snapshot.page_bases[owners])
        wanted = list(zip(self.snapshot.segment_ids[owners].tolist(), numbers.tolist(), strict=True))
        found = self._parts(wanted)
        moved = starts + (pages.searchsorted(first_pages) - first_pages) * PAGE_POSITIONS
        return from_gaps(unpack_pages([found[part] for part in wanted], run_indices(moved, counts)), counts)

    def lexicons(self) -> list[Lexicon]:
        cache = self._reader.lexicons
        found, missing = cache.get_many((segment.id, segments.LEXICON_PART) for segment in self.snapshot.page_segments)
        for part, packed in zip(missing, segments.read_parts(self.cursor, missing), strict=True):
            lexicon = Lexicon.unpack(packed)
            found[part] = cache.put(part, lexicon, 75 * len(lexicon.words))
        return list(found.values())

    def _homes(self, beginning: str) -> list[tuple[int, Part]]:
        """The blocks that may hold such keys, each with its segment's place in the snapshot."""
        stem, end = beginning.partition("\0")[0], beginning + "\U0010ffff"
        return [
            (number, (segment.id, block))
            for number, segment in enumerate(self.snapshot.segments)
            for block in range(max(bisect_right(segment.directory, stem) - 1, 0), bisect_left(segment.directory, end))
        ]

    def _parts(self, wanted: Iterable[Part]) -> dict[Part, bytes]:
        found, missing = self._reader.parts.get_many(wanted)
        read = dict(zip(missing, map(bytes, segments.read_parts(self.cursor, missing)), strict=True))
        self._reader.parts.put_many((part, data, len(data) + _ENTRY_BYTES) for part, data in read.items())
        return found | read
