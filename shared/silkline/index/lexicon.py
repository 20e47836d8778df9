"""A segment's words and how many pages have each, for suggestions and spelling."""

import itertools
import re
from bisect import bisect_left
from collections import Counter

import numpy as np

from silkline.analysis.document import Field
from silkline.analysis.signs import is_sign
from silkline.index.postings import Postings
from silkline.util.arrays import Ints, from_planes, run_starts, to_planes
from silkline.util.caching import cached_property
from silkline.util.compression import Buffer, compress, decompress

MAX_WORDS = 120_000
MAX_WORD_LENGTH = 40
_MAX_CONTAINING = 2000
_WHOLE_WORD_IN_TEXT = (f"w{Field.TITLE:d}", f"w{Field.BODY:d}")


class LexiconWriter:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, postings: Postings) -> None:
        counts = self._counts
        for term, size in zip(postings.terms, postings.sizes.tolist(), strict=True):
            if term.endswith(_WHOLE_WORD_IN_TEXT):
                root, form, _ = term.split("\0")
                word = form or root
                counts[word] = counts.get(word, 0) + size
        if len(counts) > 2 * MAX_WORDS:
            self._counts = Counter(dict(counts.most_common(MAX_WORDS)))

    def pack(self) -> bytes:
        counts = dict(self._counts.most_common(MAX_WORDS)) if len(self._counts) > MAX_WORDS else self._counts
        words = sorted(
            word for word in counts if len(word) <= MAX_WORD_LENGTH and not (word[0].isdigit() or is_sign(word))
        )
        return pack_lexicon(words, np.array([counts[word] for word in words]))


def pack_lexicon(words: list[str], counts: Ints) -> bytes:
    """`words` must be in order."""
    return compress("\n".join(words).encode() + b"\0" + to_planes(counts))


class Lexicon:
    """It still holds the words of deleted pages, so check a word in the postings before showing it."""

    def __init__(self, packed: Buffer) -> None:
        # Kept as bytes, since strings would take five times the memory. UTF-8 sorts as they do.
        words, _, counts = decompress(packed).partition(b"\0")
        self._lines = b"\n" + words + b"\n"
        self._breaks = (np.frombuffer(self._lines, np.uint8) == ord("\n")).nonzero()[0].astype(np.uint32).data
        self._counts = from_planes(counts)
        self.memory = len(self._lines) + 16 * len(self._counts)  # with its outlines

    def completions(self, prefix: str, count: int) -> dict[str, int]:
        places = range(len(self._counts))
        first, last = (bisect_left(places, prefix.encode() + end, key=self._word) for end in (b"", b"\xff"))
        counts = self._counts[first:last]
        commonest = counts.argpartition(-count)[-count:].tolist() if len(counts) > count else range(len(counts))
        return {self._word(first + place).decode(): int(counts[place]) for place in commonest}

    def count(self, word: str) -> int:
        place = bisect_left(range(len(self._counts)), word.encode(), key=self._word)
        return int(self._counts[place]) if place < len(self._counts) and self._word(place) == word.encode() else 0

    def containing(self, part: str) -> dict[str, int]:
        """Words that have these letters in a row, each with its count."""
        found = itertools.islice(re.finditer(re.escape(part.encode()), self._lines), _MAX_CONTAINING)
        places = (bisect_left(self._breaks, own.start()) - 1 for own in found)
        return {self._word(place).decode(): int(self._counts[place]) for place in places}

    def near(self, word: str, edits: int) -> list[tuple[str, int, int]]:
        """Words within so many edits, each with its distance and count."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        lengths, letters = self._outlines
        (length,), (own,) = _outlines(f"{word}\n")
        # An edit changes the length by one at most, and the set of letters by two.
        is_close = (np.abs(lengths - length) <= edits) & (np.bitwise_count(letters ^ own) <= 2 * edits)
        places = is_close[: len(self._counts)].nonzero()[0].tolist()
        words = [self._word(place).decode() for place in places]
        found = process.extract(word, words, scorer=OSA.distance, score_cutoff=edits, limit=200)
        return [(other, distance, int(self._counts[places[number]])) for other, distance, number in found]

    @cached_property
    def _outlines(self) -> tuple[Ints, Ints]:
        return _outlines(self._lines.decode()[1:])

    def _word(self, place: int) -> bytes:
        return self._lines[self._breaks[place] + 1 : self._breaks[place + 1]]


def _outlines(lines: str) -> tuple[Ints, Ints]:
    """For each line its length, and a bit for each letter that it has. Letters may share a bit."""
    codes = np.frombuffer(lines.encode("utf-32-le", "replace"), "<u4")
    is_break = codes == ord("\n")
    lengths = np.diff(is_break.nonzero()[0], prepend=-1).astype(np.int32)
    bits = (~is_break).astype(np.uint32) << (codes % 32)
    return lengths, np.bitwise_or.reduceat(bits, run_starts(lengths))
