"""Sketches by which duplicates of a page are recognised."""

import hashlib
import zlib

import numpy as np

from silkline.analysis.words import words_of

_BINS = 128
# With fewer distinct phrases than this, only an exact duplicate counts.
_MIN_FILLED_BINS = 40
# Of 128 bits, about 64 × (1 - Jaccard) differ, so this is a similarity of 0.9.
MAX_DIFFERING_BITS = 6
# Some sites name their home page as every page's canonical, so a similarity of about 0.4 is wanted even then.
MAX_DIFFERING_BITS_IF_CANONICAL = 40
_LONG_TEXT = 600
_PIECE_BYTES = 1 << 20  # hashed at a time, to bound memory
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_COPY_WORDS = frozenset("print printable printer friendly version view copy mirror amp".split())


def short_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def title_key(title: str) -> int:
    """Pages can be duplicates only if this is equal: reference pages often differ in little but their names."""
    words = words_of(title.lower())
    return short_hash(" ".join(word for word in words if word not in _COPY_WORDS or len(words) == 1))


def text_key(text: str) -> int:
    """Pages with the very same long text are duplicates whatever their titles."""
    data = text.encode()
    return zlib.crc32(data) << 32 | zlib.adler32(data) if len(text) >= _LONG_TEXT else 0


def sketch(text: str) -> tuple[int, int]:
    """One bit of the least hash in each of 128 bins, over the 16 bytes that follow each space.

    One-permutation hashing with b = 1: Li, Owen and Zhang, 2012.
    """
    encoded = text.encode()
    data = np.frombuffer(encoded + bytes(16), np.uint8)
    is_start = data == ord(" ")
    if np.count_nonzero(is_start) * 40 < len(encoded):  # a script without spaces
        is_start = data >= 0xC0
    eights = np.ndarray(len(data) - 7, "<u8", data.data, strides=(1,))
    empty = np.iinfo(np.uint64).max
    least = np.full(_BINS, empty, np.uint64)
    for first in range(0, len(encoded), _PIECE_BYTES):
        starts = is_start[first : first + _PIECE_BYTES].nonzero()[0] + first
        hashes = eights[starts] * _MIXERS[0]
        hashes = ((hashes >> np.uint64(29)) ^ hashes ^ eights[starts + 8]) * _MIXERS[1]
        hashes = ((hashes >> np.uint64(32)) ^ hashes) * _MIXERS[0]
        np.minimum.at(least, (hashes >> np.uint64(57)).view(np.int64), hashes)
    filled = least[least != empty]
    if len(filled) < _MIN_FILLED_BINS:
        bits = hashlib.blake2b(encoded, digest_size=_BINS // 8).digest()
    else:
        # An empty bin borrows from the next filled one, or short pages would all look alike.
        borrowed = filled[(least != empty).cumsum() % len(filled) - 1]
        bits = np.packbits(
            (borrowed >> (np.arange(_BINS, dtype=np.uint64) % np.uint64(24) + np.uint64(24))) & np.uint64(1) > 0
        ).tobytes()
    return int.from_bytes(bits[:8], "little"), int.from_bytes(bits[8:], "little")
