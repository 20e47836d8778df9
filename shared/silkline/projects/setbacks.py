"""Failures of each project's background steps. One that keeps failing sets its project aside until it is repaired."""

import zlib
from typing import Literal

from silkline.db import Cursor
from silkline.db.locks import Lock, lock, try_lock
from silkline.errors import SilklineError

Step = Literal["indexing", "merging", "closing a crawl", "upgrading", "moving"]
MAX_FAILURES = 3  # in a row
_PAUSE = "clock_timestamp() + interval '1 second'"


def is_due(cursor: Cursor, project_id: int, step: Step) -> bool:
    """False while the step waits after an attempt, or the project is set aside."""
    cursor.execute(
        "SELECT FROM setbacks WHERE project_id = %s AND (failures >= %s OR step = %s AND due_at > clock_timestamp())",
        (project_id, MAX_FAILURES, step),
    )
    return not cursor.rowcount


def hold(cursor: Cursor, project_id: int, step: Step) -> None:
    """For the transaction of an attempt, so that a slow one is not taken for dead."""
    lock(cursor, Lock.ATTEMPT, _key(project_id, step))


def try_hold(cursor: Cursor, project_id: int, step: Step) -> bool:
    """Takes the step's lock, unless another process is attempting it."""
    return try_lock(cursor, Lock.ATTEMPT, _key(project_id, step))


def _key(project_id: int, step: Step) -> int:
    return zlib.crc32(f"{project_id} {step}".encode()) >> 1


def was_cut_off(cursor: Cursor, project_id: int, step: Step) -> bool:
    """Whether the last attempt was never heard from, though the database stayed up."""
    cursor.execute(
        "SELECT FROM setbacks WHERE project_id = %s AND step = %s AND server_started_at = pg_postmaster_start_time()",
        (project_id, step),
    )
    return cursor.rowcount > 0


def note_attempt(cursor: Cursor, project_id: int, step: Step) -> None:
    """Written before the step runs, so that one which kills its process leaves a trace."""
    cursor.execute(
        f"""INSERT INTO setbacks (project_id, step, due_at, server_started_at)
            SELECT id, %s, {_PAUSE}, pg_postmaster_start_time() FROM projects WHERE id = %s
            ON CONFLICT (project_id, step)
            DO UPDATE SET due_at = excluded.due_at, server_started_at = excluded.server_started_at""",
        (step, project_id),
    )


def excuse(cursor: Cursor, project_id: int, step: Step) -> None:
    """Takes back an attempt, so that the step is due at once and no failure is counted."""
    cursor.execute(
        "UPDATE setbacks SET server_started_at = NULL, due_at = now() WHERE project_id = %s AND step = %s",
        (project_id, step),
    )


def note_failure(cursor: Cursor, project_id: int, step: Step, reason: str) -> None:
    """Counts a failure, and delays the next attempt."""
    cursor.execute(
        f"""INSERT INTO setbacks (project_id, step, failures, reason, due_at)
            SELECT id, %s, 1, %s, {_PAUSE} FROM projects WHERE id = %s
            ON CONFLICT (project_id, step) DO UPDATE SET failures = setbacks.failures + 1, reason = excluded.reason,
                due_at = excluded.due_at, server_started_at = NULL""",
        (step, reason, project_id),
    )


def clear(cursor: Cursor, project_id: int, step: Step | None = None) -> None:
    """Forgets the failures of one step, or of all."""
    cursor.execute("DELETE FROM setbacks WHERE project_id = %s AND step = coalesce(%s, step)", (project_id, step))


def set_aside(cursor: Cursor) -> dict[int, str]:
    """Each project that is, with the reason."""
    cursor.execute("SELECT project_id, step, reason FROM setbacks WHERE failures >= %s", (MAX_FAILURES,))
    return {project_id: f"{step} kept failing ({reason})" for project_id, step, reason in cursor.fetchall()}


def advice(cursor: Cursor, project_id: int) -> str | None:
    """Why the project is set aside and how to mend it, if it is."""
    reason = set_aside(cursor).get(project_id)
    return reason and f"{reason}: `silkline check --repair` rebuilds its index and brings it back"


def refuse_if_set_aside(cursor: Cursor, project_id: int) -> None:
    """For whoever would otherwise wait for it for ever."""
    if problem := advice(cursor, project_id):
        raise SilklineError(f"the project is set aside, since {problem}")
