"""The processes that crawl. One is alive for as long as its connection holds its lock."""

import os
import socket
from typing import NamedTuple

from silkline.db import Cursor
from silkline.db.locks import Lock, hold


class Worker(NamedTuple):
    machine: str
    pid: int
    pages: int
    pages_per_second: float


def register(session: Cursor) -> int:
    """Returns the id of a new worker, which lives as long as the connection of `session`."""
    session.execute("SELECT nextval('workers_id_seq')")
    worker_id: int = session.fetchall()[0][0]
    hold(session, Lock.WORKER, worker_id)  # before the row appears, or it would be taken for dead
    session.execute(
        "INSERT INTO workers (id, machine, pid) VALUES (%s, %s, %s)",
        (worker_id, socket.gethostname(), os.getpid()),
    )
    return worker_id


def is_registered(cursor: Cursor, worker_id: int) -> bool:
    cursor.execute("SELECT FROM workers WHERE id = %s", (worker_id,))
    return cursor.rowcount > 0


def report(session: Cursor, worker_id: int, pages: int, pages_per_second: float) -> None:
    """Saves a worker's progress, for showing to the user."""
    session.execute(
        "UPDATE workers SET pages = %s, pages_per_second = %s WHERE id = %s",
        (pages, pages_per_second, worker_id),
    )


def alive(cursor: Cursor) -> list[Worker]:
    cursor.execute(
        """SELECT machine, pid, pages, round(pages_per_second::numeric, 1)::float8 FROM workers
           WHERE id IN (SELECT objid::bigint FROM pg_locks
                        WHERE locktype = 'advisory' AND classid = %s AND mode = 'ShareLock'
                          AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
           ORDER BY id""",
        (int(Lock.WORKER),),
    )
    return [Worker(*row) for row in cursor.fetchall()]
