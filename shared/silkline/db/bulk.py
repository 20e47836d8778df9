"""Bulk inserts by binary COPY, which spares the server from parsing large values as hex."""

import io
import json
import struct
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from psycopg2.extensions import cursor as Cursor  # noqa: N812

_SIZE = struct.Struct("!i").pack
_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_INT4_OID = 23
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def _int4_array(values: Sequence[int]) -> bytes:
    cells = (part for value in values for part in (4, value))
    return struct.pack(f"!{5 + 2 * len(values)}i", 1, 0, _INT4_OID, len(values), 1, *cells)


_ENCODERS: dict[str, Callable[[Any], bytes]] = {
    "bool": struct.Struct("!?").pack,
    "int": _SIZE,
    "bigint": struct.Struct("!q").pack,
    "int[]": _int4_array,
    "smallint": struct.Struct("!h").pack,
    "jsonb": lambda value: b"\1" + json.dumps(value).encode(),
    "date": lambda day: _SIZE((day - _EPOCH.date()).days),
    "timestamptz": lambda moment: struct.pack("!q", (moment - _EPOCH) // timedelta(microseconds=1)),
    "text": str.encode,
    "bytea": bytes,
}


def copy_rows(cursor: Cursor, table: str, columns: str, rows: Iterable[Sequence[Any]]) -> None:
    """`columns` is written as in CREATE TABLE: "id bigint, name text"."""
    names, types = zip(*(column.split() for column in columns.split(",")), strict=True)
    encoders = [_ENCODERS[name] for name in types]
    width = struct.pack("!h", len(names))
    parts = [_HEADER]
    for row in rows:
        parts.append(width)
        for encode, value in zip(encoders, row, strict=True):
            if value is None:
                parts.append(_SIZE(-1))
            else:
                data = encode(value)
                parts += (_SIZE(len(data)), data)
    if len(parts) > 1:
        stream = io.BytesIO(b"".join([*parts, struct.pack("!h", -1)]))
        cursor.copy_expert(f"COPY {table} ({', '.join(names)}) FROM STDIN (FORMAT binary)", stream, 1 << 20)


def next_ids(cursor: Cursor, table: str, count: int) -> list[int]:
    """Ids for rows about to be copied in, since COPY returns none."""
    cursor.execute("SELECT nextval(%s) FROM generate_series(1, %s)", (f"{table}_id_seq", count))
    return [row[0] for row in cursor.fetchall()]


def records(rows: Iterable[dict[str, Any]]) -> str:
    """The argument of json_to_recordset, which is how one statement updates many rows."""
    return json.dumps(list(rows))
