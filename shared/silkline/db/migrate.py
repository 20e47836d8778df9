"""Applies the numbered files in `migrations/` that a database has not seen."""

from pathlib import Path

from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor  # noqa: N812

from silkline.db.locks import Lock, lock
from silkline.db.pool import Database
from silkline.errors import SilklineError

OLDEST_SERVER = 15
_FOLDER = Path(__file__).with_name("migrations")


def migrate(database: Database) -> None:
    files = {int(path.name.partition("_")[0]): path for path in sorted(_FOLDER.glob("*.sql"))}
    with database.snapshot() as cursor:
        _check_server(cursor)
        if _applied(cursor, newest_known=max(files)) == max(files):
            return
    try:
        with database.transaction() as cursor:
            lock(cursor, Lock.MIGRATIONS)
            cursor.execute("CREATE TABLE IF NOT EXISTS silkline_migrations (number int PRIMARY KEY)")
            applied = _applied(cursor, newest_known=max(files))
            for number, path in files.items():
                if number > applied:
                    cursor.execute(path.read_text(encoding="utf-8"))
                    cursor.execute("INSERT INTO silkline_migrations VALUES (%s)", (number,))
    except (errors.InsufficientPrivilege, errors.InvalidSchemaName, errors.DuplicateTable) as error:
        raise SilklineError(
            f"cannot create Silkline's tables ({error.diag.message_primary}): "
            "set [database] name to an empty database that [database] user owns"
        ) from error


def _applied(cursor: Cursor, newest_known: int) -> int:
    cursor.execute("SELECT to_regclass('silkline_migrations') IS NOT NULL")
    if not cursor.fetchall()[0][0]:
        return 0
    cursor.execute("SELECT coalesce(max(number), 0) FROM silkline_migrations")
    applied: int = cursor.fetchall()[0][0]
    if applied > newest_known:
        raise SilklineError("this database was written by a newer Silkline: upgrade Silkline to open it")
    return applied


def _check_server(cursor: Cursor) -> None:
    server = cursor.connection.info
    if server.server_version < OLDEST_SERVER * 10_000:
        raise SilklineError(f"PostgreSQL {server.server_version // 10_000} is too old: use {OLDEST_SERVER} or later")
    if (encoding := server.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise SilklineError(
            f"the database's encoding is {encoding}, which cannot hold every page: create it with ENCODING UTF8"
        )
