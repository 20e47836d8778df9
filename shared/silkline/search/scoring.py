"""Scores every document for a query, as arrays over the whole snapshot."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.analysis.terms import Term
from silkline.arrays import Floats, Ints, changes
from silkline.index.cache import Cache
from silkline.index.reading import Occurrences, Snapshot
from silkline.options import Match, Rank

_word_scores: Cache[tuple[Ints, Floats]] = Cache(24 << 20)


@dataclass(frozen=True)
class Matches:
    documents: Ints
    scores: Floats
    relaxed: bool


def score(snapshot: Snapshot, terms: list[Term], found: dict[str, Occurrences], rank: Rank, match: Match) -> Matches:
    words = []
    for term, times in Counter(terms).items():
        key = snapshot.key, term, rank
        if (scored := _word_scores.get(key)) is None:
            scored = _score_word(snapshot, term, found[term.stem], rank)
            _word_scores.put(key, scored, 500 + 12 * len(scored[0]))
        words.append((*scored, 1 if rank == "frequency" else times))
    words.sort(key=lambda word: len(word[0]))
    if words and match != "any":
        documents, scores = words[0][0], words[0][1] * words[0][2]
        for others, values, times in words[1:]:
            places = np.minimum(others.searchsorted(documents), len(others) - 1)
            held = others[places] == documents
            documents, scores = documents[held], scores[held] + values[places[held]] * times
        if len(documents) or match == "all" or rank == "frequency":
            return Matches(documents, scores, relaxed=False)
    scores, held = np.zeros(snapshot.size), np.zeros(snapshot.size, np.bool_)
    for documents, values, times in words:
        scores[documents] += values * times
        held[documents] = True
    return Matches(held.nonzero()[0], scores[held], relaxed=match == "auto" and bool(held.any()))


def _score_word(snapshot: Snapshot, term: Term, found: Occurrences, rank: Rank) -> tuple[Ints, Floats]:
    if rank == "bm25":
        worth = np.array([ranking.PART_WEIGHT if key.is_part else 1.0 for key in found.terms])
        weights = worth[found.keys] * snapshot.occurrence_weights[found.fields[found.keys], found.documents]
    else:
        counted = (found.fields == Field.TITLE) | (found.fields == Field.BODY)
        if rank == "frequency":
            counted &= np.array([key == term for key in found.terms], np.bool_)
        weights = counted[found.keys]
    totals = np.bincount(found.documents, weights * found.counts)
    documents = (totals > 0).nonzero()[0].astype(np.int32)
    counts = totals[documents].astype(np.float64, copy=False)
    if rank == "bm25":
        return documents, ranking.bm25(counts, snapshot.live_count)
    if rank == "tfidf":
        return documents, ranking.tfidf(counts, snapshot.lengths[documents], snapshot.live_count)
    return documents, counts


def without_copies(snapshot: Snapshot, matches: Matches) -> Matches:
    """Of matching copies, the one that defers least stays, with the best score among them."""
    groups = snapshot.copy_groups[matches.documents]
    copies = (groups >= 0).nonzero()[0]
    if len(copies) < 2:
        return matches
    copies = copies[snapshot.precedence[matches.documents[copies]].argsort()]
    firsts = changes(groups[copies])
    kept, scores = groups < 0, matches.scores.copy()
    kept[copies[firsts]] = True
    scores[copies[firsts]] = np.maximum.reduceat(scores[copies], firsts)
    return Matches(matches.documents[kept], scores[kept], matches.relaxed)


def best(snapshot: Snapshot, matches: Matches, count: int) -> Ints:
    """Indices into `matches`, best first. Ties go to the page stored first, so paging is stable."""
    candidates = np.arange(len(matches.scores))
    if count < len(candidates):
        threshold = np.partition(matches.scores, -count)[-count]
        candidates = (matches.scores >= threshold).nonzero()[0]
    pages = snapshot.roster["page"][matches.documents[candidates]]
    return candidates[np.lexsort((pages, -matches.scores[candidates]))[:count]]
