"""A page's text, stored so that a snippet reads a few kilobytes of it, not the whole page.

A separator stands before every 32nd word, and every 1,024 words are compressed apart, so a
word's position leads straight to its frame and stretch. A frame ends with its sections' anchors.
"""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from silkline.extraction.model import Section
from silkline.model.stored_formats import Stored, pack, unpack
from silkline.util.arrays import Ints
from silkline.util.compression import Buffer

STRETCH_WORDS = 32
FRAME_STRETCHES = 32
FRAME_WORDS = STRETCH_WORDS * FRAME_STRETCHES
_STRETCH_END, _TEXT_END = "\x1f", "\x1e"


def pack_text(text: str, word_starts: Ints, sections: Iterable[Section]) -> tuple[bytes, list[int]]:
    """The frames end to end, and the offset at which each ends."""
    cuts = [0, *word_starts[STRETCH_WORDS::STRETCH_WORDS].tolist(), len(text)]
    stretches = [text[start:end] for start, end in itertools.pairwise(cuts)]
    linkable = [section for section in sections if section.anchor]
    positions = word_starts.searchsorted([section.offset for section in linkable]).tolist()
    anchors = [f"{position} {section.anchor}" for position, section in zip(positions, linkable, strict=True)]
    frames = []
    for first in range(0, len(stretches), FRAME_STRETCHES):
        word = first * STRETCH_WORDS
        own = anchors[max(bisect_right(positions, word) - 1, 0) : bisect_left(positions, word + FRAME_WORDS)]
        frame = _STRETCH_END.join(stretches[first : first + FRAME_STRETCHES]) + _TEXT_END + "\n".join(own)
        frames.append(pack(Stored.TEXT, frame.encode()))
    return b"".join(frames), list(itertools.accumulate(map(len, frames)))


def unpack_frames(frames: Buffer, frame_ends: Sequence[int]) -> tuple[list[bytes], list[bytes]]:
    """The stretches, and the anchors for `anchor_at`."""
    stretches, anchors = [], []
    for start, end in itertools.pairwise([0, *frame_ends]):
        text, _, tail = unpack(Stored.TEXT, frames[start:end])[1].rpartition(_TEXT_END.encode())
        stretches += text.split(_STRETCH_END.encode())
        anchors += tail.splitlines()
    return stretches, anchors


def unpack_text(frames: Buffer, frame_ends: Sequence[int]) -> str:
    return b"".join(unpack_frames(frames, frame_ends)[0]).decode()


def anchor_at(anchors: list[bytes], position: int) -> str | None:
    number = bisect_right(anchors, position, key=lambda line: int(line.partition(b" ")[0]))
    return anchors[number - 1].partition(b" ")[2].decode() if number else None
