"""Finds where in each result the query's words stand closest together, from the index alone."""

from collections.abc import Sequence

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.arrays import Ints, changes
from silkline.index.reading import Occurrences, View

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
    ordered = starts[np.lexsort((starts, -scores, starts >> _RESULT_SHIFT))]
    for place in ordered[changes(ordered >> _RESULT_SHIFT)].tolist():
        best[place >> _RESULT_SHIFT] = place & ((1 << _RESULT_SHIFT) - 1)
    return best


def _places(view: View, documents: Ints, words: Sequence[Occurrences]) -> list[Ints]:
    """For each word, its sorted occurrences in the bodies, as (number of the result, position)."""
    if not words:
        return []
    number_of = np.full(view.snapshot.size, -1, np.int32)
    number_of[documents] = np.arange(len(documents))
    chosen = []
    for word in words:
        postings = (number_of[word.documents] >= 0).nonzero()[0]
        chosen.append(postings[word.fields[word.keys[postings]] == Field.BODY])
    pairs = list(zip(words, chosen, strict=True))
    counts = [word.counts[postings] for word, postings in pairs]
    all_counts = np.concatenate(counts)
    positions = view.positions(np.concatenate([word.position_starts[postings] for word, postings in pairs]), all_counts)
    numbers = number_of[np.concatenate([word.documents[postings] for word, postings in pairs])]
    places = (numbers.astype(np.int64) << _RESULT_SHIFT).repeat(all_counts) | positions
    return [np.sort(own) for own in np.split(places, np.cumsum([own.sum() for own in counts], dtype=np.int64)[:-1])]
