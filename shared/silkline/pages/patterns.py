"""Finds the pages whose URL fits a pattern, in which * stands for anything."""

import re
from collections.abc import Sequence

from silkline.db import Cursor

# A pattern may leave out the scheme, or the host too: docs.example.org/*, /blog/*.
_FITS = """FROM pages, substr(url, strpos(url, '//') + 2) AS address,
                unnest(%s::text[]) WITH ORDINALITY AS own (pattern)
           WHERE project_id = %s
           AND (url LIKE pattern OR NOT starts_with(pattern, '%%')
                AND (address LIKE pattern OR substr(address, strpos(address, '/')) LIKE pattern))"""


def encoded(pattern: str) -> str:
    """Stored URLs are percent-encoded."""
    return re.sub(r"[^!-~]+", lambda run: "%" + run[0].encode().hex("%").upper(), pattern)


def _as_like(pattern: str) -> str:
    return re.sub(r"\*+", "%", re.sub(r"[%_\\]", r"\\\g<0>", encoded(pattern)))


def fitting(cursor: Cursor, project_id: int, patterns: Sequence[str], first: int, last: int) -> dict[int, list[int]]:
    """For each pattern's place in `patterns`, the ids from `first` to `last` of the pages that fit it, if any do."""
    cursor.execute(
        f"SELECT ordinality - 1, array_agg(id) {_FITS} AND id BETWEEN %s AND %s GROUP BY 1",
        (list(map(_as_like, patterns)), project_id, first, last),
    )
    return dict(cursor.fetchall())


def fitting_among(
    cursor: Cursor, project_id: int, patterns: Sequence[str], page_ids: list[int]
) -> dict[int, list[int]]:
    cursor.execute(
        f"SELECT ordinality - 1, array_agg(id) {_FITS} AND id = ANY(%s::bigint[]) GROUP BY 1 ORDER BY 1",
        (list(map(_as_like, patterns)), project_id, page_ids),
    )
    return dict(cursor.fetchall())


def count_fitting(cursor: Cursor, project_id: int, patterns: Sequence[str]) -> list[int]:
    """Of the pages in the index."""
    cursor.execute(
        f"SELECT ordinality - 1, count(*) {_FITS} AND retired_at IS NULL AND withheld IS NULL GROUP BY 1",
        (list(map(_as_like, patterns)), project_id),
    )
    counts = dict(cursor.fetchall())
    return [counts.get(place, 0) for place in range(len(patterns))]


def in_index(cursor: Cursor, project_id: int, urls: Sequence[str]) -> dict[str, str]:
    """The titles of those of these pages that are in the index."""
    cursor.execute(
        """SELECT url, title FROM pages
           WHERE project_id = %s AND url = ANY(%s::text[]) AND retired_at IS NULL AND withheld IS NULL""",
        (project_id, list(urls)),
    )
    return dict(cursor.fetchall())
