"""Pages waiting to enter or leave the index, and the step that turns them into a segment."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from silkline.analysis.document import Document
from silkline.db import Cursor
from silkline.db.bulk import copy_rows
from silkline.index import segments
from silkline.index.blocks import DamagedIndexError, reporting_damage
from silkline.index.postings import MAX_BATCH_DOCUMENTS
from silkline.index.writing import writers_of

# Packed words, which bounds a step's memory at about 100 MB.
_BATCH_BYTES = 3 << 20


class Change(NamedTuple):
    """A new version replaces the old in one row, so no search sees both or neither."""

    drop_page_id: int | None
    add_page_id: int | None
    words: bytes | None


def enqueue(cursor: Cursor, project_id: int, changes: Iterable[Change]) -> None:
    columns = "project_id int, drop_page_id bigint, add_page_id bigint, words bytea"
    copy_rows(cursor, "index_queue", columns, ((project_id, *change) for change in changes))


def projects_waiting(cursor: Cursor) -> list[int]:
    cursor.execute("SELECT id FROM projects WHERE EXISTS (SELECT FROM index_queue WHERE project_id = projects.id)")
    return [row[0] for row in cursor.fetchall()]


def waiting(cursor: Cursor, project_id: int) -> int:
    cursor.execute("SELECT count(*) FROM index_queue WHERE project_id = %s", (project_id,))
    return int(cursor.fetchall()[0][0])


def has_any(cursor: Cursor, project_id: int) -> bool:
    """For those who ask often: counting a long queue takes a good part of a core from the indexer."""
    cursor.execute("SELECT FROM index_queue WHERE project_id = %s ORDER BY id LIMIT 1", (project_id,))
    return cursor.rowcount > 0


def span(cursor: Cursor, project_id: int) -> tuple[int, int]:
    """The ids of the first and last change waiting, or zeros."""
    cursor.execute(
        "SELECT coalesce(min(id), 0), coalesce(max(id), 0) FROM index_queue WHERE project_id = %s", (project_id,)
    )
    first, last = cursor.fetchall()[0]
    return first, last


def page_ids(cursor: Cursor, project_id: int) -> tuple[set[int], set[int]]:
    """Those waiting to enter the index, and those waiting to leave it."""
    cursor.execute("SELECT add_page_id, drop_page_id FROM index_queue WHERE project_id = %s", (project_id,))
    rows = cursor.fetchall()
    return {row[0] for row in rows}, {row[1] for row in rows}


def clear(cursor: Cursor, project_id: int) -> list[int]:
    """Returns the ids of the pages that were to be dropped."""
    cursor.execute("DELETE FROM index_queue WHERE project_id = %s RETURNING drop_page_id", (project_id,))
    return [page_id for (page_id,) in cursor.fetchall() if page_id is not None]


def damaged(cursor: Cursor, project_id: int) -> Iterator[int]:
    """The ids of the waiting pages whose words cannot be read."""
    rows = [(0, 0, b"")]
    while rows:
        cursor.execute(
            """SELECT id, add_page_id, words FROM index_queue
               WHERE project_id = %s AND id > %s AND words IS NOT NULL ORDER BY id LIMIT 100""",
            (project_id, rows[-1][0]),
        )
        for _, page_id, words in (rows := cursor.fetchall()):
            try:
                _unpack(words)
            except DamagedIndexError:
                yield page_id


@reporting_damage()
def _unpack(words: bytes) -> Document:
    return Document.unpack(words)


def apply_oldest(cursor: Cursor, project_id: int) -> tuple[list[int], list[int]]:
    """Indexes one batch from the head of the queue. Returns the ids of the pages added, and of those dropped."""
    segments.begin_change(cursor, project_id)
    cursor.execute(
        """WITH head AS (SELECT id, coalesce(octet_length(words), 0) AS size FROM index_queue
                         WHERE project_id = %s ORDER BY id LIMIT %s),
                sized AS (SELECT id, sum(size) OVER (ORDER BY id) - size AS before FROM head)
           DELETE FROM index_queue WHERE id = ANY(ARRAY(SELECT id FROM sized WHERE before < %s))
           RETURNING drop_page_id, add_page_id, words""",
        (project_id, MAX_BATCH_DOCUMENTS // 4, _BATCH_BYTES),
    )
    changes = [Change(*row) for row in cursor.fetchall()]
    dropped = {change.drop_page_id for change in changes if change.drop_page_id is not None}
    added: dict[int, Document] = {
        change.add_page_id: _unpack(change.words)
        for change in changes
        if change.words is not None and change.add_page_id is not None and change.add_page_id not in dropped
    }
    for writer in writers_of(cursor, project_id):
        writer.write(cursor, project_id, added, dropped)
    return list(added), list(dropped)
