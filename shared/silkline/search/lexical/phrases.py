"""Finds where phrases stand, from the positions of their words.

Invariant: after some of a phrase's words have been tried, `starts` holds exactly the positions p at which each of
those words stands at p plus its offset in the phrase. It only shrinks, so the rarest word goes first, and later words
are read only for the documents that are left.

For "to be or not to be", `be` has the offsets 1 and 5. If it stands at 8 and 12, it leaves the start 7 alone. A
position includes its document and field, so no phrase runs from one into the next.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from silkline.analysis.signs import is_sign
from silkline.index import deadline
from silkline.index.occurrences import Occurrences
from silkline.index.reading import View
from silkline.search.lexical.positions import DOCUMENT_SHIFT, FIELD_SHIFT, in_text, origins_of
from silkline.util.arrays import Ints, changes

# A phrase's distinct words, rarest first, each with its offsets in the phrase.
Pattern = Sequence[tuple[Occurrences, list[int]]]


_POSTINGS_PER_LOOKUP, _LEAST_LOOKUP = 400_000, 1000
_POSITIONS_PER_STEP = 500_000
_SEARCHING_COST = 6


class _Postings(NamedTuple):
    """Those of one word in some candidates, in the order of their origins."""

    places: Ints  # among the candidates
    origins: Ints
    starts: Ints
    counts: Ints

    @classmethod
    def of(cls, word: Occurrences, candidates: Ints) -> "_Postings":
        deadline.check()
        found = word.among(candidates, in_text(word))
        origins = origins_of(found.places, word, found.terms)
        own = cls(found.places, origins, found.position_starts(), found.counts.astype(np.int64))
        return own if (origins[1:] >= origins[:-1]).all() else own.take(origins.argsort(kind="stable"))

    def take(self, postings: Ints | slice) -> "_Postings":
        return _Postings(*(column[postings] for column in self))

    def positions(self, view: View) -> Ints:
        found = view.positions(self.starts, self.counts, origins=self.origins)
        if (self.origins[1:] == self.origins[:-1]).any():  # as when a page has the word with and without an accent
            found.sort()
        # Signs in a row share a position.
        return found.take(changes(found)) if (found[1:] == found[:-1]).any() else found


def starts_of(view: View, candidates: Ints, patterns: Sequence[Pattern]) -> Iterator[tuple[int, Ints]]:
    """A phrase's number and the positions at which it starts, for a few of the candidates at a time."""
    words = {id(word): word for pattern in patterns for word, _ in pattern}
    size = max(_POSTINGS_PER_LOOKUP // len(words), _LEAST_LOOKUP)
    for first in range(0, len(candidates), size):
        some = candidates[first : first + size]
        postings = {key: _Postings.of(word, some) for key, word in words.items()}
        for step in _steps(postings.values(), len(some)):
            in_step = {key: own.take(slice(*own.places.searchsorted(step))) for key, own in postings.items()}
            for number, starts in _starts_in_step(view, in_step, len(some), patterns):
                places = starts >> DOCUMENT_SHIFT
                yield number, starts + ((some.take(places) - places) << DOCUMENT_SHIFT)


def _steps(postings: Collection[_Postings], candidates: int) -> Iterable[tuple[int, int]]:
    """Runs of candidates whose positions fit in memory."""
    if sum(int(own.counts.sum()) for own in postings) <= _POSITIONS_PER_STEP:
        return [(0, candidates)]
    sizes = sum((np.bincount(own.places, own.counts, candidates) for own in postings), np.zeros(candidates))
    return itertools.pairwise([*changes(sizes.cumsum().astype(np.int64) // _POSITIONS_PER_STEP).tolist(), candidates])


def _starts_in_step(
    view: View, postings: dict[int, _Postings], candidates: int, patterns: Sequence[Pattern]
) -> Iterator[tuple[int, Ints]]:
    """Here a document goes by its place among the candidates."""
    uses = Counter(id(word) for pattern in patterns for word, _ in pattern)
    shared: dict[int, Ints] = {}
    for number, pattern in enumerate(patterns):
        starts, known_offset = None, 0
        for word, offsets in pattern:
            own = postings[id(word)]
            if uses[id(word)] > 1:
                found = shared[id(word)] if id(word) in shared else shared.setdefault(id(word), own.positions(view))
            elif starts is None:
                found = own.positions(view)
            else:
                is_left = np.zeros(2 * candidates, np.bool_)
                is_left[(starts + known_offset) >> FIELD_SHIFT] = True
                found = own.take(is_left.take(own.origins >> FIELD_SHIFT).nonzero()[0]).positions(view)
            starts, known_offset = _narrow(starts, found, offsets), offsets[0]
            if not len(starts):
                break
        if starts is not None and len(starts):
            yield number, starts


def pattern_of(words: Sequence[tuple[Occurrences, int]]) -> Pattern:
    """From the phrase's words in order, each with the number of pages that have it."""
    offsets: defaultdict[int, list[int]] = defaultdict(list)
    offset = 0
    for word, _ in words:
        offsets[id(word)].append(offset)
        # A sign has the position of the word after it.
        offset += not (word.word_forms and is_sign(word.word_forms[0].form))
    rarest_first = sorted({id(word[0]): word for word in words}.values(), key=lambda word: word[1])
    return [(word, offsets[id(word)]) for word, _ in rarest_first]


def _narrow(starts: Ints | None, positions: Ints, offsets: list[int]) -> Ints:
    """Those starts that have one of `positions` at each of `offsets`. None stands for every start."""
    for first, stride, count in _progressions(offsets):
        deadline.check()
        repeated = _repeated(positions, stride, count)
        if starts is None or not len(repeated):
            starts = repeated - first
        else:
            starts = _common(starts + first, repeated) - first
        if not len(starts):
            break
    assert starts is not None
    return starts


def _common(few: Ints, many: Ints) -> Ints:
    """Both are in order. Merging them is quicker than searching, unless one is far shorter."""
    if len(few) * _SEARCHING_COST < len(many):
        return few.compress(many.take(many.searchsorted(few), mode="clip") == few)
    both = np.concatenate([few, many])
    both.sort(kind="stable")
    return both[1:].compress(both[1:] == both[:-1])


def _progressions(offsets: list[int]) -> Iterator[tuple[int, int, int]]:
    """Parts them into evenly spaced runs, each as its first, its stride and its length."""
    first = 0
    while first < len(offsets):
        end = min(first + 2, len(offsets))
        stride = offsets[end - 1] - offsets[first]
        while end < len(offsets) and offsets[end] - offsets[end - 1] == stride:
            end += 1
        count = end - first if end - first > 2 else 1  # any two are evenly spaced, and quicker to try one by one
        yield offsets[first], stride, count
        first += count


def _repeated(positions: Ints, stride: int, count: int) -> Ints:
    """The positions that begin a run of `count`, `stride` apart. The cost does not grow with `count`."""
    if count == 1:
        return positions
    # In order of their remainders, the positions of a run are neighbours.
    ordered = positions.take((positions % stride).astype(np.uint16).argsort(kind="stable")) if stride > 1 else positions
    firsts, lasts = ordered[: 1 - count], ordered[count - 1 :]
    return np.sort(firsts[lasts - firsts == (count - 1) * stride], kind="stable")
