"""A page as the indexer wants it: its distinct words, and each field as a run of their numbers."""

import dataclasses
import itertools
import json
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from silkline.analysis.document_values import DocumentValues, Facets
from silkline.analysis.signs import number_signs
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
    # Two rows: each sign's number in the vocabulary, and the place in `words` of the word whose position it shares.
    signs: Ints = dataclasses.field(default_factory=lambda: np.empty((2, 0), np.uint32))

    @classmethod
    def of(cls, texts: dict[Field, str], values: DocumentValues) -> tuple[Self, Ints]:
        """Also gives the offset of each word of the body."""
        fields = [texts.get(field, "") for field in Field]
        offsets = list(itertools.accumulate((len(text) + 1 for text in fields), initial=0))
        vocabulary, numbered, starts = number_words(whole := " ".join(fields))
        bounds = starts.searchsorted(offsets).tolist()
        runs = [numbered[first:last][:MAX_FIELD_WORDS] for first, last in itertools.pairwise(bounds)]
        lengths = list(map(len, runs))
        distinct, numbers, sign_starts = number_signs(whole[: offsets[Field.BODY + 1]])
        places = _places(sign_starts, starts, offsets, bounds, lengths)
        signs = np.array([numbers + vocabulary.count(" "), places], np.uint32)[:, places >= 0]
        vocabulary += " ".join([*distinct, ""])
        document = cls(vocabulary, lengths, np.concatenate(runs), values, signs=signs)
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
        return pack(Stored.INDEX, head.encode() + to_planes(np.concatenate([self.words, *self.signs])))

    @classmethod
    def unpack(cls, packed: Buffer) -> Self:
        version, data = unpack(Stored.INDEX, packed)
        head, vocabulary, words = data.split(b"\n", 2)
        lengths, facets, *values = json.loads(head)
        numbers, count = from_planes(words), sum(lengths)
        known = DocumentValues(Facets(*facets), *values)
        return cls(vocabulary.decode(), lengths, numbers[:count], known, version, numbers[count:].reshape(2, -1))


def _places(sign_starts: Ints, word_starts: Ints, offsets: list[int], bounds: list[int], lengths: list[int]) -> Ints:
    """For each sign, the next word of its field, else the last. -1 if the field has none."""
    places = word_starts.searchsorted(sign_starts)
    cuts, first = sign_starts.searchsorted(offsets).tolist(), 0
    for field in range(Field.BODY + 1):
        if len(own := places[cuts[field] : cuts[field + 1]]):
            own[:] = np.minimum(own - bounds[field], lengths[field] - 1) + first if lengths[field] else -1
        first += lengths[field]
    return places
