"""When there will next be work that nobody has asked for, so that it starts on time and a database may sleep.

Whatever is done by the clock needs its line here.
"""

from silkline.config import Settings
from silkline.db import Cursor
from silkline.index.cluster import indexes
from silkline.indexing.storage import download_seconds
from silkline.pages.changes import UNDO_DAYS
from silkline.projects import store as projects
from silkline.projects.alerts import store as alerts
from silkline.worker.demand import has_embedding, is_needed

_IS_IDLE = "NOT EXISTS (SELECT FROM crawls WHERE project_id = projects.id AND state IN ('running', 'closing'))"
# Each query gives a time, or NULL.
_JOBS = {
    "a scheduled run": f"""SELECT min(greatest(next_run_at, next_attempt_at)) FROM projects
        WHERE next_run_at IS NOT NULL AND {_IS_IDLE}""",
    "a task that was put off": "SELECT min(due_at) FROM tasks WHERE attempts = 0",
    "OpenSearch to be asked again": indexes.NEXT_TRY,
}
_UPKEEP = {
    "searches to count": "SELECT now() FROM search_events LIMIT 1",
    "insights to expire": "SELECT (min(day) + %(insight_days)s)::timestamp AT TIME ZONE 'UTC' FROM search_days",
    "changes too old to undo": f"""SELECT min(finished_at) + interval '{UNDO_DAYS} days' FROM crawls
        WHERE EXISTS (SELECT FROM page_changes WHERE crawl_id = crawls.id)""",
    "a download to free": f"""SELECT min((SELECT max(coalesce(finished_at, started_at)) FROM crawls
                                          WHERE project_id = projects.id)) + %(download_seconds)s * interval '1 s'
        FROM projects WHERE home_id IS NOT NULL AND {_IS_IDLE}""",
    # At its own pace, a model that never loads would never let the database sleep.
    "embedding to try again": "SELECT now() + interval '1 day' FROM vector_sets WHERE retry_at > now() LIMIT 1",
}


def seconds_to_job(cursor: Cursor) -> float | None:
    """Until a run, an alert or a task is due. It is 0 if one is now, and None if none will be."""
    return _least(_seconds_to(cursor, _JOBS), alerts.seconds_to_next(cursor))


def seconds_to_work(cursor: Cursor, settings: Settings) -> float | None:
    """Of any kind. None if there will be none until someone uses the installation."""
    if is_needed(cursor) or has_embedding(cursor, settings) or projects.need_attention(cursor):
        return 0
    values = {"insight_days": settings.insights.days, "download_seconds": download_seconds(settings)}
    return _least(seconds_to_job(cursor), _seconds_to(cursor, _UPKEEP, **values))


def _seconds_to(cursor: Cursor, queries: dict[str, str], **values: float) -> float | None:
    times = ", ".join(f"({query})" for query in queries.values())
    # A time may be -infinity, from which no time can be subtracted.
    cursor.execute(f"SELECT (extract(epoch FROM least({times})) - extract(epoch FROM now()))::float8", values)
    seconds: float | None = cursor.fetchall()[0][0]
    return seconds and max(seconds, 0)


def _least(*waits: float | None) -> float | None:
    return min((wait for wait in waits if wait is not None), default=None)
