"""What a project may send to its sites, and which of their URLs it has been told to keep out."""

import math
from collections.abc import Collection

from psycopg2.extras import Json

from silkline.db import Cursor


def save_credentials(cursor: Cursor, project_id: int, origin: str, headers: dict[str, str]) -> None:
    """Empty `headers` forgets them."""
    cursor.execute(
        """INSERT INTO credentials VALUES (%s, %s, %s) ON CONFLICT (project_id, origin)
           DO UPDATE SET headers = excluded.headers, saved_at = now() WHERE credentials.headers <> excluded.headers""",
        (project_id, origin, Json(headers)),
    )


def seconds_since_change(cursor: Cursor, project_id: int) -> float:
    """Since the project's credentials last changed."""
    cursor.execute(
        "SELECT extract(epoch FROM now() - max(saved_at)) FROM credentials WHERE project_id = %s", (project_id,)
    )
    seconds = cursor.fetchall()[0][0]
    return math.inf if seconds is None else float(seconds)


def credentials(cursor: Cursor, project_id: int) -> dict[str, dict[str, str]]:
    """Request headers by origin. What was given for http also goes to its https form, never the reverse."""
    cursor.execute("SELECT origin, headers FROM credentials WHERE project_id = %s AND headers <> '{}'", (project_id,))
    given = dict(cursor.fetchall())
    return {origin.replace("http://", "https://", 1): headers for origin, headers in given.items()} | given


def set_removed(cursor: Cursor, project_id: int, url: str, removed: bool) -> None:
    cursor.execute("DELETE FROM removals WHERE project_id = %s AND url = %s", (project_id, url))
    if removed:
        cursor.execute("INSERT INTO removals VALUES (%s, %s)", (project_id, url))


def removed_among(cursor: Cursor, project_id: int, urls: Collection[str]) -> set[str]:
    cursor.execute(
        "SELECT url FROM removals WHERE project_id = %s AND url = ANY(string_to_array(%s, E'\\n'))",
        (project_id, "\n".join(urls)),
    )
    return {row[0] for row in cursor.fetchall()}
