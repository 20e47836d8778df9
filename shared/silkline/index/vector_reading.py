"""Finds the passages nearest to a vector, in two phases.

Every passage's signs are kept in memory, 48 bytes each for the default model, and are compared by Hamming distance.
The full vectors are read only for the pages that come out on top.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from silkline.db import Cursor
from silkline.index import deadline, vectors
from silkline.index.blocks import reporting_damage
from silkline.index.cache import Cache
from silkline.index.reading import MEGABYTE
from silkline.index.snapshot import Snapshot
from silkline.index.vector_sets import Stamp
from silkline.index.vectors import PageVectors
from silkline.util.arrays import Floats, Ints, Mask, run_starts

_PASSAGES_PER_STEP = 1 << 18
_BATCHES_PER_READ = 200


@dataclass(frozen=True)
class _Signs:
    """One project's, a page after another. It may hold pages that have since been replaced."""

    generation: int
    page_ids: Ints
    sizes: Ints  # passages of each page
    words: Ints  # a row for each 64 components, and a column for each passage
    key: object = field(default_factory=object)  # for what is cached by these, without keeping them alive


class Similarities(NamedTuple):
    """The passages of some documents, end to end."""

    sizes: Ints  # for each document; 0 if it has no vectors
    starts: Ints
    ends: Ints
    cosines: Floats
    pages: Floats  # for each document, the mean of its cosines, or NaN


class VectorReader:
    """Reads only the batches that are new since it last looked."""

    def __init__(self) -> None:
        self._signs: Cache[_Signs] = Cache(32 * MEGABYTE)
        self._owners: Cache[Ints] = Cache(4 * MEGABYTE)
        self._pages: Cache[PageVectors] = Cache(48 * MEGABYTE)

    def nearest(
        self, cursor: Cursor, snapshot: Snapshot, stamps: Sequence[Stamp], query: Floats, allowed: Mask, count: int
    ) -> Ints:
        """About the `count` documents among `allowed` that have the nearest passages."""
        wanted = vectors.signs_of(query[None])[0]
        with deadline.paused():
            loaded = [self._load(cursor, stamp, len(wanted), snapshot.size) for stamp in stamps]
        self._signs.reserve(sum(own.words.nbytes for own in loaded))
        unreached = 64 * len(wanted) + 1
        distances = np.full(snapshot.size + 1, unreached, np.int32)
        for signs in loaded:
            if len(signs.page_ids):
                least = np.minimum.reduceat(_hamming(signs.words, wanted), run_starts(signs.sizes))
                distances[self._documents(snapshot, signs)] = least
        found = (allowed & (distances[:-1] < unreached)).nonzero()[0]
        # Ties go by page, so that every process makes the same choice.
        order = distances[found].astype(np.int64) << 48 | snapshot.pages[found]
        return found[order.argpartition(count)[:count]] if len(found) > count else found

    def similarities(self, cursor: Cursor, page_ids: Ints, model: str, query: Floats) -> Similarities:
        keys = [(page_id, model) for page_id in page_ids.tolist()]
        found, missing = self._pages.get_many(keys)
        read = {
            (page_id, model): own for page_id, own in vectors.of_pages(cursor, [k[0] for k in missing], model).items()
        }
        self._pages.put_many((key, own, own.memory) for key, own in read.items())
        found |= read
        sizes = np.array([len(found[key].passages) if key in found else 0 for key in keys], np.int64)
        present = [found[key] for key, size in zip(keys, sizes.tolist(), strict=True) if size]
        passages = np.frombuffer(b"".join(own.passages.tobytes() for own in present), vectors.PASSAGE)
        with reporting_damage():
            # Page by page, the floats stay in the processor's cache.
            products = np.concatenate([np.empty(0, np.float32), *(own.components @ query for own in present)])
        cosines, pages = products * passages["scale"], np.full(len(sizes), np.nan)
        if present:
            pages[sizes > 0] = np.add.reduceat(cosines, run_starts(sizes[sizes > 0])) / sizes[sizes > 0]
        return Similarities(sizes, passages["start"], passages["end"], cosines, pages)

    def _load(self, cursor: Cursor, stamp: Stamp, width: int, documents: int) -> _Signs:
        key = stamp.project_id, stamp.model
        signs = self._signs.get(key)
        if signs is not None and signs.generation >= stamp.generation:
            return signs
        if signs is None or len(signs.page_ids) > 2 * documents:  # most of it would be replaced pages
            signs = _Signs(0, np.empty(0, np.int64), np.empty(0, np.int64), np.empty((width, 0), np.uint64))
        page_ids, sizes, words = [signs.page_ids], [signs.sizes], [signs.words]
        for after in range(signs.generation, stamp.generation, _BATCHES_PER_READ):
            rows = vectors.signs_since(cursor, *key, after, min(after + _BATCHES_PER_READ, stamp.generation))
            page_ids.append(np.array([page_id for page_id, _ in rows], np.int64))
            sizes.append(np.array([len(own) // (8 * width) for _, own in rows], np.int64))
            with reporting_damage():
                words.append(np.frombuffer(b"".join(own for _, own in rows), "<u8").reshape(-1, width).T)
        joined = np.ascontiguousarray(np.concatenate(words, axis=1))
        signs = _Signs(stamp.generation, np.concatenate(page_ids), np.concatenate(sizes), joined)
        return self._signs.put(key, signs, joined.nbytes)

    def _documents(self, snapshot: Snapshot, signs: _Signs) -> Ints:
        if (found := self._owners.get((snapshot.key, signs.key))) is None:
            found = snapshot.documents_of(signs.page_ids)
            self._owners.reserve(16 * snapshot.size)
            self._owners.put((snapshot.key, signs.key), found, 500 + found.nbytes)
        return found


def _hamming(words: Ints, wanted: Ints) -> Ints:
    distances = np.zeros(words.shape[1], np.uint16)
    for first in range(0, len(distances), _PASSAGES_PER_STEP):
        deadline.check()
        step = slice(first, first + _PASSAGES_PER_STEP)
        for row, word in zip(words, wanted, strict=True):
            distances[step] += np.bitwise_count(row[step] ^ word)
    return distances
