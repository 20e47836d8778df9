"""A page's text, stored so that a snippet reads a few kilobytes of it, not the whole page.

A separator stands before every 32nd word, and every 1,024 words are compressed apart, so a
word's position leads straight to its frame and passage.
"""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from silkline.arrays import Ints
from silkline.compression import Buffer, compress, decompress
from silkline.extraction.model import Section

PASSAGE_WORDS = 32
FRAME_PASSAGES = 32
_SEPARATOR = "\x1f"


def pack_text(text: str, word_starts: Ints) -> tuple[bytes, list[int]]:
    """The frames end to end, and the offset at which each ends."""
    cuts = [0, *word_starts[PASSAGE_WORDS::PASSAGE_WORDS].tolist(), len(text)]
    passages = [text[start:end] for start, end in itertools.pairwise(cuts)]
    frames = [
        compress(_SEPARATOR.join(passages[first : first + FRAME_PASSAGES]).encode())
        for first in range(0, len(passages), FRAME_PASSAGES)
    ]
    return b"".join(frames), list(itertools.accumulate(map(len, frames)))


def passages_of(frames: Buffer, frame_ends: Sequence[int]) -> list[bytes]:
    return [
        passage
        for start, end in itertools.pairwise([0, *frame_ends])
        for passage in decompress(frames[start:end]).split(_SEPARATOR.encode())
    ]


def pack_sections(sections: Iterable[Section], word_starts: Ints) -> bytes:
    """The position of each section's first word, then the anchors."""
    linkable = [section for section in sections if section.anchor]
    positions = word_starts.searchsorted([section.offset for section in linkable])
    anchors = "\n".join(section.anchor for section in linkable)
    return compress(np.concatenate([[len(linkable)], positions]).astype("<u4").tobytes() + anchors.encode())


def anchor_at(packed: Buffer, position: int) -> str | None:
    data = decompress(packed)
    count = int.from_bytes(data[:4], "little")
    number = int(np.frombuffer(data, "<u4", count, 4).searchsorted(position, "right"))
    return data[4 + 4 * count :].split(b"\n", number)[number - 1].decode() if number else None
