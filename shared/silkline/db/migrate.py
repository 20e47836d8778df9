"""Applies the numbered files in `migrations/` that a database has not seen, and records the formats in use."""

from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor  # noqa: N812

from silkline.db import catalogue
from silkline.db.locks import Lock, lock
from silkline.db.pool import Database
from silkline.db.releases import MIGRATIONS, own_versions, refuse_newer, stored_versions
from silkline.errors import SilklineError
from silkline.model.stored_formats import VERSIONS

OLDEST_SERVER = 15
# No migration makes these, and no backup holds them.
_BOOKS = """CREATE TABLE IF NOT EXISTS silkline_migrations (number int PRIMARY KEY);
            CREATE TABLE IF NOT EXISTS silkline_formats (name text PRIMARY KEY, version int NOT NULL)"""


def migrate(database: Database) -> None:
    with database.snapshot() as cursor:
        _check_server(cursor)
        if applied(cursor) == max(MIGRATIONS) and stored_versions(cursor) == own_versions():
            return
    try:
        with database.migration() as cursor:
            lock(cursor, Lock.MIGRATIONS)
            cursor.execute(_BOOKS)
            apply(cursor)
            stored_versions(cursor)  # a newer release may have come first
            cursor.executemany(
                """INSERT INTO silkline_formats VALUES (%s, %s)
                   ON CONFLICT (name) DO UPDATE SET version = excluded.version""",
                list(VERSIONS.items()),
            )
    except (errors.InsufficientPrivilege, errors.InvalidSchemaName, errors.DuplicateTable) as error:
        raise SilklineError(
            f"cannot create Silkline's tables ({error.diag.message_primary}): "
            "set [database] name to an empty database that [database] user owns"
        ) from error


def apply(cursor: Cursor, up_to: int | None = None) -> None:
    """Runs the missing migrations in the caller's transaction."""
    done, last = applied(cursor), _known(up_to or max(MIGRATIONS))
    with catalogue.claiming(cursor):
        for number, path in MIGRATIONS.items():
            if done < number <= last:
                cursor.execute(path.read_text(encoding="utf-8"))
                cursor.execute("INSERT INTO silkline_migrations VALUES (%s)", (number,))


def applied(cursor: Cursor) -> int:
    """The number of the last migration that has run."""
    cursor.execute("SELECT to_regclass('silkline_migrations') IS NOT NULL")
    if not cursor.fetchall()[0][0]:
        return 0
    cursor.execute("SELECT coalesce(max(number), 0) FROM silkline_migrations")
    return _known(cursor.fetchall()[0][0])


def _known(number: int) -> int:
    refuse_newer({"schema": number})
    return number


def _check_server(cursor: Cursor) -> None:
    server = cursor.connection.info
    if server.server_version < OLDEST_SERVER * 10_000:
        raise SilklineError(f"PostgreSQL {server.server_version // 10_000} is too old: use {OLDEST_SERVER} or later")
    if (encoding := server.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise SilklineError(
            f"the database's encoding is {encoding}, which cannot hold every page: create it with ENCODING UTF8"
        )
