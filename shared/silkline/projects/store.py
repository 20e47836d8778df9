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
