"""Postings for a run of terms, as flat arrays: how they are built from pages and combined."""

import itertools
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from silkline.analysis.document import MAX_FIELD_WORDS, POSITION_BITS, Document, Field
from silkline.analysis.stemming import stemming_language
from silkline.index.terms import stem_of, term_heads
from silkline.util.arrays import Ints, changes, run_indices, run_starts, to_gaps

# An occurrence is one 64-bit number, so that a single sort inverts a batch.
_DOCUMENT_BITS, _FIELD_BITS = 14, 3
_TERM_SHIFT = POSITION_BITS + _DOCUMENT_BITS
_HEAD_SHIFT = _TERM_SHIFT + _FIELD_BITS
MAX_BATCH_DOCUMENTS = 1 << _DOCUMENT_BITS
# While it is inverted, a distinct word takes some 600 bytes and an occurrence 50.
_PART_WORDS, _PART_OCCURRENCES = 100_000, 2_000_000
_SAMPLES_PER_PART = 100


@dataclass(frozen=True)
class Postings:
    terms: list[str]  # sorted
    sizes: Ints  # postings for each term
    documents: Ints  # for each posting, rising within a term
    counts: Ints  # occurrences for each posting
    gaps: Ints  # for each occurrence, its distance from the one before in its posting

    def split(self, term_count: int) -> tuple["Postings", "Postings"]:
        postings = int(self.sizes[:term_count].sum())
        occurrences = int(self.counts[:postings].sum())
        head, tail = (
            Postings(self.terms[k], self.sizes[k], self.documents[p], self.counts[p], self.gaps[o])
            for k, p, o in (
                (slice(term_count), slice(postings), slice(occurrences)),
                (slice(term_count, None), slice(postings, None), slice(occurrences, None)),
            )
        )
        return head, tail


def invert(documents: Sequence[Document]) -> Postings:
    # One spelling has other stems in other languages, so each language numbers its own words.
    counter = itertools.count().__next__
    numbers: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(counter))
    in_order = [numbers[stemming_language(page.values.facets.language)] for page in documents]
    renumberings = [_numbers(page.vocabulary.split(), own) for page, own in zip(documents, in_order, strict=True)]
    words = np.concatenate(
        [new.take(page.words) for page, new in zip(documents, renumberings, strict=True)]
        + [new.take(page.signs[0]) for page, new in zip(documents, renumberings, strict=True)]
    )
    prefixes: list[tuple[str, ...]] = [()] * counter()
    for language, own in numbers.items():
        for word, number in own.items():
            prefixes[number] = term_heads(word, language)
    occurrences, heads = _occurrences(prefixes, words, _positions(documents))
    del words
    return _group(occurrences, heads)


def invert_in_parts(documents: Sequence[Document]) -> Iterator[Postings]:
    """The postings of `invert`, a range of stems at a time if a document is too large to do at once."""
    if all(len(page.words) <= _PART_OCCURRENCES and page.vocabulary.count(" ") <= _PART_WORDS for page in documents):
        yield invert(documents)
        return
    runs = list(_runs(documents))
    samples = sorted(stem for run in runs for stem in run.samples())
    for bound in [*dict.fromkeys(samples[_SAMPLES_PER_PART::_SAMPLES_PER_PART]), None]:
        taken = [run.take(bound) for run in runs]
        heads, ranks = _ranked([own for own, _ in taken])
        ranks <<= _HEAD_SHIFT
        first = 0
        for own, occurrences in taken:
            if own:
                old = occurrences >> _HEAD_SHIFT
                old += first - old[0]
                occurrences &= (1 << _HEAD_SHIFT) - 1
                occurrences |= ranks[old]
                first += len(own)
        if heads:
            merged = np.concatenate([occurrences for _, occurrences in taken])
            merged.sort()
            yield _group(merged, heads)


