"""Reads values as PostgreSQL's own bytes. An ordinary query sends `bytea` in hex, which takes three times as long."""

import io
import struct

from psycopg2.extensions import cursor as Cursor  # noqa: N812

_HEADER_BYTES = 19
_FIELDS, _SIZE = struct.Struct(">h"), struct.Struct(">i")


def read_binary(cursor: Cursor, query: str) -> list[bytes | None]:
    """The values of all rows, one after another. COPY takes no parameters, so `query` must hold only numbers."""
    cursor.copy_expert(f"COPY ({query}) TO STDOUT (FORMAT binary)", stream := io.BytesIO())
    stream.seek(_HEADER_BYTES)
    read, values = stream.read, []
    while (fields := _FIELDS.unpack(read(2))[0]) > 0:
        for _ in range(fields):
            (size,) = _SIZE.unpack(read(4))
            values.append(read(size) if size >= 0 else None)
    return values
