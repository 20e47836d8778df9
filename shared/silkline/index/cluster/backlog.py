"""Which rows of `cluster_pages` the cluster has yet to take.

Invariant: a row that differs from the cluster's document is due or refused. Each change takes a new `due` from one
sequence under the project's manifest lock, and the cluster takes that for the document's version. So a request that
is repeated, or arrives late, changes nothing.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from silkline.db import Cursor
from silkline.db.locks import Lock, lock
from silkline.db.prepared import array
from silkline.index.cluster import indexes


def renew(cursor: Cursor, project_id: int, page_ids: Collection[int], *, for_vectors: bool = False) -> None:
    """Has these pages sent again, since their facets or vectors have changed."""
    if any(own.has_knn is not False or not for_vectors for own in indexes.of(cursor, project_id)):
        lock(cursor, Lock.MANIFEST, project_id)
        cursor.execute("UPDATE cluster_pages SET due = DEFAULT WHERE page_id = ANY(%s::bigint[])", (array(page_ids),))


def retry_refused(cursor: Cursor, index_id: int) -> None:
    cursor.execute(
        "UPDATE cluster_pages SET due = DEFAULT, refusal = NULL WHERE index_id = %s AND refusal IS NOT NULL",
        (index_id,),
    )


def waiting(cursor: Cursor, index_id: int) -> int:
    cursor.execute("SELECT count(*) FROM cluster_pages WHERE index_id = %s AND due IS NOT NULL", (index_id,))
    return int(cursor.fetchall()[0][0])


def is_due(cursor: Cursor, index_id: int, up_to: int) -> bool:
    """Whether the cluster has yet to take any change up to that one."""
    cursor.execute(
        "SELECT FROM cluster_pages WHERE index_id = %s AND due <= %s ORDER BY due LIMIT 1", (index_id, up_to)
    )
    return cursor.rowcount > 0


def refusals(cursor: Cursor, index_id: int) -> list[tuple[int, str, str]]:
    """How many pages the cluster refused for each reason, and one's URL. The commonest come first."""
    cursor.execute(
        """SELECT count(*), refusal, min((SELECT url FROM pages WHERE id = page_id)) FROM cluster_pages
           WHERE index_id = %s AND refusal IS NOT NULL GROUP BY refusal ORDER BY 1 DESC, 2""",
        (index_id,),
    )
    return cursor.fetchall()


def described(refusal: tuple[int, str, str]) -> str:
    """One of `refusals`, for a message."""
    count, reason, url = refusal
    return f"{url}{f' and {count - 1:,} more' * (count > 1)} ({reason})"


def last_change(cursor: Cursor) -> int:
    cursor.execute("SELECT nextval('cluster_changes')")
    return int(cursor.fetchall()[0][0])


class Due(NamedTuple):
    url_key: int
    due: int
    page_id: int | None
    url: str
    words: memoryview
    links: memoryview | None
    copy_key: int | None
    fold_key: int | None
    in_series: bool


def oldest_due(cursor: Cursor, index_id: int, count: int, size: int) -> list[Due]:
    """So many rows, or fewer if their words have that many bytes."""
    cursor.execute(
        """SELECT url_key, due, page_id, coalesce((SELECT url FROM pages WHERE id = page_id), ''), words, links,
                  copy_key, fold_key, in_series
           FROM (SELECT *, sum(bytes) OVER (ORDER BY due) - bytes AS before
                 FROM (SELECT *, coalesce(octet_length(words), 0) AS bytes FROM cluster_pages
                       WHERE index_id = %s AND due IS NOT NULL ORDER BY due LIMIT %s) AS head) AS sized
           WHERE before < %s""",
        (index_id, count, size),
    )
    return [Due(*row) for row in cursor.fetchall()]


def note_sent(cursor: Cursor, index_id: int, sent: Sequence[Due]) -> int:
    """A row that has changed meanwhile stays due. Returns by how many documents the cluster's index has grown."""
    cursor.execute(
        """UPDATE cluster_pages AS own SET due = nullif(own.due, sent.due), is_sent = is_page
           FROM unnest(%(keys)s::bigint[], %(dues)s::bigint[], %(pages)s::bool[]) AS sent (key, due, is_page),
                LATERAL (SELECT ctid AS place, is_sent AS was_sent FROM cluster_pages
                         WHERE index_id = %(index)s AND url_key = key LIMIT 1) AS before
           WHERE own.ctid = place RETURNING is_page::int - was_sent::int""",
        {
            "index": index_id,
            "keys": array(own.url_key for own in sent),
            "dues": array(own.due for own in sent),
            "pages": [own.page_id is not None for own in sent],
        },
    )
    growth: int = sum(row[0] for row in cursor.fetchall())
    cursor.execute(
        """DELETE FROM cluster_pages
           WHERE index_id = %s AND url_key = ANY(%s::bigint[]) AND due + 0 IS NULL AND words IS NULL""",
        (index_id, array(own.url_key for own in sent if own.page_id is None)),
    )
    return growth


def note_failed(cursor: Cursor, index_id: int, row: Due, refusal: str | None) -> None:
    """Without a `refusal` it goes to the back, so that it holds up no other."""
    cursor.execute(
        """UPDATE cluster_pages SET refusal = %s, due = CASE WHEN %s THEN nextval('cluster_changes') END
           WHERE index_id = %s AND url_key = %s AND due + 0 = %s""",
        (refusal, refusal is None, index_id, row.url_key, row.due),
    )
