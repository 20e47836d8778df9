"""The bonus for documents in which neighbours in the query stand close together."""

import itertools
from collections.abc import Sequence

import numpy as np

from silkline.analysis.document import Field
from silkline.index import deadline
from silkline.ranking import formulas
from silkline.search.lexical.positions import FIELD_SHIFT, Counted
from silkline.util.arrays import Floats, Ints

_NEAR = 5


def proximity(
    field_weights: Floats, words: Sequence[Counted], positions: Sequence[Ints], totals: Sequence[int], all_pages: int
) -> Floats:
    """A bonus for each document in which neighbours in the query stand close together.

    `field_weights` has a column for each document: what one occurrence is worth in each of its fields.
    `totals` counts each word's positions in all the documents being ranked, of which these may be some.
    """
    weights = field_weights[[Field.TITLE, Field.BODY]].T
    bonus = np.zeros(len(weights))
    by_pair: dict[tuple[int, int], Floats] = {}  # phrases may repeat one
    for (left, before, lefts), (right, after, rights) in itertools.pairwise(zip(words, positions, totals, strict=True)):
        if len(before) and len(after) and left is not right:
            if (pair := (id(left), id(right))) not in by_pair:
                deadline.check()
                commoner = max(left.count, right.count)
                few, many, sign = (before, after, 1) if lefts <= rights else (after, before, -1)
                weighted_counts = (_close_counts(few, many, sign, len(weights)) * weights).sum(axis=1)
                by_pair[pair] = formulas.idf(commoner, all_pages) * formulas.saturated(weighted_counts)
            bonus += by_pair[pair]
    return bonus * formulas.PROXIMITY_WEIGHT


def _close_counts(few: Ints, many: Ints, sign: int, documents: int) -> Floats:
    """For each title and body, how often and how closely two words meet. `sign` is 1 if `few` was typed first."""
    following = many.searchsorted(few)
    ahead, behind = (np.abs(many.take(following - step, mode="clip") - few) for step in (0, 1))
    # In the wrong order, two words count as one further apart.
    distances = np.minimum(ahead + (sign < 0), behind + (sign > 0))
    near = distances <= _NEAR
    counts = np.bincount(few[near] >> FIELD_SHIFT, formulas.closeness(distances[near]), 2 * documents)
    return counts.astype(np.float64, copy=False).reshape(-1, 2)
