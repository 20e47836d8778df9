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
from silkline.search.lexical.term_scorers import TermMatches
from silkline.util.arrays import Floats, Ints

_MAX_LOCATED_WORDS = 12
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
        return times * (formulas.FUNCTION_WORD_WEIGHT if rank == "bm25" and leaf in slight else 1)

    return [Weighted(leaf, found[leaf], weight(leaf), leaf in slight) for leaf in distinct]


def with_floor(found: TermMatches, snapshot: Snapshot) -> TermMatches:
    """One mention is worth as much in a very long page as in an average one. That is where options are listed."""
    return replace(found, scores=np.maximum(found.scores, formulas.idf(len(found.documents), snapshot.live_count)))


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


def words_to_locate(weighted: Sequence[Weighted]) -> list[TermMatches]:
    """The words whose positions are worth reading, in the order typed: the rarest, and no function word."""
    words = [word for item in weighted if not item.is_slight for word in item.found.words or (item.found,)]
    rarest = {id(word) for word in sorted(words, key=lambda word: len(word.documents))[:_MAX_LOCATED_WORDS]}
    return [word for word in words if id(word) in rarest]
