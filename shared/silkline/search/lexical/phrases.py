"""Finds where phrases stand, from the positions of their words.

Invariant: after some of a phrase's words have been tried, `starts` holds exactly the positions p at which each of
those words stands at p plus its offset in the phrase. It only shrinks, so the rarest word goes first, and later words
are read only for the documents that are left.

For "to be or not to be", `be` has the offsets 1 and 5. If it stands at 8 and 12, it leaves the start 7 alone. A
position includes its document and field, so no phrase runs from one into the next.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from silkline.analysis.signs import is_sign
from silkline.index import deadline
from silkline.index.occurrences import Occurrences
from silkline.index.reading import View
from silkline.search.lexical.positions import DOCUMENT_SHIFT, in_steps, positions_of
from silkline.util.arrays import Ints, changes

# A phrase's distinct words, rarest first, each with its offsets in the phrase.
Pattern = Sequence[tuple[Occurrences, list[int]]]


def starts_of(view: View, candidates: Ints, patterns: Sequence[Pattern]) -> Iterator[tuple[int, Ints]]:
    """A phrase's number and the positions at which it starts, for a few of the candidates at a time."""
    uses = Counter(id(word) for pattern in patterns for word, _ in pattern)
    for step in in_steps(view.snapshot, candidates):
        shared: dict[int, Ints] = {}
        for number, pattern in enumerate(patterns):
            documents, starts = candidates[step], None
            for word, offsets in pattern:
                if uses[id(word)] == 1:
                    (positions,) = positions_of(view, documents, [word], for_phrase=True)
                elif id(word) in shared:
                    positions = shared[id(word)]
                else:
                    positions = shared[id(word)] = positions_of(view, candidates[step], [word], for_phrase=True)[0]
                starts = _narrow(starts, positions, offsets)
                if not len(starts):
                    break
                owners = (starts + offsets[0]) >> DOCUMENT_SHIFT
                documents = owners[changes(owners)].astype(np.int32)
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
            wanted = starts + first
            starts = starts[repeated.take(repeated.searchsorted(wanted), mode="clip") == wanted]
        if not len(starts):
            break
    assert starts is not None
    return starts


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
