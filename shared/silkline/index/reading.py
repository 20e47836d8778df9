"""Reads postings and positions for a search, through bounded caches."""

import itertools
import threading
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np
from psycopg2.extensions import TRANSACTION_STATUS_IDLE

from silkline.db import Cursor
from silkline.index import deadline, layouts, own_facets, segments
from silkline.index.blocks import CHUNK_POSITIONS, CHUNK_SHIFT, OpenBlock, chunk_number, unpack_chunks
from silkline.index.cache import Cache
from silkline.index.lexicon import Lexicon
from silkline.index.occurrences import Occurrences
from silkline.index.segments import Segment
from silkline.index.snapshot import Snapshot
from silkline.util.arrays import Ints, changes, distinct, from_gaps, run_indices, run_sizes

Part = tuple[int, int]  # a segment's id and a number in it
Generations = tuple[tuple[int, int], ...]  # each project's id and generation
MEGABYTE = 1 << 20
_ENTRY_BYTES = 450
_SNAPSHOT_BYTES_PER_DOCUMENT = 200
_PARTS_PER_READ = 2000
_MAX_CACHED_CHUNKS = 300
_POSITIONS_PER_STEP = 500_000
_VERY_LARGE, _STALE_SECONDS_PER_DOCUMENT = 100_000, 1 / 30_000


class TooManyTermsError(Exception):
    pass


@dataclass
class _Latest:
    generations: Generations
    snapshot: Snapshot
    taken_at: float


class IndexReader:
    """Segments never change, so what has been read of them is kept, within budgets that grow with the index."""

    def __init__(self) -> None:
        self._snapshots: Cache[_Latest] = Cache(24 * MEGABYTE)
        self._segments: Cache[Segment] = Cache(12 * MEGABYTE)
        self._facets: Cache[own_facets.SegmentFacets] = Cache(4 * MEGABYTE)
        self.lexicons: Cache[Lexicon] = Cache(32 * MEGABYTE)
        self.parts: Cache[bytes] = Cache(64 * MEGABYTE)  # still compressed
        self._opening: WeakValueDictionary[tuple[int, ...], threading.Lock] = WeakValueDictionary()
        self._guard = threading.Lock()

    def open(self, cursor: Cursor, generations: Generations) -> "View":
        project_ids = tuple(project_id for project_id, _ in generations)
        latest = self._snapshots.get(project_ids)
        if latest and (latest.generations == generations or _will_do(latest, cursor, generations)):
            return View(self, cursor, latest.snapshot)
        if latest:
            latest.taken_at = time.monotonic()  # other threads need not do the same
        with self._guard:
            opening = self._opening.setdefault(project_ids, threading.Lock())
        with deadline.paused(), opening:
            latest = self._snapshots.get(project_ids)
            if not latest or latest.generations != generations:  # unless another thread has just opened it
                latest = _Latest(generations, self._take_snapshot(cursor, generations), time.monotonic())
                memory = MEGABYTE + _SNAPSHOT_BYTES_PER_DOCUMENT * latest.snapshot.size
                self._snapshots.reserve(2 * memory)  # a large project is searched both alone and with the others
                self._snapshots.put(project_ids, latest, memory)
        return View(self, cursor, latest.snapshot)

    def _take_snapshot(self, cursor: Cursor, generations: Generations) -> Snapshot:
        deleted = segments.deletions(cursor, [project_id for project_id, _ in generations])
        found, missing = self._segments.get_many(deleted)
        found |= {segment.id: segment for segment in segments.load(cursor, missing)}
        memory = {own.id: own.doc_values.memory + 70 * len(own.term_index) for own in found.values()}
        self._segments.reserve(sum(memory.values()))
        self._segments.put_many((segment_id, found[segment_id], memory[segment_id]) for segment_id in missing)
        parts = [found[segment_id] for segment_id in deleted]
        values, live = layouts.page_values(parts), layouts.live_documents(parts, deleted)
        may_be_stored = len(generations) == 1 and len(live) >= layouts.LARGE
        stored = layouts.stored(cursor, *generations[0], parts) if may_be_stored else None
        layout = stored or layouts.work_out(cursor, parts, deleted, values)
        return Snapshot(parts, values, live, layout, own_facets.load(cursor, self._facets, parts, deleted))


def _will_do(latest: _Latest, cursor: Cursor, generations: Generations) -> bool:
    """A very large index that keeps changing is looked at anew only now and then, since that takes long."""
    size = latest.snapshot.size
    is_second_try = cursor.connection.info.transaction_status != TRANSACTION_STATUS_IDLE  # see `Database.reading`
    if size < _VERY_LARGE or is_second_try or time.monotonic() > latest.taken_at + size * _STALE_SECONDS_PER_DOCUMENT:
        return False
    return not all(layouts.is_stored(cursor, *own) for own in set(generations) - set(latest.generations))


