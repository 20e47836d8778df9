"""The rows of `segments`, `segment_parts` and `manifests`."""

import itertools
import json
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np

from silkline.analysis.document_values import Facets
from silkline.db import Cursor, RowGoneError
from silkline.db.binary import read_binary
from silkline.db.bulk import copy_rows, next_ids
from silkline.db.locks import Lock, lock
from silkline.db.prepared import array
from silkline.index.blocks import CHUNK_POSITIONS, chunk_number, pack_blocks, pack_chunks, reporting_damage
from silkline.index.doc_values import (
    FACTS,
    FINGERPRINTS,
    ORIGINS,
    PAGES,
    STANDING,
    Columns,
    DocValues,
    JoinedValues,
    PackedValues,
)
from silkline.index.lexicon import LexiconWriter
from silkline.index.postings import Postings
from silkline.model.stored_formats import VERSIONS, Stored, readable
from silkline.util.arrays import Ints, Mask
from silkline.util.compression import Buffer, compress, decompress

LEXICON_PART = 2**31 - 1
_STORED_GROUPS = (
    (PAGES, "page_ids"),
    (FACTS, "facts"),
    (FINGERPRINTS, "fingerprints"),
    (STANDING, "standing"),
    (ORIGINS, "versions"),
)


class Summary(NamedTuple):
    id: int
    documents: int
    live_documents: int
    positions: int


class Segment(NamedTuple):
    id: int
    project_id: int
    holds_links: bool  # its documents are the anchor text of pages in other segments
    positions: int
    doc_values: PackedValues  # what a search needs, which is nothing if it holds links
    facet_table: list[Facets]
    term_index: list[str]  # the first stem of each block


def join_facets(parts: Sequence[Segment], rows: Ints) -> tuple[Ints, list[Facets]]:
    """From each document's row in its segment's table, its row in one table for all."""
    facet_table: dict[Facets, int] = {}
    joined, start = np.empty_like(rows), 0
    for part in parts:
        places = np.array([facet_table.setdefault(facets, len(facet_table)) for facets in part.facet_table], np.uint32)
        own = slice(start, start := start + len(part.doc_values))
        joined[own] = places.take(rows[own])
    return joined, list(facet_table)


class SegmentWriter:
    """Takes postings in term order, a piece at a time. Nothing shows before `finish` and the commit."""

    def __init__(self, cursor: Cursor, *, holds_links: bool = False, lengths: Ints | None = None) -> None:
        """With the `lengths` of its documents' fields, a segment of pages stores its long runs as dense ones."""
        self._holds_links = holds_links
        self._lengths = None if holds_links else lengths
        self._lexicon = LexiconWriter()
        self._cursor = cursor
        (self.id,) = next_ids(cursor, "segments", 1)
        self._term_index: list[str] = []
        self._positions = 0
        self._chunks = 0
        self._unwritten: Ints = np.empty(0, np.uint32)

    def add(self, postings: Postings) -> None:
        if not postings.terms:
            return
        if not self._holds_links:
            self._lexicon.add(postings)
        rows = []
        for stem, block in pack_blocks(postings, self._positions, self._lengths):
            rows.append((self.id, len(self._term_index), block))
            self._term_index.append(stem)
        self._positions += len(postings.gaps)
        self._write(rows, np.concatenate([self._unwritten, postings.gaps]))

    def finish(self, project_id: int, doc_values: DocValues, facet_table: list[Facets]) -> None:
        self._write(
            [(self.id, LEXICON_PART, self._lexicon.pack())],
            np.pad(self._unwritten, (0, -len(self._unwritten) % CHUNK_POSITIONS)),
        )
        row = (
            *(self.id, project_id, self._holds_links, len(doc_values), len(doc_values), self._positions),
            *(
                int(doc_values["page"].min()),
                int(doc_values["page"].max()),
                *map(doc_values.pack, (PAGES, FACTS, FINGERPRINTS, STANDING)),
            ),
            *(compress(json.dumps(facet_table).encode()), compress("\n".join(self._term_index).encode())),
            *(VERSIONS[Stored.INDEX], doc_values.pack(ORIGINS), int(doc_values["version"].min())),
        )
        columns = (
            "id bigint, project_id int, holds_links bool, documents int, live_documents int, positions bigint, "
            "first_page_id bigint, last_page_id bigint, page_ids bytea, facts bytea, fingerprints bytea, "
            "standing bytea, facet_table bytea, term_index bytea, format smallint, versions bytea, "
            "oldest_version smallint"
        )
        copy_rows(self._cursor, "segments", columns, [row])

    def _write(self, rows: list[tuple[int, int, bytes]], gaps: Ints) -> None:
        whole = len(gaps) - len(gaps) % CHUNK_POSITIONS
        for chunk in pack_chunks(gaps[:whole]):
            rows.append((self.id, chunk_number(self._chunks), chunk))
            self._chunks += 1
        self._unwritten = gaps[whole:].copy()
        copy_rows(self._cursor, "segment_parts", "segment_id bigint, number int, data bytea", rows)


