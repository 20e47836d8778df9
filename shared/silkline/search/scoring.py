"""Puts the matching documents in order."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from silkline.analysis.document import Field
from silkline.analysis.languages import is_function_word
from silkline.index import deadline
from silkline.index.snapshot import Snapshot
from silkline.model.options import Rank
from silkline.query.tree import Leaf, Word
from silkline.ranking import lexical
from silkline.search.positions import FIELD_SHIFT
from silkline.search.term_scorers import TermMatches
from silkline.util.arrays import Floats, Ints, changes

_MAX_LOCATED_WORDS = 12
_NEAR = 5
_FEW_WORDS = 4


@dataclass(frozen=True)
class Weighted:
    leaf: Leaf
    found: TermMatches
    weight: float
    is_slight: bool  # a function word among others


def weigh(wanted: Sequence[Leaf], found: Mapping[Leaf, TermMatches], snapshot: Snapshot, rank: Rank) -> list[Weighted]:
    """Each distinct leaf that some page has, in the order typed."""
    repeats = Counter(id(found[leaf]) for leaf in wanted)
    distinct = list({id(found[leaf]): leaf for leaf in wanted if len(found[leaf].documents)}.values())
    slight = {
        leaf for leaf in distinct if isinstance(leaf, Word) and is_function_word(leaf.text, snapshot.main_languages)
    }
    if len(slight) == len(distinct):
        slight = set()

    def weight(leaf: Leaf) -> float:
        times = 1 if rank == "frequency" else repeats[id(found[leaf])]
        return times * (lexical.FUNCTION_WORD_WEIGHT if rank == "bm25" and leaf in slight else 1)

    return [Weighted(leaf, found[leaf], weight(leaf), leaf in slight) for leaf in distinct]


def score(documents: Ints, weighted: Sequence[Weighted]) -> Floats:
    if len(weighted) > _FEW_WORDS and sum(len(item.found.documents) for item in weighted) < len(documents) * len(
        weighted
    ):
        # Most words are in few of the documents, so it is less work to go by word.
        totals = np.zeros(weighted[0].found.size)
        for item in weighted:
            deadline.check()
            totals[item.found.documents] += item.found.scores * item.weight
        return totals.take(documents)
    scores = np.zeros(len(documents))
    for item in weighted:
        deadline.check()
        scores += item.found.scores_at(documents) * item.weight
    return scores


def without_duplicates(snapshot: Snapshot, documents: Ints, scores: Floats) -> tuple[Ints, Floats]:
    """Of matching duplicates, the one that defers least stays, with the best score among them."""
    groups = snapshot.duplicate_groups.take(documents)
    duplicates = (groups >= 0).nonzero()[0]
    if len(duplicates) < 2:
        return documents, scores
    duplicates = duplicates[snapshot.precedence[documents[duplicates]].argsort()]
    firsts = changes(groups[duplicates])
    kept = groups < 0
    kept[duplicates[firsts]] = True
    scores[duplicates[firsts]] = np.maximum.reduceat(scores[duplicates], firsts)
    return documents[kept], scores[kept]


def best(snapshot: Snapshot, documents: Ints, scores: Floats, count: int, *, newest: bool = False) -> Ints:
    """Indices into `documents`, best first. Ties go to the page stored first, so paging is stable."""
    foremost = snapshot.doc_values["day"][documents].astype(np.int32) if newest else scores
    candidates = np.arange(len(scores))
    if count < len(candidates):
        candidates = (foremost >= np.partition(foremost, -count)[-count]).nonzero()[0]
    order = np.lexsort((snapshot.pages[documents[candidates]], -scores[candidates], -foremost[candidates]))
    return candidates[order[:count]]


def words_to_locate(weighted: Sequence[Weighted]) -> list[TermMatches]:
    """The words whose positions are worth reading, in the order typed: the rarest, and no function word."""
    words = [word for item in weighted if not item.is_slight for word in item.found.words or (item.found,)]
    rarest = {id(word) for word in sorted(words, key=lambda word: len(word.documents))[:_MAX_LOCATED_WORDS]}
    return [word for word in words if id(word) in rarest]


def proximity(
    snapshot: Snapshot, documents: Ints, words: Sequence[TermMatches], positions: Sequence[Ints], totals: Sequence[int]
) -> Floats:
    """A bonus for each document in which neighbours in the query stand close together.

    `totals` counts each word's positions in all the documents being ranked, of which these may be some.
    """
    bonus = np.zeros(len(documents))
    weights = snapshot.occurrence_weights[:, documents][[Field.TITLE, Field.BODY]].T
    by_pair: dict[tuple[int, int], Floats] = {}  # phrases may repeat one
    for (left, before, lefts), (right, after, rights) in itertools.pairwise(zip(words, positions, totals, strict=True)):
        if len(before) and len(after) and left is not right:
            if (pair := (id(left), id(right))) not in by_pair:
                deadline.check()
                commoner = max(len(left.documents), len(right.documents))
                few, many, sign = (before, after, 1) if lefts <= rights else (after, before, -1)
                weighted_counts = (_close_counts(few, many, sign, len(documents)) * weights).sum(axis=1)
                by_pair[pair] = lexical.idf(commoner, snapshot.live_count) * lexical.saturated(weighted_counts)
            bonus += by_pair[pair]
    return bonus * lexical.PROXIMITY_WEIGHT


def _close_counts(few: Ints, many: Ints, sign: int, documents: int) -> Floats:
    """For each title and body, how often and how closely two words meet. `sign` is 1 if `few` was typed first."""
    following = many.searchsorted(few)
    ahead, behind = (np.abs(many.take(following - step, mode="clip") - few) for step in (0, 1))
    # In the wrong order, two words count as one further apart.
    distances = np.minimum(ahead + (sign < 0), behind + (sign > 0))
    near = distances <= _NEAR
    counts = np.bincount(few[near] >> FIELD_SHIFT, lexical.closeness(distances[near]), 2 * documents)
    return counts.astype(np.float64, copy=False).reshape(-1, 2)