class View:
    """One search's access to the index: a snapshot, and the cursor and caches through which its parts are read."""

    def __init__(self, reader: IndexReader, cursor: Cursor, snapshot: Snapshot) -> None:
        self._reader = reader
        self.cursor = cursor
        self.snapshot = snapshot

    def occurrences(self, wanted: Sequence[Sequence[str]], max_terms: int) -> Iterator[Occurrences]:
        """For each group of terms' beginnings, which must not overlap, all that they hold.

        Groups are read together, so most queries take one round trip at most.
        """
        homes: list[list[tuple[str, int, Part]]] = []
        unread: set[Part] = set()
        for number, group in enumerate(wanted, 1):
            deadline.check()
            homes.append([(beginning, *home) for beginning in group for home in self._homes(beginning)])
            own = {part for *_, part in homes[-1]}
            if len(own) > max_terms // 20 + 20 * len(self.snapshot.segment_ids):
                raise TooManyTermsError  # known before anything is read
            unread |= own
            if len(unread) >= _PARTS_PER_READ or number == len(wanted):
                parts = self._parts(unread)
                yield from (self._decode(home, parts, max_terms) for home in homes)
                homes, unread = [], set()

    def _decode(self, home: list[tuple[str, int, Part]], parts: dict[Part, bytes], max_terms: int) -> Occurrences:
        opened: dict[Part, OpenBlock] = {}
        blocks = []
        for beginning, number, part in home:
            if part not in opened:
                deadline.check()
                opened[part] = OpenBlock(parts[part])
            if block := opened[part].select(beginning):
                blocks.append((number, block))
        if len({term for _, block in blocks for term in block.terms}) > max_terms:
            raise TooManyTermsError
        return Occurrences.of(self.snapshot, blocks)

    def positions(self, starts: Ints, counts: Ints, *, origins: Ints) -> Ints:
        """Those of postings, given by where they start and how many they are, end to end. Each adds its origin."""
        if not len(starts):
            return starts
        # A posting may also cost the unpacking of a chunk, at about a quarter of the price, unless it shares one.
        if counts.sum() + len(counts) * CHUNK_POSITIONS // 4 <= _POSITIONS_PER_STEP:
            return self._positions(starts, counts, origins)
        costs = counts + np.minimum(np.abs(np.diff(starts, prepend=0)), CHUNK_POSITIONS) // 4
        cuts = changes(costs.cumsum() // _POSITIONS_PER_STEP).tolist()
        steps = itertools.starmap(slice, itertools.pairwise([*cuts, len(counts)]))
        return np.concatenate([self._positions(starts[step], counts[step], origins[step]) for step in steps])

    def _positions(self, starts: Ints, counts: Ints, origins: Ints) -> Ints:
        deadline.check()
        firsts, lasts = starts >> CHUNK_SHIFT, (starts + counts - 1) >> CHUNK_SHIFT
        groups = changes(firsts)  # of postings that begin in one chunk
        own = firsts.take(groups)
        chunks = distinct(run_indices(own, np.maximum.reduceat(lasts, groups) - own + 1))
        moves = (chunks.searchsorted(own) - own) << CHUNK_SHIFT
        wanted = run_indices(starts + moves.repeat(run_sizes(groups, len(starts))), counts)
        return from_gaps(unpack_chunks(self._chunks(chunks), len(chunks), wanted), counts, origins)

    def _chunks(self, chunks: Ints) -> bytes:
        """Packed and end to end. Very many are not cached, since they would push out all else."""
        owners = self.snapshot.chunk_bases.searchsorted(chunks, "right") - 1
        numbers = chunk_number(chunks - self.snapshot.chunk_bases.take(owners))
        wanted = list(zip(self.snapshot.segment_ids.take(owners).tolist(), numbers.tolist(), strict=True))
        if len(wanted) > _MAX_CACHED_CHUNKS:
            return segments.read_chunks(self.cursor, wanted)
        return b"".join(map(self._parts(wanted).__getitem__, wanted))

    def lexicons(self) -> list[Lexicon]:
        cache = self._reader.lexicons
        found, missing = cache.get_many((own, segments.LEXICON_PART) for own in self.snapshot.page_segment_ids)
        if missing:
            with deadline.paused():
                found |= zip(missing, map(Lexicon, segments.read_parts(self.cursor, missing)), strict=True)
            cache.reserve(sum(lexicon.memory for lexicon in found.values()))
            cache.put_many((part, found[part], found[part].memory) for part in missing)
        return list(found.values())

    def _homes(self, beginning: str) -> list[tuple[int, Part]]:
        """The blocks that may hold such terms, each with its segment's place in the snapshot."""
        stem, end = beginning.partition("\0")[0], beginning + "\U0010ffff"
        return [
            (number, (segment_id, block))
            for number, (segment_id, term_index) in enumerate(self.snapshot.term_indexes)
            for block in range(max(bisect_right(term_index, stem) - 1, 0), bisect_left(term_index, end))
        ]

    def _parts(self, wanted: Iterable[Part]) -> dict[Part, bytes]:
        found, missing = self._reader.parts.get_many(wanted)
        for first in range(0, len(missing), _PARTS_PER_READ):
            deadline.check()
            some = missing[first : first + _PARTS_PER_READ]
            read = dict(zip(some, segments.read_parts(self.cursor, some), strict=True))
            self._reader.parts.put_many((part, data, len(data) + _ENTRY_BYTES) for part, data in read.items())
            found |= read
        return found
