"""Limits on guessing. They are counted in the database, so they hold across servers and Lambdas."""

import hashlib

from silkline.db import Cursor, Database
from silkline.errors import TooManyAttemptsError

WINDOW_MINUTES = 15


def _key(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="replace")).digest()


def count(database: Database, limits: dict[str, int]) -> None:
    """Counts an attempt before it is made, so that many at once cannot slip through."""
    for name, limit in limits.items():
        with database.transaction() as cursor:
            cursor.execute(
                f"""DELETE FROM attempts WHERE key IN (SELECT key FROM attempts
                        WHERE since < now() - interval '{WINDOW_MINUTES} minutes' FOR UPDATE SKIP LOCKED);
                    INSERT INTO attempts VALUES (%s, 1, now())
                    ON CONFLICT (key) DO UPDATE SET count = attempts.count + 1 RETURNING count""",
                (_key(name),),
            )
            made = cursor.fetchall()[0][0]
        if made > limit:
            raise TooManyAttemptsError(f"too many attempts: try again in {WINDOW_MINUTES} minutes")


def take_back(cursor: Cursor, name: str) -> None:
    """Uncounts one attempt, since it succeeded."""
    cursor.execute("UPDATE attempts SET count = count - 1 WHERE key = %s", (_key(name),))


def forget(cursor: Cursor, name: str) -> None:
    """Resets the count."""
    cursor.execute("DELETE FROM attempts WHERE key = %s", (_key(name),))
