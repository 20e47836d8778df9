"""Ragged arrays: many short runs of integers kept end to end, with the size of each run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from silkline.util.compression import Buffer

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
_LONG_PLANES = 1 << 13  # bytes, past which whole planes are quicker than transposing


def run_starts(sizes: Ints) -> Ints:
    """The index at which each run begins."""
    starts: Ints = sizes.cumsum(dtype=np.int64) - sizes
    return starts


def run_sizes(starts: Ints, total: int) -> Ints:
    """Undoes `run_starts`."""
    sizes = np.empty_like(starts)
    np.subtract(starts[1:], starts[:-1], out=sizes[:-1])
    sizes[-1:] = total - starts[-1:]
    return sizes


def run_indices(starts: Ints, sizes: Ints) -> Ints:
    """Every index in the ranges [start, start + size), one range after another."""
    indices: Ints = (starts - run_starts(sizes)).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def changes(values: Ints) -> Ints:
    """The indices at which a run of equal values begins."""
    begins = np.empty(len(values), np.bool_)
    begins[:1] = True
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins.nonzero()[0]


def distinct(values: Ints) -> Ints:
    """In order. `np.unique` takes several times as long, and imports much."""
    values = np.sort(values)
    return values.take(changes(values))


def to_gaps(values: Ints, sizes: Ints) -> Ints:
    """Each rising, non-empty run as its first value and the steps after it."""
    gaps = values.astype(np.uint32)
    gaps[1:] -= values[:-1].astype(np.uint32, copy=False)
    starts = run_starts(sizes)
    gaps[starts] = values[starts]
    return gaps


def from_gaps(gaps: Ints, sizes: Ints, origins: Ints | int = 0) -> Ints:
    """Undoes `to_gaps`, and adds its origin to each run."""
    totals: Ints = gaps.astype(np.int64)
    totals.cumsum(out=totals)
    starts = run_starts(sizes)
    totals += (origins + gaps.take(starts) - totals.take(starts)).repeat(sizes)
    return totals


def to_planes(values: Ints) -> bytes:
    """32-bit values as all first bytes, then all second bytes, and so on.

    Small numbers leave the later planes zero, which compresses to almost nothing.
    """
    return np.ascontiguousarray(values, "<u4").view(np.uint8).reshape(-1, 4).T.tobytes()


def from_planes(data: Buffer) -> Ints:
    """Undoes `to_planes`."""
    planes = np.frombuffer(data, np.uint8).reshape(4, -1)
    if len(data) < _LONG_PLANES:
        return np.ascontiguousarray(planes.T).view("<u4").ravel()
    values: Ints = planes[0].astype(np.uint32)
    for byte in (1, 2, 3):
        if planes[byte].any():
            values |= np.left_shift(planes[byte], 8 * byte, dtype=np.uint32)
    return values
