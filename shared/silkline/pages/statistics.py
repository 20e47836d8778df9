"""Counts of a project's indexed pages."""

from collections import Counter
from datetime import datetime

from silkline.db import Cursor

_INDEXED = """FROM pages LEFT JOIN urls USING (project_id, url)
              WHERE project_id = %(project)s AND retired_at IS NULL AND withheld IS NULL"""


def distributions(cursor: Cursor, project_id: int) -> list[Counter[str]]:
    """By depth, origin, language and month."""
    cursor.execute(
        f"""SELECT depth::text, origin, language, to_char(day, 'YYYY-MM') AS month, count(*) {_INDEXED}
            GROUP BY GROUPING SETS (depth, origin, language, month)""",
        {"project": project_id},
    )
    counts: list[Counter[str]] = [Counter() for _ in range(4)]
    for *values, count in cursor.fetchall():
        for own, value in zip(counts, values, strict=True):
            if value is not None:
                own[value] = count
    return counts


def stored_since(cursor: Cursor, project_id: int, moment: datetime, count: int) -> list[tuple[str, str, bool]]:
    """The URL and title of some, the new ones first, each with whether it is new."""
    cursor.execute(
        f"""SELECT url, title, cardinality(seen_at) = 1
                   OR (SELECT keeps_history FROM projects WHERE projects.id = %(project)s) AND NOT EXISTS (
                       SELECT FROM pages AS old WHERE (old.project_id, old.url) = (%(project)s, pages.url) AND kept
                   ) AS is_new
            {_INDEXED} AND fetched_at >= %(moment)s
            AND depth IS NOT NULL ORDER BY is_new DESC, depth, url LIMIT %(count)s""",
        {"project": project_id, "moment": moment, "count": count},
    )
    return cursor.fetchall()
