"""A small pool of PostgreSQL connections, and the transactions that run on it."""

import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import psycopg2
from psycopg2 import errors
from psycopg2.extensions import TRANSACTION_STATUS_IDLE, connection
from psycopg2.extensions import cursor as Cursor  # noqa: N812

from silkline.config.schema import DatabaseSettings
from silkline.db.releases import STORED_VERSIONS, refuse_newer
from silkline.errors import DatabaseBusyError, DatabaseUnavailableError, DiskFullError

T = TypeVar("T")

_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_MAX_IDLE_CONNECTIONS = 8
_RACE_ATTEMPTS = 6
OUTAGE_SECONDS = 60
# What a transaction meets when another one got there first.
_RACES = (errors.DeadlockDetected, errors.UniqueViolation, errors.ForeignKeyViolation)
# The server is going down, has become a standby, or is a standby that has cancelled our read.
_LOSSES = (errors.AdminShutdown, errors.CrashShutdown, errors.ReadOnlySqlTransaction, errors.SerializationFailure)
# A failed connection carries no error code. A paused Aurora shows as a time-out.
_BUSY = re.compile("too many|connection slots|starting up|not yet accepting|timeout expired")
# Our statements look rows up by key, in tables that can grow a thousandfold before they are
# analysed. Left free, the planner trusts the old statistics and reads whole tables.
_SESSION_SETUP = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan; SET TIME ZONE 'UTC'; SET silkline.checks_versions = on
"""


class RowGoneError(Exception):
    """See `Database.reading`."""


class Database:
    def __init__(self, address: Callable[[], DatabaseSettings], admit: Callable[[Cursor], None] | None = None) -> None:
        """`address` is asked before each new connection, since a password may have changed.

        `admit` is shown each new connection, and may refuse it by raising.
        """
        self._admit = admit
        self.address = address
        self._idle: list[connection] = []
        self._guard = threading.Lock()

    def replica(self) -> "Database":
        return Database(lambda: replace(own := self.address(), host=own.replica), self._admit)

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        """Refuses to begin once a newer release has opened the database. Asking costs no round trip."""
        with self._run(f"{_BEGIN}; {STORED_VERSIONS}") as cursor:
            refuse_newer(dict(cursor.fetchall()))
            yield cursor

    def migration(self) -> AbstractContextManager[Cursor]:
        """A transaction on a database that may have no tables yet."""
        return self._run(_BEGIN)

    def snapshot(self) -> AbstractContextManager[Cursor]:
        """A read-only transaction that sees the database as it was at its first statement."""
        return self._run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def reading(self, work: Callable[[Cursor], T]) -> T:
        """Runs reads of rows that never change, sparing the round trips of a transaction.

        If a row has been deleted meanwhile, `work` raises RowGoneError and runs again in a snapshot.
        """
        link = self._take_idle()
        if link is not None:
            try:
                with suppress(RowGoneError, DatabaseUnavailableError), _reporting_loss(link):
                    return work(link.cursor())
            finally:
                self._give_back(link)
        with self.snapshot() as cursor:
            return work(cursor)

    def retrying(self, work: Callable[[Cursor], T]) -> T:
        """Runs `work` in a transaction, and again if it loses a race with another."""
        for attempt in range(1, _RACE_ATTEMPTS):
            with suppress(*_RACES), self.transaction() as cursor:
                return work(cursor)
            time.sleep(random.uniform(0, 0.02 * attempt))
        with self.transaction() as cursor:
            return work(cursor)

    @contextmanager
    def session(self) -> Iterator[Cursor]:
        """A connection of its own, outside any transaction, for locks that end with the process."""
        link = self._connect()
        try:
            with _reporting_loss(link):
                yield link.cursor()
        finally:
            link.close()

    def close(self) -> None:
        with self._guard:
            idle, self._idle = self._idle, []
        for link in idle:
            link.close()

    @contextmanager
    def _run(self, begin: str) -> Iterator[Cursor]:
        link, cursor = self._begin(begin)
        try:
            with _reporting_loss(link), cursor:
                yield cursor
                cursor.execute("COMMIT")
        finally:
            self._give_back(link)

    def _begin(self, begin: str) -> tuple[connection, Cursor]:
        while True:
            pooled = self._take_idle()
            link = pooled or self._connect()
            try:
                with _reporting_loss(link):
                    (cursor := link.cursor()).execute(begin)
            except DatabaseUnavailableError:
                if pooled is None:  # an idle connection may simply have been dropped
                    raise
            except BaseException:
                link.close()
                raise
            else:
                return link, cursor

    def _connect(self) -> connection:
        link = connect(self.address())
        try:
            if self._admit is not None:
                with _reporting_loss(link):
                    self._admit(link.cursor())
        except BaseException:
            link.close()
            raise
        return link

    def _take_idle(self) -> connection | None:
        with self._guard:
            return self._idle.pop() if self._idle else None

    def _give_back(self, link: connection) -> None:
        with suppress(psycopg2.Error):
            if link.info.transaction_status != TRANSACTION_STATUS_IDLE:
                link.cursor().execute("ROLLBACK")
            with self._guard:
                if len(self._idle) < _MAX_IDLE_CONNECTIONS:
                    self._idle.append(link)
                    return
        link.close()


def patiently(work: Callable[[], T]) -> T:
    """Tries again through a restart or a failover. `work` must be safe to repeat."""
    deadline = time.monotonic() + OUTAGE_SECONDS
    while time.monotonic() < deadline:
        with suppress(DatabaseUnavailableError):
            return work()
        time.sleep(0.3)
    return work()


def _endpoints(address: DatabaseSettings) -> list[tuple[str, str]]:
    """`host` is a socket's folder, or one or more servers that may each have their own port."""
    found = []
    for item in [address.host] if address.host.startswith("/") else re.findall(r"[^\s,;]+", address.host):
        with_port = re.fullmatch(r"(\[.*\]|[^:/]*):(\d+)", item)
        found.append(
            ((with_port[1] if with_port else item).strip("[]"), with_port[2] if with_port else str(address.port))
        )
    return found or [(address.host, str(address.port))]


