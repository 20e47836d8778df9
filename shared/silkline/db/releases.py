"""Keeps a program off the data of a later release, which it would misread or spoil."""

from collections.abc import Mapping
from pathlib import Path

from psycopg2.extensions import cursor as Cursor  # noqa: N812

from silkline.model.stored_formats import VERSIONS, NewerDataError

MIGRATIONS = {
    int(path.name.partition("_")[0]): path for path in sorted(Path(__file__).with_name("migrations").glob("*.sql"))
}
STORED_VERSIONS = (
    "SELECT name, version FROM silkline_formats UNION ALL SELECT 'schema', max(number) FROM silkline_migrations"
)


def own_versions() -> dict[str, int]:
    """The versions of the schema and the stored formats that this program writes."""
    return {**VERSIONS, "schema": max(MIGRATIONS)}


def refuse_newer(versions: Mapping[str, int]) -> None:
    own = own_versions()
    if any(version > own.get(name, 0) for name, version in versions.items()):
        raise NewerDataError


def stored_versions(cursor: Cursor) -> dict[str, int]:
    """Raises if any is newer than this program."""
    cursor.execute(STORED_VERSIONS)
    refuse_newer(versions := dict(cursor.fetchall()))
    return versions
