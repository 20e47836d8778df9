"""Finds the best results among many matches, and scores only those that could be among them.

Each word bounds its score in each tile, so their sum bounds every score there. Tiles are scored in rounds, the highest
bounds first. The last result that is wanted sets a bar, and the search ends when no tile is left that reaches it.
After Ding and Suel, "Faster Top-k Document Retrieval Using Block-Max Indexes", 2011.

Invariant: a result's score is that of some match in its family, times its own factor. So it is at most that match's
score times the family's highest factor, and a family is always folded whole, as if every match had been scored.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from silkline.index.families import Families
from silkline.index.tiles import Tiling
from silkline.search.lexical.retriever import LexicalMatches
from silkline.util.arrays import Floats, Ints, Mask

_MANY = 2500  # matches, below which it is quicker to score them all
_TILES_PER_RESULT = 3  # in the first round
_TRIED_PER_RESULT = 2
_GROWTH = 8
_ROUNDING = 1 + 1e-5


@dataclass(frozen=True)
class Ceilings:
    """The highest factor on a score, in each document's family and in each tile."""

    of_documents: Floats
    of_tiles: Floats

    @classmethod
    def of(cls, families: Families, factors: Floats, tiling: Tiling) -> Self:
        highest = families.highest(factors)
        return cls(highest, tiling.maxima(np.arange(len(highest)), highest))


def are_worth_finding(words: LexicalMatches, count: int) -> bool:
    return words.has_bounds and words.count > max(_MANY, 4 * count)


def contenders(
    words: LexicalMatches,
    tiling: Tiling,
    families: Families,
    ceilings: Ceilings | None,
    exempt: Ints,
    count: int,
    results_of: Callable[[Ints, Floats], Floats],
) -> tuple[Ints, Floats]:
    """Whole families of matches with their scores, which give the best `count` results and any that tie with the last.

    `results_of` folds whole families, and gives the results' scores. The factors of `exempt` may pass their ceilings.
    """
    matches = tiling.pack(words.mask)
    tiles = matches.nonzero()[0]
    bounds = (words.bounds() * ceilings.of_tiles if ceilings else words.bounds()).take(tiles) * _ROUNDING
    scored, bar, size = _Scored(words, families), 0.0, _TILES_PER_RESULT * count
    while len(tiles):
        now = np.sort(_highest(bounds, size))
        documents = tiling.documents_in(matches, tiles.take(now))
        if bar:
            factors = ceilings.of_documents.take(documents) if ceilings else np.ones(len(documents))
            documents = words.reaching(documents, bar / _ROUNDING / factors.astype(np.float64))
        scored.add(documents)
        is_left = bounds >= bar
        is_left[now] = False
        highest = scored.scores * _ROUNDING * (ceilings.of_documents.take(scored.documents) if ceilings else 1)
        scored.keep(highest >= bar)
        highest = highest[highest >= bar]
        if is_left.any() or not bar:
            results = results_of(*scored.with_kin(scored.documents.take(_highest(highest, _TRIED_PER_RESULT * count))))
            bar = max(bar, float(np.partition(results, -count)[-count])) if len(results) >= count else bar
            scored.keep(highest >= bar)
            is_left &= bounds >= bar
        tiles, bounds, size = tiles[is_left], bounds[is_left], size * _GROWTH
    return scored.with_kin(np.concatenate([scored.documents, exempt]))


class _Scored:
    """The matches that have been scored and are still in the running, in order."""

    def __init__(self, words: LexicalMatches, families: Families) -> None:
        self._words, self._families = words, families
        self.documents: Ints = np.empty(0, np.int64)
        self.scores: Floats = np.empty(0)

    def add(self, documents: Ints) -> None:
        both = np.concatenate([self.documents, documents])
        order = both.argsort(kind="stable")
        self.documents = both.take(order)
        self.scores = np.concatenate([self.scores, self._words.score(documents)]).take(order)

    def keep(self, kept: Mask) -> None:
        self.documents, self.scores = self.documents[kept], self.scores[kept]

    def with_kin(self, documents: Ints) -> tuple[Ints, Floats]:
        whole = self._families.with_kin(documents, self._words.mask)
        places = self.documents.searchsorted(whole)
        scores, is_new = np.append(self.scores, 0).take(places), np.append(self.documents, -1).take(places) != whole
        if is_new.any():
            scores[is_new] = self._words.score(whole[is_new])
        return whole, scores


def _highest(values: Floats, count: int) -> Ints:
    return values.argpartition(-count)[-count:] if count < len(values) else np.arange(len(values))
