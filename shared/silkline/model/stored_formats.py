"""The version of each stored format, and the mark by which a compressed value carries its own."""

from enum import StrEnum

from silkline.errors import SilklineError
from silkline.util.compression import Buffer, compress, decompress


class Stored(StrEnum):
    INDEX = "index"  # queued words, segments, and the analysis that makes their words
    TEXT = "text"
    LINKS = "links"
    LAYOUT = "layout"
    VECTORS = "vectors"  # their rows, and how a page is cut into passages


# What this release writes. It reads every earlier version, and rebuilds an index of an earlier one.
VERSIONS: dict[str, int] = {
    Stored.INDEX: 3,
    Stored.TEXT: 2,
    Stored.LINKS: 1,
    Stored.LAYOUT: 3,
    Stored.VECTORS: 1,
}

# The mark and a byte of version stand before the frame. Version 1 is a bare frame, which never begins so.
_MARK = b"SL"


class NewerDataError(SilklineError):
    def __init__(self) -> None:
        super().__init__("this data was written by a newer Silkline: upgrade Silkline to open it")


def readable(kind: Stored, version: int) -> int:
    if version > VERSIONS[kind]:
        raise NewerDataError
    return version


def pack(kind: Stored, data: Buffer) -> bytes:
    version = VERSIONS[kind]
    return (_MARK + bytes([version]) if version > 1 else b"") + compress(data)


def unpack(kind: Stored, packed: Buffer) -> tuple[int, bytes]:
    """The version, and the data."""
    version, frame = split(kind, packed)
    return version, decompress(frame)


def split(kind: Stored, packed: Buffer) -> tuple[int, Buffer]:
    """The version, and the frame."""
    head = bytes(packed[: len(_MARK) + 1])
    return (1, packed) if head[:-1] != _MARK else (readable(kind, head[-1]), packed[len(head) :])
