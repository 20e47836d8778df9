"""Advisory locks, listed in one place so that no two uses share a key."""

from enum import IntEnum

from psycopg2.extensions import cursor as Cursor  # noqa: N812


class Lock(IntEnum):
    MIGRATIONS = 0x511C0
    FRONTIER = 0x511C1
    WORKER = 0x511C2  # by worker, for as long as its process lives
    CRAWL_OWNER = 0x511C3  # by crawl, shared between the commands that wait for it
    MANIFEST = 0x511C4  # by project
    MERGE = 0x511C5  # by project
    CLOSING = 0x511C6  # by project
    CONNECTION = 0x511C7  # by place in the Lambdas' budget
    ACCOUNTS = 0x511C8
    ATTEMPT = 0x511C9  # by project and step
    EMBEDDING = 0x511CA  # by project
    INSIGHTS = 0x511CB  # by project
    SHIPPING = 0x511CC  # by index in the cluster
    SCAN = 0x511D1  # by file and page


def lock(cursor: Cursor, kind: Lock, key: int = 0) -> None:
    """Waits for the lock and holds it to the end of the transaction."""
    cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", (int(kind), key))


def try_lock(cursor: Cursor, kind: Lock, key: int = 0) -> bool:
    cursor.execute("SELECT pg_try_advisory_xact_lock(%s, %s)", (int(kind), key))
    return bool(cursor.fetchall()[0][0])


def hold(session: Cursor, kind: Lock, key: int) -> None:
    """Holds a shared lock until the connection ends, so that `try_lock` tells whether its holder lives."""
    session.execute("SELECT pg_advisory_lock_shared(%s, %s)", (int(kind), key))


def release(session: Cursor, kind: Lock, key: int) -> None:
    session.execute("SELECT pg_advisory_unlock_shared(%s, %s)", (int(kind), key))