def summaries(cursor: Cursor, project_id: int) -> list[Summary]:
    cursor.execute(
        """SELECT id, documents, live_documents, positions FROM segments
           WHERE project_id = %s AND NOT holds_links ORDER BY id""",
        (project_id,),
    )
    return [Summary(*row) for row in cursor.fetchall()]


def anchor_segment_ids(cursor: Cursor, project_id: int) -> list[int]:
    cursor.execute("SELECT id FROM segments WHERE project_id = %s AND holds_links", (project_id,))
    return [row[0] for row in cursor.fetchall()]


@reporting_damage()
def load(cursor: Cursor, ids: Sequence[int]) -> list[Segment]:
    found = []
    for segment_id in sorted(ids):  # one at a time, to bound memory
        project_id, holds_links, positions, size, facet_table, term_index, page_ids, facts, standing = _read_row(
            cursor,
            segment_id,
            """project_id, holds_links, positions, documents, facet_table, term_index,
               page_ids, CASE WHEN NOT holds_links THEN facts END, standing""",
        )
        is_links = any(holds_links)
        groups = [] if is_links else [(PAGES, page_ids), (FACTS, facts), (STANDING, standing)]
        table = [Facets(*facets) for facets in json.loads(decompress(facet_table))]
        own = PackedValues(_number(size), groups), table, _unpack_term_index(term_index)
        found.append(Segment(segment_id, _number(project_id), is_links, _number(positions), *own))
    return found


def read_values(cursor: Cursor, parts: Sequence[Segment], *groups: Columns) -> JoinedValues:
    """These groups of columns, which are read anew. Without any, all."""
    wanted = [(group, name) for group, name in _STORED_GROUPS if not groups or group in groups]
    by_segment = []
    for part in parts:
        row = _read_row(cursor, part.id, ", ".join(name for _, name in wanted))
        packed = [(group, own) for (group, _), own in zip(wanted, row, strict=True)]
        by_segment.append(PackedValues(len(part.doc_values), packed))
    return JoinedValues(by_segment)


def page_ids(cursor: Cursor, segment_id: int) -> Ints:
    size, packed = _read_row(cursor, segment_id, "documents, page_ids")
    return PackedValues(_number(size), [(PAGES, packed)])["page"]


def _read_row(cursor: Cursor, segment_id: int, columns: str) -> list[Any]:
    row = read_binary(cursor, f"SELECT format, {columns} FROM segments WHERE id = {segment_id:d}")
    if not row:
        raise RowGoneError
    readable(Stored.INDEX, _number(row[0] or b""))
    return row[1:]


def _number(data: bytes) -> int:
    return int.from_bytes(data, signed=True)


def _unpack_term_index(packed: Buffer) -> list[str]:
    text = decompress(packed).decode()
    return text.split("\n") if text else []


