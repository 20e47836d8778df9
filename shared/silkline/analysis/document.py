"""A page as the indexer wants it: its distinct words, and each field as a run of their numbers."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from silkline.analysis.words import split_words
from silkline.arrays import Ints, from_planes, to_planes
from silkline.compression import Buffer, compress, decompress

POSITION_BITS = 23
MAX_FIELD_WORDS = 1 << POSITION_BITS


class Field(IntEnum):
    TITLE = 0
    HEADINGS = 1
    BODY = 2  # headings included


def numbering() -> defaultdict[str, int]:
    """A mapping that gives each new key the next number."""
    return defaultdict(itertools.count().__next__)


def numbers_of(words: Sequence[str], numbers: defaultdict[str, int]) -> Ints:
    return np.fromiter(map(numbers.__getitem__, words), np.uint32, len(words))


@dataclass(frozen=True)
class Document:
    vocabulary: list[str]
    lengths: Ints  # words in each field
    words: Ints  # the fields end to end

    @classmethod
    def of(cls, texts: dict[Field, str]) -> tuple[Self, Ints]:
        """Also gives the offset of each word of the body."""
        numbers = numbering()
        runs, starts = [], {}
        for field in Field:
            words, starts[field] = split_words(texts.get(field, ""))
            runs.append(numbers_of(words, numbers)[:MAX_FIELD_WORDS])
        lengths = np.array([len(run) for run in runs], np.uint32)
        return cls(list(numbers), lengths, np.concatenate(runs)), starts[Field.BODY]

    def pack(self) -> bytes:
        vocabulary = " ".join(self.vocabulary).encode()
        return compress(self.lengths.astype("<u4").tobytes() + to_planes(self.words) + vocabulary)

    @classmethod
    def unpack(cls, packed: Buffer) -> Self:
        data = decompress(packed)
        lengths = np.frombuffer(data, "<u4", len(Field))
        end = lengths.nbytes + 4 * int(lengths.sum())
        return cls(data[end:].decode().split(), lengths, from_planes(data[lengths.nbytes : end]))
