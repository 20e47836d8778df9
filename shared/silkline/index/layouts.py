"""What follows from all of a project's segments together, and takes sorting them to find out.

A search process works it out for itself, unless the index is large and has stopped changing. Then it is stored.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from zstandard import ZstdError

from silkline.db import Cursor
from silkline.db.locks import Lock, lock
from silkline.index import segments
from silkline.index.doc_values import DocValues
from silkline.index.duplicates import group_duplicates
from silkline.index.segments import Segment
from silkline.model.stored_formats import Stored, pack, unpack
from silkline.util.arrays import Ints, Mask, from_planes, to_planes

LARGE = 20_000  # documents


class Layout(NamedTuple):
    duplicate_groups: Ints  # for each document, a number that it shares with its duplicates, or -1
    precedence: Ints  # sorts duplicates by group, and within one puts first the duplicate to show
    anchor_targets: Ints  # for each document of the anchor segments, the live page of its URL, or -1


def work_out(cursor: Cursor, parts: Sequence[Segment], deleted: dict[int, Mask]) -> Layout:
    pages = [part for part in parts if not part.holds_links]
    live = ~np.concatenate([np.empty(0, np.bool_), *(deleted[part.id] for part in pages)])
    own = DocValues.join([part.doc_values for part in pages], ("page", "url_key"))
    fingerprints = segments.fingerprints(cursor, pages)
    groups = group_duplicates(fingerprints, live)
    duplicates = (groups >= 0).nonzero()[0]
    order = np.lexsort((own["page"][duplicates], fingerprints["deference"][duplicates], groups[duplicates]))
    precedence = np.zeros(len(live), np.int32)
    precedence[duplicates[order]] = np.arange(len(duplicates))
    # Anchor text goes by URL, so it outlasts a new version of its page.
    linked = DocValues.join([part.doc_values for part in parts if part.holds_links], ["url_key"])["url_key"]
    return Layout(groups, precedence, find_live(linked, own["url_key"], live))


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


def stored(cursor: Cursor, project_id: int, generation: int, size: int) -> Layout | None:
    """Ask after reading the segments. If the generation still holds, they are those that it was made from."""
    cursor.execute(
        "SELECT layout FROM manifests WHERE project_id = %s AND generation = %s AND layout IS NOT NULL",
        (project_id, generation),
    )
    for (packed,) in cursor.fetchall():
        with suppress(ZstdError):  # a damaged one is worked out again
            numbers = from_planes(unpack(Stored.LAYOUT, packed)[1]).view(np.int32) - 1
            return Layout(*np.split(numbers, [size, 2 * size]))
    return None


def store(cursor: Cursor, project_id: int) -> None:
    """For when the index is likely to stay as it is."""
    lock(cursor, Lock.MANIFEST, project_id)
    cursor.execute("SELECT FROM manifests WHERE project_id = %s AND layout IS NULL", (project_id,))
    if cursor.rowcount and sum(own.documents for own in segments.summaries(cursor, project_id)) >= LARGE:
        deleted = segments.deletions(cursor, [project_id])
        layout = work_out(cursor, segments.load(cursor, list(deleted)), deleted)
        packed = pack(Stored.LAYOUT, to_planes(np.concatenate(layout) + 1))
        cursor.execute("UPDATE manifests SET layout = %s WHERE project_id = %s", (packed, project_id))
