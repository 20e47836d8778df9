"""Gives what the retrievers found one score each.

Invariant: paging neither repeats a document nor skips one. The shortlist for a closer look is the same on every page of
results, and that look only raises scores. So a page of results that lies past the shortlist can skip it.
"""

from dataclasses import dataclass

import numpy as np

from silkline.index.cache import Cache
from silkline.index.families import Families
from silkline.index.reading import MEGABYTE
from silkline.index.snapshot import Snapshot
from silkline.model.options import HYBRID_RANKS
from silkline.model.results import Factor
from silkline.ranking import formulas
from silkline.search import folding
from silkline.search.contenders import Ceilings, are_worth_finding, contenders
from silkline.search.lexical.retriever import LexicalMatches
from silkline.search.request import Request
from silkline.search.retrieval import Evidence
from silkline.util.arrays import Floats, Ints, Mask

_CEILING_BYTES_PER_DOCUMENT = 32
_ceilings: Cache[tuple[Ceilings, Floats | None]] = Cache(4 * MEGABYTE)


@dataclass(frozen=True)
class Ranking:
    """The results, in no order, and what can say more about each."""

    documents: Ints
    scores: Floats
    relaxed: bool
    words: LexicalMatches
    evidence: Evidence
    notices: tuple[str, ...] = ()
    pinned: frozenset[str] = frozenset()  # URLs
    unlisted: int = 0  # further results, which all come after those that the request asks for

    @property
    def total(self) -> int:
        return len(self.documents) + self.unlisted


def fuse(
    snapshot: Snapshot, request: Request, words: LexicalMatches, boosts: Floats | None, *, lists_all: bool
) -> Ranking:
    """By words alone. In `auto`, a page's standing counts too, and translations are folded.

    `boosts` has a factor for each document of the snapshot.
    """
    folder = _Folder(snapshot, request, words, boosts)
    wanted = max(request.offset + request.limit, formulas.RESCORED)
    if lists_all or request.sort != "relevance" or not are_worth_finding(words, wanted):
        documents, scores, factors = folder.fold(words.documents, words.score(words.documents))
        unlisted = 0
    else:
        documents, scores, factors = folder.fold(*folder.contenders(wanted))
        unlisted = folder.total() - len(documents)
    if words.has_second_phase and request.sort == "relevance" and request.limit and request.offset < formulas.RESCORED:
        shortlist = best(snapshot, documents, scores * factors, formulas.RESCORED)
        scores[shortlist] += words.rescore(documents[shortlist])
    evidence = _WithStanding(snapshot, words) if request.rank in HYBRID_RANKS else words
    return Ranking(documents, scores * factors, words.relaxed, words, evidence, unlisted=unlisted)


class _Folder:
    """Turns matches into results."""

    def __init__(self, snapshot: Snapshot, request: Request, words: LexicalMatches, boosts: Floats | None) -> None:
        self._snapshot, self._request, self._words, self._boosts = snapshot, request, words, boosts
        self._is_auto = request.rank in HYBRID_RANKS
        self._favoured = favoured_by(boosts)

    def fold(self, matches: Ints, scores: Floats) -> tuple[Ints, Floats, Floats]:
        """The results' documents, their scores by words, and the factors on those."""
        snapshot = self._snapshot
        documents, scores = folding.without_duplicates(snapshot, matches, scores, self._favoured)
        factors: Floats = np.ones(len(documents))
        if self._is_auto:
            languages = self._request.languages
            documents, scores = folding.without_translations(snapshot, documents, scores, scores, languages)
            factors = snapshot.standing.of(documents, self._words.name_key)
        return documents, scores, factors if self._boosts is None else factors * self._boosts.take(documents)

    def contenders(self, count: int) -> tuple[Ints, Floats]:
        def results_of(matches: Ints, by_words: Floats) -> Floats:
            _, scores, factors = self.fold(matches, by_words)
            return scores * factors

        snapshot, words = self._snapshot, self._words
        named = snapshot.standing.named(words.name_key) if self._is_auto else np.empty(0, np.int64)
        exempt = named[words.mask.take(named)]
        return contenders(words, snapshot.tiling, self._families, self._ceilings(), exempt, count, results_of)

    def total(self) -> int:
        settled, tangled = self._families.census(self._words.mask)
        return settled + (len(self.fold(tangled, self._words.score(tangled))[0]) if len(tangled) else 0)

    @property
    def _families(self) -> Families:
        return self._snapshot.families if self._is_auto else self._snapshot.duplicate_families

    def _ceilings(self) -> Ceilings | None:
        """None if every factor is 1."""
        snapshot, boosts = self._snapshot, self._boosts
        if not self._is_auto and boosts is None:
            return None
        # The entry keeps the boosts alive, so their id stays theirs.
        if known := _ceilings.get(key := (snapshot.key, self._is_auto, id(boosts))):
            return known[0]
        factors = snapshot.standing.factors if self._is_auto else np.ones(snapshot.size)
        found = Ceilings.of(self._families, factors if boosts is None else factors * boosts, snapshot.tiling)
        _ceilings.reserve(_CEILING_BYTES_PER_DOCUMENT * snapshot.size)
        _ceilings.put(key, (found, boosts), 3 * found.of_documents.nbytes)
        return found


def favoured_by(boosts: Floats | None) -> tuple[Mask, ...]:
    """Of two duplicates, a boosted one is shown, and a demoted one is not."""
    return () if boosts is None else (boosts > 1, boosts >= 1)


@dataclass(frozen=True)
class _WithStanding:
    snapshot: Snapshot
    words: LexicalMatches

    def focuses(self, documents: Ints) -> list[int]:
        return self.words.focuses(documents)

    def explain(self, documents: Ints) -> list[list[Factor]]:
        return [
            own + standing_factor(self.snapshot, self.words.name_key, document, sum(factor.value for factor in own))
            for document, own in zip(documents.tolist(), self.words.explain(documents), strict=True)
        ]


def standing_factor(snapshot: Snapshot, name_key: int, document: int, score: float) -> list[Factor]:
    """What its standing adds to this score or takes from it, if anything. The details multiply."""
    documents = np.array([document])
    parts = snapshot.standing.parts(documents) | {"being named so": snapshot.standing.by_name(documents, name_key)}
    details = [Factor(f"times, for {name}", float(own[0]), []) for name, own in parts.items() if own[0] != 1]
    change = score * (float(snapshot.standing.of(documents, name_key)[0]) - 1)
    return [Factor("standing of the page", change, details)] if details else []


def best(snapshot: Snapshot, documents: Ints, scores: Floats, count: int, *, newest: bool = False) -> Ints:
    """Indices into `documents`, best first. Ties go to the page stored first, so paging is stable."""
    foremost = snapshot.doc_values["day"][documents].astype(np.int32) if newest else scores
    candidates = np.arange(len(scores))
    if count < len(candidates):
        candidates = (foremost >= np.partition(foremost, -count)[-count]).nonzero()[0]
    order = np.lexsort((snapshot.pages[documents[candidates]], -scores[candidates], -foremost[candidates]))
    return candidates[order[:count]]
