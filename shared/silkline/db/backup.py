"""A whole installation as one stream, which any PostgreSQL that Silkline supports can load.

It is one Zstandard frame with a checksum. Inside, pieces stand behind their 4-byte lengths: a JSON header, then for
each table its binary COPY data, ended by an empty piece. pg_dump is not used, since it must match the server's version.
"""

import io
import json
import struct
from collections.abc import Callable
from typing import IO, Any

import psycopg2
import zstandard
from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor  # noqa: N812
from psycopg2.extensions import quote_ident

from silkline.db import catalogue, migrate
from silkline.db.locks import Lock, lock
from silkline.db.releases import refuse_newer, stored_versions
from silkline.errors import SilklineError, UsageError

_MAGIC = b"Silkline backup 1\n"
_SIZE = struct.Struct("!I")
_MAX_PIECE = 1 << 20
# An error of ours during a COPY comes back as its cancellation.
_BAD_DATA = (psycopg2.DataError, psycopg2.IntegrityError, errors.QueryCanceled)


def _holds_anything(cursor: Cursor) -> bool:
    cursor.execute("SELECT FROM projects UNION ALL SELECT FROM users LIMIT 1")
    return cursor.rowcount > 0


def _copy(cursor: Cursor, table: str, columns: list[str], direction: str) -> str:
    names = ", ".join(quote_ident(name, cursor) for name in columns)
    return f"COPY {quote_ident(table, cursor)} ({names}) {direction} (FORMAT binary)"


class _PieceWriter(io.RawIOBase):
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        piece = bytes(data[:_MAX_PIECE])
        self._write(_SIZE.pack(len(piece)) + piece)
        return len(piece)


def write_backup(cursor: Cursor, write: Callable[[bytes], object]) -> None:
    """Call it in a snapshot. Crawls may go on meanwhile."""
    if not _holds_anything(cursor):
        raise SilklineError("there is nothing to back up: check [storage] data_dir and [database]")
    formats, tables = stored_versions(cursor), catalogue.tables(cursor)
    schema = formats.pop("schema")
    header = {"sequences": catalogue.sequences(cursor), "schema": schema, "formats": formats, "tables": tables}
    packer = zstandard.ZstdCompressor(level=1, write_checksum=True).compressobj()
    write(_MAGIC)
    pieces = _PieceWriter(lambda data: write(packer.compress(data)))
    pieces.write(json.dumps(header).encode())
    for table, columns in tables.items():
        buffered = io.BufferedWriter(pieces, _MAX_PIECE)
        cursor.copy_expert(_copy(cursor, table, columns, "TO STDOUT"), buffered)
        buffered.detach()  # flushes it
        pieces.write(b"")
    write(packer.flush())


class _PieceReader:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._unpacker = zstandard.ZstdDecompressor().decompressobj()
        self._pending = bytearray()

    def read(self, _size: int = -1) -> bytes:
        (size,) = _SIZE.unpack(self._exactly(_SIZE.size))
        return self._exactly(size)

    def finish(self) -> None:
        """The checksum comes last."""
        while not self._unpacker.eof:
            self._fill()

    def _exactly(self, size: int) -> bytes:
        if size > _MAX_PIECE:
            raise EOFError
        while len(self._pending) < size:
            self._fill()
        taken = bytes(self._pending[:size])
        del self._pending[:size]
        return taken

    def _fill(self) -> None:
        if not (data := self._file.read(1 << 16)):
            raise EOFError
        self._pending += self._unpacker.decompress(data)


def read_backup(cursor: Cursor, file: IO[bytes]) -> None:
    """Call it in a transaction, so that a damaged file leaves nothing behind."""
    if file.read(len(_MAGIC)) != _MAGIC:
        raise UsageError("that is not a backup that this Silkline can read: give a file made by `silkline backup`")
    lock(cursor, Lock.MIGRATIONS)
    cursor.execute("LOCK projects, users")
    if _holds_anything(cursor):
        raise SilklineError(
            "this installation has projects or accounts, and a restore never overwrites: "
            "set [storage] data_dir or [database] name to an empty one"
        )
    pieces = _PieceReader(file)
    try:
        header = json.loads(pieces.read())
        refuse_newer({**header.get("formats", {}), "schema": header["schema"]})
        catalogue.drop_all(cursor)
        cursor.execute("DELETE FROM silkline_migrations")
        migrate.apply(cursor, up_to=header["schema"])
        if header["tables"].keys() != catalogue.tables(cursor).keys():
            raise ValueError("these are not the tables of that schema")
        for table in reversed(header["tables"]):  # a migration may have put rows in
            cursor.execute(f"DELETE FROM {quote_ident(table, cursor)}")
        for table in header["tables"]:
            cursor.copy_expert(_copy(cursor, table, header["tables"][table], "FROM STDIN"), pieces)  # type: ignore[arg-type]
        pieces.finish()
    except errors.DependentObjectsStillExist as error:
        raise SilklineError(
            "other objects in this database depend on Silkline's tables: drop them, or restore into an empty one"
        ) from error
    except (EOFError, KeyError, ValueError, zstandard.ZstdError, *_BAD_DATA) as error:
        raise SilklineError("the backup is damaged or cut off, and nothing was restored: copy it again") from error
    for name, value in header["sequences"].items():
        cursor.execute("SELECT setval(to_regclass(quote_ident(%s)), %s)", (name, value))
    migrate.apply(cursor)
    cursor.execute(f"ANALYZE {', '.join(quote_ident(table, cursor) for table in catalogue.tables(cursor))}")
