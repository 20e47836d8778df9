import re
from collections.abc import Iterable

from psycopg2.extras import Json

from silkline.db import Cursor
from silkline.db.prepared import Prepared
from silkline.errors import UsageError
from silkline.rules import Rules, Source

_NAME = re.compile(r"\w(?:[\w .-]{0,62}\w)?")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name[:80]!r} cannot name a project: use up to 64 letters and digits, with spaces, . - or _ between"
        )


def find(cursor: Cursor, name: str) -> int | None:
    if not _NAME.fullmatch(name):
        return None
    cursor.execute("SELECT id FROM projects WHERE name = %s", (name,))
    row = cursor.fetchone()
    return row[0] if row else None


_SEARCHABLE = Prepared(
    """SELECT id, coalesce((SELECT generation FROM manifests WHERE project_id = id), 0)
       FROM projects WHERE name = $1"""
)


def with_generation(cursor: Cursor, name: str) -> tuple[tuple[int, int], ...]:
    """The project's id and how often its index has changed: all that a search must ask every time."""
    return tuple(_SEARCHABLE.rows(cursor, name)) if _NAME.fullmatch(name) else ()


def ensure(cursor: Cursor, name: str) -> int:
    check_name(name)
    if (found := find(cursor, name)) is not None:
        return found
    cursor.execute(
        "INSERT INTO projects (name) VALUES (%s) ON CONFLICT (name) DO UPDATE SET name = %s RETURNING id",
        (name, name),
    )
    return int(cursor.fetchall()[0][0])


def create_download(cursor: Cursor, home_id: int) -> int:
    """Its name is one that no one can ask for."""
    cursor.execute(
        "INSERT INTO projects (name, home_id) VALUES ('~' || gen_random_uuid(), %s) RETURNING id", (home_id,)
    )
    return int(cursor.fetchall()[0][0])


def downloads_of(cursor: Cursor, home_id: int) -> list[int]:
    cursor.execute("SELECT id FROM projects WHERE home_id = %s", (home_id,))
    return [row[0] for row in cursor.fetchall()]


def old_downloads(cursor: Cursor, seconds: float) -> list[int]:
    cursor.execute(
        """SELECT id FROM projects WHERE home_id IS NOT NULL AND NOT EXISTS (
               SELECT FROM crawls WHERE project_id = projects.id
               AND (state IN ('running', 'closing')
                    OR coalesce(finished_at, started_at) > now() - %s * interval '1 s'))""",
        (seconds,),
    )
    return [row[0] for row in cursor.fetchall()]


def delete(cursor: Cursor, project_id: int) -> None:
    cursor.execute("DELETE FROM projects WHERE id = %s", (project_id,))


def names(cursor: Cursor, ids: Iterable[int]) -> dict[int, str]:
    cursor.execute("SELECT id, name FROM projects WHERE id = ANY(%s::int[])", (list(ids),))
    return dict(cursor.fetchall())


def sources(cursor: Cursor, project_id: int) -> list[Source]:
    cursor.execute("SELECT url, rules FROM sources WHERE project_id = %s ORDER BY id", (project_id,))
    return [Source(url, Rules.from_json(rules)) for url, rules in cursor.fetchall()]


def save_sources(cursor: Cursor, project_id: int, given: list[Source]) -> None:
    cursor.executemany(
        """INSERT INTO sources (project_id, url, rules) VALUES (%s, %s, %s)
           ON CONFLICT (project_id, url) DO UPDATE SET rules = excluded.rules""",
        [(project_id, source.url, Json(source.rules.to_json())) for source in given],
    )
