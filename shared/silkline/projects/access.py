"""Which URLs a project has been told to keep out."""

from collections.abc import Collection

from silkline.db import Cursor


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
