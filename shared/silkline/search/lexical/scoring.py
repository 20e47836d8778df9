"""Weighs a query's words, and adds up their scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from silkline.analysis.languages import is_function_word
from silkline.index import deadline
from silkline.index.snapshot import Snapshot
from silkline.model.options import Rank
from silkline.query.tree import Leaf, Word
from silkline.ranking import formulas
from silkline.search.lexical.scores import Derived
from silkline.search.lexical.term_scorers import TermMatches
from silkline.util.arrays import Floats, Ints

MAX_LOCATED_WORDS = 12
_FEW = 20
_FEW_TO_SCORE = 1000  # documents


@dataclass(frozen=True)
class Weighted:
    leaf: Leaf
    found: TermMatches
    weight: float
    is_slight: bool  # a function word among others


def weigh(wanted: Sequence[Leaf], found: Mapping[Leaf, TermMatches], snapshot: Snapshot, rank: Rank) -> list[Weighted]:
    """Each distinct leaf that some page has, in the order typed."""
    repeats = Counter(id(found[leaf]) for leaf in wanted)
    distinct = list({id(found[leaf]): leaf for leaf in wanted if found[leaf].count}.values())
    slight = {
        leaf for leaf in distinct if isinstance(leaf, Word) and is_function_word(leaf.text, snapshot.main_languages)
    }
    if len(slight) == len(distinct):
        slight = set()

    def weight(leaf: Leaf) -> float:
        times = 1 if rank == "frequency" else repeats[id(found[leaf])]
        return times * (formulas.FUNCTION_WORD_WEIGHT if rank == "bm25" and leaf in slight else 1)

    return [Weighted(leaf, found[leaf], weight(leaf), leaf in slight) for leaf in distinct]


def with_floor(found: TermMatches, snapshot: Snapshot) -> TermMatches:
    """One mention is worth as much in a very long page as in an average one. That is where options are listed."""
    floor = formulas.idf(found.count, snapshot.live_count)
    raised = Derived([found.scores], lambda parts: np.maximum(parts[0], floor) * (parts[0] > 0), snapshot.tiling)
    return replace(found, scores=raised)


def score(documents: Ints, weighted: Sequence[Weighted]) -> Floats:
    scores = np.zeros(len(documents))
    order = None if (documents[1:] > documents[:-1]).all() else documents.argsort()
    in_order = documents if order is None else documents.take(order)
    for item in weighted:
        deadline.check()
        own = item.found.scores
        if own.count * _FEW < len(documents):  # as when any of many words will do
            places = np.minimum(in_order.searchsorted(holders := own.documents), len(documents) - 1)
            is_asked = in_order.take(places) == holders
            scores[places[is_asked]] += own.at(holders[is_asked]) * item.weight
        else:
            scores += own.at(in_order) * item.weight
    if order is not None:
        scores[order] = scores.copy()
    return scores


def bounds(tile_count: int, weighted: Sequence[Weighted]) -> Floats:
    """For each tile, a score that none of its documents passes."""
    found = np.zeros(tile_count, np.float32)
    for item in weighted:
        deadline.check()
        found += item.found.scores.bounds * item.weight
    return found


def reaching(documents: Ints, tiles: Ints, weighted: Sequence[Weighted], least: Floats) -> Ints:
    """Drops most documents that score below their `least`, without the scores of the commoner words.

    Each word in turn, the rarest first, puts its score in the place of its bound. After Turtle and Flood's MaxScore.
    """
    if len(weighted) < 2 or len(documents) < _FEW_TO_SCORE:
        return documents
    slack = -least
    for item in weighted:
        deadline.check()
        slack += item.found.scores.bounds.take(tiles).astype(np.float64) * item.weight
    for item in sorted(weighted, key=lambda own: (own.is_slight, own.found.count))[:-1]:
        if len(documents) < _FEW_TO_SCORE:
            break
        deadline.check()
        slack += (item.found.scores.at(documents) - item.found.scores.bounds.take(tiles)) * item.weight
        kept = (slack >= 0).nonzero()[0]
        documents, tiles, slack = documents.take(kept), tiles.take(kept), slack.take(kept)
    return documents


def words_to_locate(weighted: Sequence[Weighted]) -> list[TermMatches]:
    """The words whose positions are worth reading, in the order typed: the rarest, and no function word."""
    words = [word for item in weighted if not item.is_slight for word in item.found.words or (item.found,)]
    rarest = {id(word) for word in sorted(words, key=lambda word: word.count)[:MAX_LOCATED_WORDS]}
    return [word for word in words if id(word) in rarest]
