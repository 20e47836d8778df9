"""Merges segments of like size, a range of stems at a time, so that memory stays flat.

Invariant: every commit shows each live document in exactly one segment. A merge writes its output unseen, while the
indexer goes on adding segments and deleting documents. Only at the end does it take the manifest's lock, copy onto the
output the deletions that came meanwhile, and swap the inputs for it. A merge that dies leaves nothing behind.

Segments fall into tiers, each eight times the size of the one below, and a tier is merged when it has eight. So a
posting is rewritten about once for each tier, and a search reads at most seven segments of each.
"""

import itertools
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from silkline.db import Cursor
from silkline.db.locks import Lock, try_lock
from silkline.index import segments
from silkline.index.blocks import CHUNK_POSITIONS, OpenBlock, chunk_number, unpack_chunks
from silkline.index.postings import Postings, combine
from silkline.index.segments import Segment, Summary
from silkline.util.arrays import Ints

# What the last merge of a crawl may take in, which is a few hundredths of the crawl's own work.
_TAIL_POSITIONS_PER_PAGE = 450

MERGE_FACTOR = 8
# Sizes are in positions. The cap keeps any one merge to about a minute.
_SMALLEST_TIER = 1 << 14
_MAX_SEGMENT = 1 << 27
_POSITIONS_PER_DOCUMENT = 100  # for its place in the doc values, which a merge holds in memory
_MAX_DELETED_SHARE = 0.3
_BLOCKS_PER_READ = 32


def choose(summaries: list[Summary]) -> list[int]:
    """The segments to merge next: the lowest full tier, else one that is largely deleted."""
    tiers: defaultdict[int, list[Summary]] = defaultdict(list)
    for summary in sorted(summaries, key=_live_size):
        if _live_size(summary) <= _MAX_SEGMENT // MERGE_FACTOR * 2:
            tiers[int(math.log(max(_live_size(summary) / _SMALLEST_TIER, 1), MERGE_FACTOR))].append(summary)
    for tier in tiers.values():
        if len(tier) >= MERGE_FACTOR:
            chosen = tier[: 2 * MERGE_FACTOR]
            while sum(map(_live_size, chosen)) > _MAX_SEGMENT:
                chosen.pop()
            return [summary.id for summary in chosen]
    return [s.id for s in summaries if s.live_documents <= s.documents * (1 - _MAX_DELETED_SHARE)][:1]


def choose_tail(summaries: list[Summary], positions: float) -> list[int]:
    """The smallest segments that fit in so many positions. A search pays for each segment, however small."""
    smallest_first = sorted(summaries, key=_live_size)[: 4 * MERGE_FACTOR]
    totals = itertools.accumulate(map(_live_size, smallest_first))
    chosen = [
        own.id for own, total in zip(smallest_first, totals, strict=True) if total <= min(positions, _MAX_SEGMENT)
    ]
    return chosen if len(chosen) > 2 else []


def _live_size(summary: Summary) -> float:
    return (summary.positions / summary.documents + _POSITIONS_PER_DOCUMENT) * summary.live_documents


def merge_next(cursor: Cursor, project_id: int, choose: Callable[[list[Summary]], list[int]] = choose) -> bool:
    """Does one merge, if one is due and no other is running, and says whether it did."""
    if not try_lock(cursor, Lock.MERGE, project_id):
        return False
    ids = choose(segments.summaries(cursor, project_id))
    if ids:
        merge(cursor, project_id, ids)
    return bool(ids)


def merge(cursor: Cursor, project_id: int, ids: list[int]) -> None:
    """Hold the project's merge lock."""
    inputs = segments.load(cursor, ids)
    deleted = segments.deletions(cursor, [project_id])
    kept = [~deleted[segment.id] for segment in inputs]
    doc_values = segments.read_values(cursor, inputs).whole()
    doc_values.columns["facets"], facet_table = segments.join_facets(inputs, doc_values["facets"])
    doc_values = doc_values.where(np.concatenate(kept))
    writer = segments.SegmentWriter(cursor, holds_links=inputs[0].holds_links, lengths=doc_values["lengths"])
    if len(doc_values):
        firsts = np.cumsum([0] + [mask.sum() for mask in kept])
        numbers = [np.where(mask, first + mask.cumsum() - 1, -1) for mask, first in zip(kept, firsts, strict=False)]
        for postings in _merged([_Stream(cursor, segment) for segment in inputs], numbers):
            writer.add(postings)
    segments.drop_parts(cursor, ids)

    # Only now is the indexer held up. It may have deleted more documents in the meantime.
    segments.begin_change(cursor, project_id)
    deleted = segments.deletions(cursor, [project_id])
    segments.drop(cursor, ids)
    if len(doc_values):
        writer.finish(project_id, doc_values, facet_table)
        late = [deleted[segment.id][mask] for segment, mask in zip(inputs, kept, strict=True)]
        segments.set_deleted(cursor, writer.id, np.concatenate(late))


class _Stream:
    """A segment's postings in term order."""

    def __init__(self, cursor: Cursor, segment: Segment) -> None:
        self._cursor = cursor
        self._segment = segment
        self._next_block = 0
        nothing = np.empty(0, np.uint32)
        self._buffer = Postings([], nothing, nothing, nothing, nothing)

    def fill(self) -> str | None:
        """Returns the first stem that is not in the buffer, if any is left."""
        term_index = self._segment.term_index
        if not self._buffer.terms and self._next_block < len(term_index):
            numbers = range(self._next_block, min(self._next_block + _BLOCKS_PER_READ, len(term_index)))
            self._buffer = self._read(numbers)
            self._next_block = numbers.stop
        return term_index[self._next_block] if self._next_block < len(term_index) else None

    def take(self, before: str | None) -> Postings:
        terms = self._buffer.terms
        taken, self._buffer = self._buffer.split(len(terms) if before is None else bisect_left(terms, before))
        return taken

    def _read(self, numbers: range) -> Postings:
        parts = segments.read_parts(self._cursor, [(self._segment.id, number) for number in numbers])
        blocks = [block for part in parts if (block := OpenBlock(part).select())]
        sizes, documents, counts = map(np.concatenate, zip(*(block.postings() for block in blocks), strict=True))
        first_chunk, skip = divmod(blocks[0].first_position, CHUNK_POSITIONS)
        end = skip + int(counts.sum())
        chunks = range(first_chunk, first_chunk + math.ceil(end / CHUNK_POSITIONS))
        parts = segments.read_parts(self._cursor, [(self._segment.id, chunk_number(chunk)) for chunk in chunks])
        terms = [term for block in blocks for term in block.terms]
        return Postings(
            terms,
            sizes,
            documents,
            counts,
            unpack_chunks(b"".join(parts), len(parts), np.arange(skip, end)).astype(np.uint32),
        )


def _merged(streams: list[_Stream], renumberings: list[Ints]) -> Iterator[Postings]:
    """Every stream has read all that it holds below the least unread stem, so that much can be combined."""
    while True:
        unread = [stem for stream in streams if (stem := stream.fill()) is not None]
        bound = min(unread, default=None)
        yield combine([stream.take(bound) for stream in streams], renumberings)
        if bound is None:
            return


def stream_postings(cursor: Cursor, segment: Segment) -> Iterator[Postings]:
    return _merged([_Stream(cursor, segment)], [np.arange(len(segment.doc_values))])


def merge_tail(cursor: Cursor, project_id: int, new_pages: int) -> bool:
    allowance = _TAIL_POSITIONS_PER_PAGE * new_pages
    return merge_next(cursor, project_id, partial(choose_tail, positions=allowance))
