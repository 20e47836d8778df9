"""Answers that other projects got lately, which a crawl may use instead of asking the site."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from silkline.db import Cursor
from silkline.db.bulk import records
from silkline.frontier.entries import OLDER_VERSION, FetchStatus


class Answer(NamedTuple):
    """A recent result for a URL, and the project that has its page."""

    project_id: int
    fetch_status: FetchStatus


def recent_answers(
    cursor: Cursor,
    project_id: int,
    urls: Collection[str],
    seconds: float,
    signed_in: list[str],
    family: list[int],
    barred: list[tuple[int, str, datetime]],
) -> dict[str, Answer]:
    """A cache hit passes no guard, so an answer must be `shareable`, or come from one of the projects in `family`.

    The last three arguments are those of `credentials.cache_rights`.
    """
    cursor.execute(
        """WITH barred AS MATERIALIZED (
               SELECT * FROM json_to_recordset(%(barred)s) AS (project_id int, origin text, until timestamptz))
           SELECT wanted, found.* FROM string_to_table(%(urls)s, E'\\n') AS wanted,
           LATERAL (SELECT project_id, state, status, reason, location, etag, last_modified, shareable, checked_at::text
                    FROM urls
                    WHERE url = wanted AND checked_at > now() - %(seconds)s * interval '1 second'
                      AND project_id <> %(project)s
                      AND (state IN ('fetched', 'redirected') OR status IN (404, 410)
                           OR state = 'skipped' AND status = 200)
                      AND NOT is_sitemap AND NOT starts_with(coalesce(reason, ''), %(older)s)
                      AND (shareable AND origin <> ALL(%(signed_in)s::text[]) OR project_id = ANY(%(family)s::int[]))
                      AND NOT EXISTS (SELECT FROM barred WHERE barred.project_id = urls.project_id
                                      AND barred.origin = urls.origin AND checked_at <= until)
                    ORDER BY checked_at DESC, project_id LIMIT 1) AS found""",
        {
            "urls": "\n".join(urls),
            "seconds": seconds,
            "project": project_id,
            "older": OLDER_VERSION,
            "signed_in": signed_in,
            "family": family,
            "barred": records({"project_id": of, "origin": at, "until": str(until)} for of, at, until in barred),
        },
    )
    return {
        url: Answer(owner, FetchStatus(*answer, shareable=shareable, checked_at=checked_at))  # type: ignore[misc]
        for url, owner, *answer, shareable, checked_at in cursor.fetchall()
    }
