"""What follows from all of a project's segments together, and takes sorting them to find out.

A search process works it out for itself, unless the index is large and has stopped changing. Then it is stored.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from zstandard import ZstdError

from silkline.analysis.document import Field
from silkline.db import Cursor
from silkline.db.binary import read_binary
from silkline.db.locks import Lock, lock
from silkline.index import segments
from silkline.index.blocks import DamagedIndexError
from silkline.index.doc_values import FACTS, FINGERPRINTS, JoinedValues
from silkline.index.duplicates import group_duplicates
from silkline.index.segments import Segment
from silkline.index.standing import Kinship
from silkline.model.stored_formats import Stored, pack, split
from silkline.util.arrays import Ints, Mask, from_planes, to_planes
from silkline.util.compression import Buffer, decompressing

LARGE = 20_000  # documents
_FIRST_COMPLETE = 3  # an earlier version is worked out again


class Layout(NamedTuple):
    duplicate_groups: Ints  # for each document, a number that it shares with its duplicates, or -1
    precedence: Ints  # sorts duplicates by group, and within one puts first the duplicate to show
    anchor_words: Ints  # for each document, how many words the links to it have
    anchor_targets: Ints  # for each document of the anchor segments, the live page of its URL, or -1
    kinship: Kinship | None = None  # else it is worked out when a search needs it


def work_out(cursor: Cursor, parts: Sequence[Segment], deleted: dict[int, Mask], own: JoinedValues) -> Layout:
    """`own` are the doc values of the parts that hold pages."""
    pages, live = [part for part in parts if not part.holds_links], live_documents(parts, deleted)
    fingerprints = segments.read_values(cursor, pages, FINGERPRINTS)
    groups = group_duplicates(fingerprints, live)
    duplicates = (groups >= 0).nonzero()[0]
    order = np.lexsort((own["page"][duplicates], fingerprints["deference"][duplicates], groups[duplicates]))
    precedence = np.zeros(len(live), np.int32)
    precedence[duplicates[order]] = np.arange(len(duplicates))
    # Anchor text goes by URL, so it outlasts a new version of its page.
    linked = segments.read_values(cursor, [part for part in parts if part.holds_links], FACTS)
    targets, anchor_words = find_live(linked["url_key"], own["url_key"], live), np.zeros(len(live), np.int32)
    anchor_words[targets[targets >= 0]] = linked["lengths"][Field.LINKS, targets >= 0]
    return Layout(groups, precedence, anchor_words, targets)


def live_documents(parts: Sequence[Segment], deleted: dict[int, Mask]) -> Mask:
    return ~np.concatenate([np.empty(0, np.bool_), *(deleted[part.id] for part in parts if not part.holds_links)])


def page_values(parts: Sequence[Segment]) -> JoinedValues:
    return JoinedValues([part.doc_values for part in parts if not part.holds_links])


def find_live(wanted: Ints, keys: Ints, live: Mask) -> Ints:
    """For each wanted key, the live document that has it, or -1."""
    found = np.full(len(wanted), -1, np.int32)
    if len(wanted) and live.any():
        order = live.nonzero()[0]
        order, asked = order[keys[order].argsort()], wanted.argsort()  # sorted keys are found far faster
        nearest = order.take(keys[order].searchsorted(wanted[asked]), mode="clip")
        found[asked] = np.where(keys[nearest] == wanted[asked], nearest, -1)
    return found


def is_stored(cursor: Cursor, project_id: int, generation: int) -> bool:
    cursor.execute(
        "SELECT FROM manifests WHERE project_id = %s AND generation = %s AND layout IS NOT NULL",
        (project_id, generation),
    )
    return cursor.rowcount > 0


def stored(cursor: Cursor, project_id: int, generation: int, parts: Sequence[Segment]) -> Layout | None:
    """Ask after reading the segments. If the generation still holds, they are those that it was made from."""
    size, linked = (sum(len(part.doc_values) for part in parts if part.holds_links == own) for own in (False, True))
    query = f"SELECT layout FROM manifests WHERE project_id = {project_id:d} AND generation = {generation:d}"
    for packed in filter(None, read_binary(cursor, query)):
        version, frame = split(Stored.LAYOUT, packed)
        if version >= _FIRST_COMPLETE:
            with suppress(ZstdError, DamagedIndexError):  # a damaged one is worked out again
                groups, precedence, words, targets, translations, in_series = _unpack(
                    frame, [size] * 3 + [linked] + [size] * 2
                )
                return Layout(groups, precedence, words, targets, Kinship(translations, in_series > 0))
    return None


def _unpack(frame: Buffer, sizes: list[int]) -> list[Ints]:
    rows: list[Ints] = np.split(np.empty(sum(sizes), np.int32), np.cumsum(sizes[:-1]))
    with decompressing(frame) as fill:
        for row in rows:
            if fill(row.view(np.uint8).data) < row.nbytes:
                raise DamagedIndexError
            np.subtract(from_planes(row.view(np.uint8).data).view(np.int32), 1, out=row)
    return rows


def store(cursor: Cursor, project_id: int) -> None:
    """For when the index is likely to stay as it is."""
    lock(cursor, Lock.MANIFEST, project_id)
    cursor.execute("SELECT FROM manifests WHERE project_id = %s AND layout IS NULL", (project_id,))
    if cursor.rowcount and sum(own.documents for own in segments.summaries(cursor, project_id)) >= LARGE:
        deleted = segments.deletions(cursor, [project_id])
        parts = segments.load(cursor, list(deleted))
        own = page_values(parts)
        rows = *work_out(cursor, parts, deleted, own)[:-1], *Kinship.of(own, live_documents(parts, deleted))
        packed = pack(Stored.LAYOUT, b"".join(to_planes(np.add(row, 1, dtype=np.int32)) for row in rows))
        cursor.execute("UPDATE manifests SET layout = %s WHERE project_id = %s", (packed, project_id))