def connect(address: DatabaseSettings) -> connection:
    hosts, ports = zip(*(endpoints := _endpoints(address)), strict=True)
    try:
        link = psycopg2.connect(
            host=",".join(hosts),
            port=",".join(ports),
            target_session_attrs="any" if address.host == address.replica else "read-write",
            dbname=address.name,
            user=address.user or None,
            password=address.password or None,
            sslmode=address.sslmode,
            sslrootcert=_authorities(address),
            application_name="silkline",
            client_encoding="UTF8",
            connect_timeout=5,
            keepalives_idle=30,
            keepalives_interval=5,
            tcp_user_timeout=30_000,
        )
        link.autocommit = True
        link.cursor().execute(_SESSION_SETUP)
    except psycopg2.OperationalError as error:
        cause = _first_line(error).rpartition("failed: ")[2].removeprefix("FATAL:").strip()
        raise (DatabaseBusyError if _BUSY.search(cause) else DatabaseUnavailableError)(
            f"cannot use PostgreSQL at {', '.join(map(':'.join, endpoints))} ({cause}): check that it runs and "
            "that [database] in config.ini is right, or leave host empty for the embedded server"
        ) from error
    return link


def _authorities(address: DatabaseSettings) -> str | None:
    if not address.sslmode.startswith("verify"):
        return None
    import certifi

    return str(address.ca_file or os.environ.get("PGSSLROOTCERT") or certifi.where())


@contextmanager
def _reporting_loss(link: connection) -> Iterator[None]:
    try:
        yield
    except errors.DiskFull as error:
        raise DiskFullError("the database's disk is full: free some space") from error
    except psycopg2.Error as error:
        if link.closed or isinstance(error, _LOSSES):
            link.close()
            raise DatabaseUnavailableError(
                f"lost the connection to PostgreSQL ({_first_line(error)}): check that it runs, and try again"
            ) from error
        raise


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