class _Run:
    """The sorted occurrences of some words. Its heads are kept as bytes, in a tenth of the memory of strings."""

    def __init__(self, occurrences: Ints, heads: list[str]) -> None:
        self._occurrences = occurrences
        self._lines = "\n".join(["", *heads, ""]).encode()
        self._breaks = (np.frombuffer(self._lines, np.uint8) == ord("\n")).nonzero()[0].astype(np.uint32)
        self._count = len(heads)
        self._taken = 0

    def samples(self) -> list[str]:
        """Stems at even steps through its heads, and through its occurrences."""
        by_head = range(0, self._count, _PART_WORDS // _SAMPLES_PER_PART)
        by_occurrence = self._occurrences[:: _PART_OCCURRENCES // _SAMPLES_PER_PART] >> _HEAD_SHIFT
        return [stem_of(self._text(rank, rank + 1)) for rank in (*by_head, *by_occurrence.tolist())]

    def take(self, before: str | None) -> tuple[list[str], Ints]:
        """The next heads, up to a stem, and their occurrences, which the caller may change."""
        first, last = self._taken, self._count
        if before is not None:
            last = bisect_left(range(last), before, first, key=lambda rank: self._text(rank, rank + 1))
        end = self._occurrences.searchsorted(last << _HEAD_SHIFT)
        taken, self._occurrences, self._taken = self._occurrences[:end], self._occurrences[end:], last
        return self._text(first, last).split("\n") if last > first else [], taken

    def _text(self, first: int, last: int) -> str:
        return self._lines[self._breaks[first] + 1 : self._breaks[last]].decode()


def _runs(documents: Sequence[Document]) -> Iterator[_Run]:
    sizes = np.array([page.vocabulary.count(" ") for page in documents])
    firsts = run_starts(sizes).tolist()
    words = np.concatenate(
        [page.words + first for page, first in zip(documents, firsts, strict=True)]
        + [page.signs[0] + first for page, first in zip(documents, firsts, strict=True)]
    )
    positions = _positions(documents)
    prefixes = (
        term_heads(word[0], language)
        for page in documents
        for language in [stemming_language(page.values.facets.language)]
        for word in re.finditer("[^ ]+", page.vocabulary)
    )
    for first in range(0, int(sizes.sum()), _PART_WORDS):
        some = list(itertools.islice(prefixes, _PART_WORDS))
        is_own = (words >= first) & (words < first + _PART_WORDS)
        for start in range(0, len(words), _PART_OCCURRENCES):
            if len(own := is_own[start : start + _PART_OCCURRENCES].nonzero()[0] + start):
                used, numbers = np.unique(words[own] - first, return_inverse=True)
                yield _Run(*_occurrences([some[word] for word in used.tolist()], numbers, positions[own]))


def _positions(documents: Sequence[Document]) -> Ints:
    """The field, document and position of each word, and then of each sign."""
    fields = np.arange(len(Field)) << _TERM_SHIFT
    lengths = np.concatenate([page.lengths for page in documents])
    field_origins = (np.arange(len(lengths) // len(Field))[:, None] << POSITION_BITS | fields).ravel()
    positions = run_indices(field_origins, lengths)
    firsts = itertools.accumulate((len(page.words) for page in documents), initial=0)
    places = np.concatenate(
        [page.signs[1].astype(np.int64) + first for page, first in zip(documents, firsts, strict=False)]
    )
    return np.concatenate([positions, positions.take(places)]) if len(places) else positions


def _occurrences(prefixes: Sequence[tuple[str, ...]], words: Ints, positions: Ints) -> tuple[Ints, list[str]]:
    """One for each head of each word, sorted, and the heads whose ranks they hold. Uses up `positions`."""
    heads, ranks = _ranked(prefixes)
    heads_per_word = np.fromiter(map(len, prefixes), np.int32, len(prefixes))
    own_heads = run_starts(heads_per_word)
    ranks <<= _HEAD_SHIFT
    compound = (heads_per_word > 1)[words].nonzero()[0]
    extra = heads_per_word[words[compound]] - 1
    parts = ranks[run_indices(own_heads[words[compound]] + 1, extra)] | positions[compound].repeat(extra)
    positions |= ranks[own_heads][words]
    occurrences = np.concatenate([positions, parts])
    occurrences.sort()
    return occurrences, heads


def _numbers(strings: list[str], numbers: dict[str, int]) -> Ints:
    return np.fromiter(map(numbers.__getitem__, strings), np.int64, len(strings))


def _ranked(groups: Sequence[Sequence[str]]) -> tuple[list[str], Ints]:
    """The distinct strings in order, and the rank among them of every string given."""
    numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    numbered = _numbers(list(itertools.chain.from_iterable(groups)), numbers)
    # Python sorts twice as fast while every string is ASCII.
    distinct = sorted(filter(str.isascii, numbers)) + list(itertools.filterfalse(str.isascii, numbers))
    distinct.sort()
    ranks = np.empty(len(distinct), np.int64)
    ranks[_numbers(distinct, numbers)] = np.arange(len(distinct))
    return distinct, ranks.take(numbered)


def _group(occurrences: Ints, heads: list[str]) -> Postings:
    posting_starts = changes(occurrences >> POSITION_BITS)
    counts = np.diff(posting_starts, append=len(occurrences))
    firsts = occurrences[posting_starts]
    term_starts = changes(firsts >> _TERM_SHIFT)
    codes = (firsts[term_starts] >> _TERM_SHIFT).tolist()
    return Postings(
        terms=[heads[code >> _FIELD_BITS] + "01234567"[code & 7] for code in codes],
        sizes=np.diff(term_starts, append=len(firsts)),
        documents=firsts >> POSITION_BITS & (MAX_BATCH_DOCUMENTS - 1),
        counts=counts,
        gaps=to_gaps(occurrences.astype(np.uint32) & np.uint32(MAX_FIELD_WORDS - 1), counts),
    )


def combine(parts: Sequence[Postings], renumberings: Sequence[Ints]) -> Postings:
    """Merges parts whose new document numbers rise from one to the next; -1 drops a document."""
    terms, ranks = _ranked([part.terms for part in parts])
    term_of = ranks.repeat(np.concatenate([part.sizes for part in parts]))
    documents = np.concatenate([new[part.documents] for part, new in zip(parts, renumberings, strict=True)])
    counts = np.concatenate([part.counts for part in parts])
    kept = (documents >= 0).nonzero()[0]
    order = kept[term_of[kept].argsort(kind="stable")]
    sizes = np.bincount(term_of[order], minlength=len(terms))
    gaps = np.concatenate([part.gaps for part in parts])
    return Postings(
        terms=list(itertools.compress(terms, sizes.tolist())),
        sizes=sizes[sizes > 0],
        documents=documents[order],
        counts=counts[order],
        gaps=gaps[run_indices(run_starts(counts)[order], counts[order])],
    )
