"""The changes that the brake holds, a row for each URL, and what it tells the owner of each source."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from silkline.db import Cursor
from silkline.db.bulk import copy_rows


@dataclass(frozen=True, kw_only=True)
class Hold:
    """Why a crawl left some of a source's pages as they were."""

    source: str
    pages: int
    message: str  # what happened, and what to do
    fails_crawl: bool  # it concerns so much of the source that the command exits with 1


class HeldChange(NamedTuple):
    """A change to one URL that the brake holds, and since when crawls have found it."""

    finding: str
    first_crawl_id: int
    since: datetime
    is_allowed: bool


def of_project(cursor: Cursor, project_id: int) -> dict[str, HeldChange]:
    cursor.execute(
        """SELECT url, finding, first_crawl_id, (SELECT started_at FROM crawls WHERE id = first_crawl_id), is_allowed
           FROM held_changes WHERE project_id = %s""",
        (project_id,),
    )
    return {url: HeldChange(*rest) for url, *rest in cursor.fetchall()}


def replace(cursor: Cursor, project_id: int, crawl_id: int, held: Iterable[tuple[str, str, str, int]]) -> None:
    """`held` has a URL, its source, the finding and the first crawl that made it. Other sources keep their rows."""
    rows = list(held)
    cursor.execute(
        """DELETE FROM held_changes AS held WHERE project_id = %(project)s AND (
               url IN (SELECT unnest(%(urls)s::text[]))
               OR (SELECT starts ? source FROM crawls WHERE id = %(crawl)s)
               OR NOT EXISTS (SELECT FROM sources WHERE project_id = %(project)s AND url = held.source))""",
        {"project": project_id, "crawl": crawl_id, "urls": [row[0] for row in rows]},
    )
    columns = "project_id int, crawl_id int, url text, source text, finding text, first_crawl_id int"
    copy_rows(cursor, "held_changes", columns, ((project_id, crawl_id, *row) for row in rows))


def allow(cursor: Cursor, project_id: int) -> None:
    """The next crawl makes those of the held changes that it finds again."""
    cursor.execute("UPDATE held_changes SET is_allowed = true WHERE project_id = %s", (project_id,))


def in_force(cursor: Cursor, project_id: int) -> list[Hold]:
    """For each source that has held changes, what its latest crawl said of them."""
    cursor.execute(
        """SELECT hold FROM (SELECT crawl_id, array_agg(DISTINCT source) AS sources FROM held_changes
                             WHERE project_id = %s GROUP BY crawl_id) AS held,
                            jsonb_array_elements((SELECT holds FROM crawls WHERE id = crawl_id)) AS hold
           WHERE hold ->> 'source' = ANY(sources) ORDER BY hold ->> 'source'""",
        (project_id,),
    )
    return [Hold(**hold) for (hold,) in cursor.fetchall()]


def is_held(cursor: Cursor, project_id: int, url: str) -> bool:
    cursor.execute("SELECT FROM held_changes WHERE project_id = %s AND url = %s", (project_id, url))
    return cursor.rowcount > 0
