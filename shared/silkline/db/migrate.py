"""Applies the numbered files in `migrations/` that a database has not seen."""

import re
from pathlib import Path

from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor  # noqa: N812

from silkline.db.locks import Lock, lock
from silkline.db.pool import Database
from silkline.errors import SilklineError

OLDEST_SERVER = 15
_FOLDER = Path(__file__).with_name("migrations")


def _files() -> dict[int, Path]:
    return {int(path.name.partition("_")[0]): path for path in sorted(_FOLDER.glob("*.sql"))}


def table_names() -> list[str]:
    """Every table that any migration makes."""
    return re.findall(r"^CREATE TABLE (\w+)", "\n".join(path.read_text("utf-8") for path in _files().values()), re.M)


def migrate(database: Database) -> None:
    with database.snapshot() as cursor:
        _check_server(cursor)
        if applied(cursor) == max(_files()):
            return
    try:
        with database.transaction() as cursor:
            lock(cursor, Lock.MIGRATIONS)
            cursor.execute("CREATE TABLE IF NOT EXISTS silkline_migrations (number int PRIMARY KEY)")
            apply(cursor)
    except (errors.InsufficientPrivilege, errors.InvalidSchemaName, errors.DuplicateTable) as error:
        raise SilklineError(
            f"cannot create Silkline's tables ({error.diag.message_primary}): "
            "set [database] name to an empty database that [database] user owns"
        ) from error


def apply(cursor: Cursor, up_to: int | None = None) -> None:
    done, last = applied(cursor), _known(up_to or max(_files()))
    for number, path in _files().items():
        if done < number <= last:
            cursor.execute(path.read_text(encoding="utf-8"))
            cursor.execute("INSERT INTO silkline_migrations VALUES (%s)", (number,))


def applied(cursor: Cursor) -> int:
    cursor.execute("SELECT to_regclass('silkline_migrations') IS NOT NULL")
    if not cursor.fetchall()[0][0]:
        return 0
    cursor.execute("SELECT coalesce(max(number), 0) FROM silkline_migrations")
    return _known(cursor.fetchall()[0][0])


def _known(number: int) -> int:
    if number > max(_files()):
        raise SilklineError("this data was written by a newer Silkline: upgrade Silkline to open it")
    return number


def _check_server(cursor: Cursor) -> None:
    server = cursor.connection.info
    if server.server_version < OLDEST_SERVER * 10_000:
        raise SilklineError(f"PostgreSQL {server.server_version // 10_000} is too old: use {OLDEST_SERVER} or later")
    if (encoding := server.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise SilklineError(
            f"the database's encoding is {encoding}, which cannot hold every page: create it with ENCODING UTF8"
        )
