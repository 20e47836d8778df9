"""Finds where in each result the query's words stand closest together, from the index alone."""

import itertools
from collections.abc import Sequence

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.arrays import Ints, changes
from silkline.index.reading import Occurrences, View

_BODY = int(Field.BODY)  # NumPy is slow to compare with an enum
_WINDOW_WORDS = 20
_RESULT_SHIFT = 24  # above any position
_MAX_WORDS = 12  # the rarest of a long query decide


def best_positions(view: View, documents: Ints, words: Sequence[Occurrences]) -> list[int]:
    """For each document, the position of the first match in its best passage, or 0."""
    words = sorted((word for word in words if len(word.keys)), key=lambda word: len(word.keys))[:_MAX_WORDS]
    places = _places(view, documents, words)
    best = [0] * len(documents)
    if not places:
        return best
    starts = np.concatenate(places)
    scores = np.zeros(len(starts))
    for word, own in zip(words, places, strict=True):
        if len(own):
            following = own.searchsorted(starts)
            distances = np.append(own, np.iinfo(np.int64).max)[following] - starts
            repeats = own.searchsorted(starts + _WINDOW_WORDS) - following
            worth = ranking.rarity(min(len(word.keys), view.snapshot.live_count), view.snapshot.live_count) + 0.1
            nearness = (distances < _WINDOW_WORDS) * (1.5 - distances / (2 * _WINDOW_WORDS))
            scores += worth * (nearness + 0.02 * np.minimum(repeats, 2))
    order = starts.argsort(kind="stable")
    starts, scores = starts[order], scores[order]
    for first, last in itertools.pairwise([*changes(starts >> _RESULT_SHIFT).tolist(), len(starts)]):
        place = int(starts[first + scores[first:last].argmax()])
        best[place >> _RESULT_SHIFT] = place & ((1 << _RESULT_SHIFT) - 1)
    return best


def _places(view: View, documents: Ints, words: Sequence[Occurrences]) -> list[Ints]:
    """For each word, its sorted occurrences in the bodies, as (number of the result, position)."""
    if not words:
        return []
    starts, counts, owners = [], [], []
    for word in words:
        postings, numbers = word.postings_of(documents)
        in_body = word.fields[word.keys[postings]] == _BODY
        starts.append(word.position_starts[postings[in_body]])
        counts.append(word.counts[postings[in_body]])
        owners.append(numbers[in_body])
    all_counts = np.concatenate(counts)
    positions = view.positions(np.concatenate(starts), all_counts)
    places = (np.concatenate(owners) << _RESULT_SHIFT).repeat(all_counts) | positions
    ends = itertools.accumulate((int(own.sum()) for own in counts), initial=0)
    return [np.sort(places[start:end]) for start, end in itertools.pairwise(ends)]
