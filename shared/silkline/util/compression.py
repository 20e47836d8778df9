"""Zstandard frames, with one context per thread because contexts are costly and not thread-safe."""

import threading
from collections.abc import Iterable

import zstandard

Buffer = bytes | memoryview


class _Contexts(threading.local):
    def __init__(self) -> None:
        # Higher levels save a tenth of the space for several times the CPU.
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def compress(data: Buffer) -> bytes:
    return _contexts.compressor.compress(data)


def decompress(frame: Buffer) -> bytes:
    return _contexts.decompressor.decompress(frame)


def decompress_each(frames: Iterable[Buffer]) -> list[bytes]:
    return list(map(_contexts.decompressor.decompress, frames))
