"""Answers that other projects got lately, which a crawl may use instead of asking the site."""

from collections.abc import Collection
from typing import NamedTuple

from silkline.db import Cursor
from silkline.frontier.entries import Verdict


class Answer(NamedTuple):
    project_id: int
    verdict: Verdict


def recent_answers(
    cursor: Cursor, project_id: int, home_id: int, urls: Collection[str], seconds: float, signed_in: list[str]
) -> dict[str, Answer]:
    """A cache hit passes no guard, so an answer leaves its home project only if it is `shareable`.

    A download's home is the project that it was made for. For the origins in `signed_in`, an anonymous answer is
    no use.
    """
    cursor.execute(
        """SELECT wanted, found.* FROM string_to_table(%(urls)s, E'\\n') AS wanted,
           LATERAL (SELECT project_id, state, status, reason, location, etag, last_modified, shareable, checked_at::text
                    FROM urls
                    WHERE url = wanted AND checked_at > now() - %(seconds)s * interval '1 second'
                      AND project_id <> %(project)s
                      AND (state IN ('fetched', 'redirected') OR status IN (404, 410)
                           OR state = 'skipped' AND status = 200)
                      AND NOT is_sitemap
                      AND (shareable AND origin <> ALL(%(signed_in)s::text[])
                           OR %(home)s = (SELECT coalesce(home_id, id) FROM projects WHERE id = project_id))
                    ORDER BY checked_at DESC LIMIT 1) AS found""",
        {"urls": "\n".join(urls), "seconds": seconds, "project": project_id, "home": home_id, "signed_in": signed_in},
    )
    return {
        url: Answer(owner, Verdict(*answer, shareable=shareable, checked_at=checked_at))  # type: ignore[misc]
        for url, owner, *answer, shareable, checked_at in cursor.fetchall()
    }
