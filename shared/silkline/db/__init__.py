"""Connections, migrations and the embedded server. The stores own their tables' SQL."""

from psycopg2.extensions import cursor as Cursor  # noqa: N812

from silkline.db.pool import Database, RowGoneError, patiently

__all__ = ["Cursor", "Database", "RowGoneError", "patiently"]
