"""The start URLs of each project, with their rules."""

from collections.abc import Iterable
from datetime import datetime

from silkline.db import Cursor
from silkline.db.bulk import records
from silkline.model.rules import Rules, Source


def of(cursor: Cursor, project_id: int) -> list[Source]:
    cursor.execute("SELECT url, rules, origin, trusted FROM sources WHERE project_id = %s ORDER BY id", (project_id,))
    return [Source(url, Rules.from_json(rules), *rest) for url, rules, *rest in cursor.fetchall()]


def added_at(cursor: Cursor, project_id: int) -> dict[str, datetime]:
    cursor.execute("SELECT url, added_at FROM sources WHERE project_id = %s", (project_id,))
    return dict(cursor.fetchall())


def save(cursor: Cursor, project_id: int, given: Iterable[Source]) -> None:
    """A known source keeps its origin."""
    rows = {source.url: {**vars(source), "rules": source.rules.to_json()} for source in given}
    cursor.execute(
        """INSERT INTO sources AS old (project_id, url, rules, origin, trusted)
           SELECT %s, * FROM json_to_recordset(%s) AS (url text, rules jsonb, origin text, trusted bool)
           ON CONFLICT (project_id, url)
           DO UPDATE SET rules = excluded.rules, trusted = old.trusted OR excluded.trusted""",
        (project_id, records(rows.values())),
    )


def remove(cursor: Cursor, project_id: int, url: str) -> bool:
    cursor.execute("DELETE FROM sources WHERE project_id = %s AND url = %s", (project_id, url))
    return cursor.rowcount > 0


def status_text(status: str, reason: str | None) -> str:
    """How a source fared, for people. An off-topic one shows only its reason, which says so already."""
    return ": ".join(filter(None, (None if status == "off-topic" else status, reason)))
