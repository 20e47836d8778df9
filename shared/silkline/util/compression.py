"""Zstandard frames, with one context per thread because contexts are costly and not thread-safe."""

import threading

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


def decompress_into(space: memoryview, frames: Buffer) -> int:
    """Of frames that stand end to end. Returns how many bytes it wrote."""
    with _contexts.decompressor.stream_reader(frames, read_across_frames=True) as reader:
        return int(reader.readinto(space.cast("B")))