def read_parts(cursor: Cursor, wanted: Sequence[tuple[int, int]]) -> list[bytes]:
    """The data of each (segment, number), in the order asked."""
    if not wanted:
        return []
    ids, numbers = map(array, zip(*wanted, strict=True))
    parts = read_binary(
        cursor,
        f"""SELECT (SELECT data FROM segment_parts WHERE segment_id = segment AND number = part)
            FROM unnest('{ids}'::bigint[], '{numbers}'::int[]) AS wanted (segment, part)""",
    )
    if None in parts:
        raise RowGoneError
    return cast(list[bytes], parts)


def read_chunks(cursor: Cursor, wanted: Sequence[tuple[int, int]]) -> bytes:
    """Like `read_parts`, but end to end, and at half the cost for each. Within a segment the numbers must fall."""
    by_segment = (
        f"""SELECT count(*), string_agg(data, '') FROM (SELECT data FROM segment_parts WHERE segment_id = {segment_id:d}
            AND number = ANY('{array(number for _, number in own)}'::int[]) ORDER BY number DESC) AS chunks"""
        for segment_id, own in itertools.groupby(wanted, itemgetter(0))
    )
    values = [value or b"" for query in by_segment for value in read_binary(cursor, query)]
    if sum(map(int.from_bytes, values[::2])) < len(wanted):
        raise RowGoneError
    return b"".join(values[1::2])


def deletions(cursor: Cursor, project_ids: Sequence[int]) -> dict[int, Mask]:
    """For each segment of these projects, in order, which of its documents are deleted."""
    cursor.execute(
        "SELECT id, documents, deleted FROM segments WHERE project_id = ANY(%s::int[]) ORDER BY id",
        (list(project_ids),),
    )
    return {segment_id: unpack_mask(bits, documents) for segment_id, documents, bits in cursor.fetchall()}


def unpack_mask(bits: Buffer, documents: int) -> Mask:
    if not bits:
        return np.zeros(documents, np.bool_)
    return np.unpackbits(np.frombuffer(bits, np.uint8), count=documents).astype(np.bool_)


def set_deleted(cursor: Cursor, segment_id: int, deleted: Mask) -> None:
    cursor.execute(
        "UPDATE segments SET deleted = %s, live_documents = documents - %s WHERE id = %s",
        (np.packbits(deleted).tobytes(), int(deleted.sum()), segment_id),
    )


@reporting_damage()
def delete_pages(cursor: Cursor, project_id: int, page_ids: Sequence[int]) -> None:
    cursor.execute(
        """SELECT id, documents, deleted, page_ids FROM segments WHERE project_id = %s AND NOT holds_links
           AND EXISTS (SELECT FROM unnest(%s::bigint[]) AS page WHERE page BETWEEN first_page_id AND last_page_id)""",
        (project_id, list(page_ids)),
    )
    for segment_id, documents, bits, packed in cursor.fetchall():
        dropped = np.isin(PackedValues(documents, [(PAGES, packed)])["page"], page_ids)
        if dropped.any():
            set_deleted(cursor, segment_id, dropped | unpack_mask(bits, documents))


def drop(cursor: Cursor, ids: Sequence[int]) -> None:
    cursor.execute("DELETE FROM segments WHERE id = ANY(%s::bigint[])", (list(ids),))


def drop_parts(cursor: Cursor, ids: Sequence[int]) -> None:
    cursor.execute("DELETE FROM segment_parts WHERE segment_id = ANY(%s::bigint[])", (list(ids),))


def clear(cursor: Cursor, project_id: int) -> None:
    """Hold the project's merge lock."""
    begin_change(cursor, project_id)
    ids = list(deletions(cursor, [project_id]))
    drop_parts(cursor, ids)
    drop(cursor, ids)


def begin_change(cursor: Cursor, project_id: int) -> None:
    """Makes this transaction the project's one writer, and tells searches to look again once it commits."""
    lock(cursor, Lock.MANIFEST, project_id)
    cursor.execute(
        "UPDATE manifests SET generation = generation + 1, layout = NULL WHERE project_id = %s", (project_id,)
    )
    if not cursor.rowcount:
        cursor.execute("INSERT INTO manifests VALUES (%s, 1)", (project_id,))
