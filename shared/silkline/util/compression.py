"""Zstandard frames, with one context per thread because contexts are costly and not thread-safe."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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


@contextmanager
def decompressing(frames: Buffer) -> Iterator[Callable[[memoryview], int]]:
    """For frames that stand end to end. Gives a function that fills some space with the next bytes, and counts them."""
    with _contexts.decompressor.stream_reader(frames, read_across_frames=True) as reader:
        yield reader.readinto
