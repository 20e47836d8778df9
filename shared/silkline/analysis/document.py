"""A page as the indexer wants it: its distinct words, and each field as a run of their numbers."""

import dataclasses
import itertools
import json
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from silkline.analysis.document_values import DocumentValues, Facets
from silkline.analysis.words import number_words
from silkline.model.stored_formats import VERSIONS, Stored, pack, unpack
from silkline.util.arrays import Ints, from_planes, to_planes
from silkline.util.compression import Buffer

POSITION_BITS = 23
MAX_FIELD_WORDS = 1 << POSITION_BITS


class Field(IntEnum):
    TITLE = 0
    HEADINGS = 1
    BODY = 2  # headings included
    URL = 3
    LINKS = 4  # the text of links to the page; only in anchor segments
    LABELS = 5  # what the rows of its tables are about; in the body too


@dataclass(frozen=True)
class Document:
    vocabulary: str  # with a space after each word
    lengths: list[int]  # words in each field
    words: Ints  # the fields end to end
    values: DocumentValues
    version: int = dataclasses.field(default_factory=lambda: VERSIONS[Stored.INDEX])  # of its analysis

    @classmethod
    def of(cls, texts: dict[Field, str], values: DocumentValues) -> tuple[Self, Ints]:
        """Also gives the offset of each word of the body."""
        fields = [texts.get(field, "") for field in Field]
        offsets = list(itertools.accumulate((len(text) + 1 for text in fields), initial=0))
        vocabulary, numbered, starts = number_words(" ".join(fields))
        bounds = starts.searchsorted(offsets).tolist()
        runs = [numbered[first:last][:MAX_FIELD_WORDS] for first, last in itertools.pairwise(bounds)]
        document = cls(vocabulary, list(map(len, runs)), np.concatenate(runs), values)
        return document, starts[bounds[Field.BODY] : bounds[Field.BODY + 1]] - offsets[Field.BODY]

    @classmethod
    def bundle(cls, field: Field, texts: list[str], language: str) -> Self:
        """Many documents of one short field, which `invert` takes as if they came one by one."""
        vocabulary, numbered, starts = number_words(" ".join(texts))
        lengths = np.zeros((len(texts), len(Field)), np.int64)
        lengths[:, field] = np.diff(starts.searchsorted(np.cumsum([0, *(len(text) + 1 for text in texts)])))
        return cls(vocabulary, lengths.ravel().tolist(), numbered, DocumentValues(Facets(language=language)))

    def pack(self) -> bytes:
        head = f"{json.dumps([self.lengths, *self.values])}\n{self.vocabulary}\n"
        return pack(Stored.INDEX, head.encode() + to_planes(self.words))

    @classmethod
    def unpack(cls, packed: Buffer) -> Self:
        version, data = unpack(Stored.INDEX, packed)
        head, vocabulary, words = data.split(b"\n", 2)
        lengths, facets, *values = json.loads(head)
        return cls(vocabulary.decode(), lengths, from_planes(words), DocumentValues(Facets(*facets), *values), version)
