"""Finds where in each result the query's words stand closest together, from the index alone."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silkline.index import deadline
from silkline.ranking import formulas
from silkline.search.lexical.positions import DOCUMENT_SHIFT, FIELD_SHIFT, Counted, first_in_bodies
from silkline.util.arrays import Floats, Ints, changes

_WINDOW_WORDS = 20
# A window starts at one of a word's first so many occurrences in the page.
_MAX_STARTS, _MAX_RANKED_STARTS = 60, 400
_MAX_RANKED = 200


class Window(NamedTuple):
    start: int
    score: float


def best_positions(numbers: Ints, words: Sequence[Counted], positions: Sequence[Ints], all_pages: int) -> list[int]:
    """For each of the documents that `positions` knows by `numbers`, where its best window starts, or 0."""
    best = dict.fromkeys(numbers.tolist(), 0)
    if positions:
        starts, scores = _windows(numbers, words, positions, all_pages, _MAX_STARTS)
        for first, last in itertools.pairwise([*changes(starts >> DOCUMENT_SHIFT).tolist(), len(starts)]):
            position = int(starts[first + scores[first:last].argmax()])
            best[position >> DOCUMENT_SHIFT] = position & ((1 << FIELD_SHIFT) - 1)
    return list(best.values())


def ranked_windows(
    count: int, words: Sequence[Counted], positions: Sequence[Ints], all_pages: int
) -> list[list[Window]]:
    """For each of so many documents, its best windows, the best first. They may overlap."""
    ranked: list[list[Window]] = [[] for _ in range(count)]
    if positions:
        starts, scores = _windows(np.arange(count), words, positions, all_pages, _MAX_RANKED_STARTS)
        for first, last in itertools.pairwise([*changes(starts >> DOCUMENT_SHIFT).tolist(), len(starts)]):
            order = first + (-scores[first:last]).argsort(kind="stable")[:_MAX_RANKED]
            own = starts[order] & ((1 << FIELD_SHIFT) - 1)
            ranked[int(starts[first]) >> DOCUMENT_SHIFT] = list(map(Window, own.tolist(), scores[order].tolist()))
    return ranked


def _windows(
    numbers: Ints, words: Sequence[Counted], positions: Sequence[Ints], all_pages: int, most: int
) -> tuple[Ints, Floats]:
    """Their starts in order, and their scores."""
    repeats = Counter(map(id, words))
    distinct = {id(word): (word, own) for word, own in zip(words, positions, strict=True)}.values()
    starts = np.sort(np.concatenate([first_in_bodies(own, numbers, most) for _, own in distinct]))
    scores = np.zeros(len(starts))
    for word, own in distinct:
        if len(own):
            deadline.check()
            distances = (own.take(own.searchsorted(starts), mode="clip") - starts).view(np.uint64)
            boost = (formulas.idf(word.count, all_pages) + 0.1) * repeats[id(word)]
            scores += boost * (distances < _WINDOW_WORDS) * (3 * _WINDOW_WORDS - distances.view(np.int64))
    return starts, scores


def coverages(
    numbers: Ints, starts: Ints, ends: Ints, words: Sequence[Counted], positions: Sequence[Ints], all_pages: int
) -> tuple[Floats, Ints]:
    """For stretches of text, the share of the words that each has, by rarity, and where the rarest of them stands."""
    bodies = numbers << DOCUMENT_SHIFT | 1 << FIELD_SHIFT
    lows, highs = bodies + starts, bodies + ends
    shares, total, firsts = np.zeros(len(starts)), 1e-9, lows
    distinct = {id(word): (word, own) for word, own in zip(words, positions, strict=True)}.values()
    for word, own in sorted(distinct, key=lambda pair: -pair[0].count):
        total += (rarity := formulas.idf(word.count, all_pages))
        if len(own):
            deadline.check()
            following = own.take(own.searchsorted(lows), mode="clip")
            is_inside = (following >= lows) & (following < highs)
            shares += rarity * is_inside
            firsts = np.where(is_inside, following, firsts)
    return shares / total, firsts - bodies
