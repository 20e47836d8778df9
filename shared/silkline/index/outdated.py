"""Finds the documents that an earlier version of the index analysed. Merging may mix them with current ones."""

from collections.abc import Iterator

from silkline.db import Cursor
from silkline.db.locks import Lock, lock
from silkline.index import segments
from silkline.index.doc_values import ORIGINS, PackedValues
from silkline.model.stored_formats import VERSIONS, Stored
from silkline.util.arrays import Mask


def projects(cursor: Cursor) -> list[int]:
    cursor.execute(
        """SELECT DISTINCT project_id FROM segments JOIN projects ON projects.id = project_id
           WHERE oldest_version < %s AND NOT is_deleted ORDER BY project_id""",
        (VERSIONS[Stored.INDEX],),
    )
    return [row[0] for row in cursor.fetchall()]


def _documents(cursor: Cursor, project_id: int) -> Iterator[tuple[int, Mask]]:
    """For each segment of pages that may have any, which of its live documents are outdated."""
    current = VERSIONS[Stored.INDEX]
    cursor.execute(
        """SELECT id, documents, versions, deleted FROM segments
           WHERE project_id = %s AND oldest_version < %s AND NOT holds_links ORDER BY first_page_id""",
        (project_id, current),
    )
    for segment_id, size, versions, deleted in cursor.fetchall():
        is_old = PackedValues(size, [(ORIGINS, versions)])["version"] < current
        yield segment_id, is_old & ~segments.unpack_mask(deleted, size)


def has_anchor_text(cursor: Cursor, project_id: int) -> bool:
    cursor.execute(
        "SELECT FROM segments WHERE project_id = %s AND oldest_version < %s AND holds_links LIMIT 1",
        (project_id, VERSIONS[Stored.INDEX]),
    )
    return cursor.rowcount > 0


def count(cursor: Cursor, project_id: int) -> int:
    """Of pages. The last steps, such as rebuilding the anchor text, count as one."""
    counts = [int(mask.sum()) for _, mask in _documents(cursor, project_id)]
    return sum(counts) or int(bool(counts) or has_anchor_text(cursor, project_id))


def page_ids(cursor: Cursor, project_id: int, limit: int) -> list[int]:
    """Hold the project's merge lock."""
    found: list[int] = []
    for segment_id, mask in _documents(cursor, project_id):
        if mask.any() and len(found) < limit:
            found += sorted(segments.page_ids(cursor, segment_id)[mask].tolist())[: limit - len(found)]
    return found


def recount(cursor: Cursor, project_id: int) -> None:
    """Marks as current the segments whose outdated documents have all been deleted."""
    lock(cursor, Lock.MANIFEST, project_id)
    ids = [segment_id for segment_id, mask in _documents(cursor, project_id) if not mask.any()]
    cursor.execute(
        "UPDATE segments SET oldest_version = %s WHERE id = ANY(%s::bigint[])", (VERSIONS[Stored.INDEX], ids)
    )
