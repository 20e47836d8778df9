"""Scores every document for a query, as arrays over the whole snapshot."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.analysis.terms import Term
from silkline.arrays import Floats, Ints
from silkline.index.reading import Occurrences, Snapshot
from silkline.options import Match, Rank


@dataclass(frozen=True)
class Matches:
    documents: Ints
    scores: Floats
    relaxed: bool


def score(snapshot: Snapshot, terms: list[Term], found: dict[str, Occurrences], rank: Rank, match: Match) -> Matches:
    scores = np.zeros(snapshot.size)
    words_held = np.zeros(snapshot.size, np.int16)
    repeats = Counter(terms)
    for term, times in repeats.items():
        documents, values = _score_word(snapshot, term, found[term.stem], rank)
        scores[documents] += values if rank == "frequency" else values * times
        words_held[documents] += 1
    documents = (words_held >= (1 if match == "any" else max(len(repeats), 1))).nonzero()[0]
    if len(documents) or match != "auto" or rank == "frequency":
        return Matches(documents, scores[documents], relaxed=False)
    documents = words_held.nonzero()[0]
    return Matches(documents, scores[documents], relaxed=len(documents) > 0)


def _score_word(snapshot: Snapshot, term: Term, found: Occurrences, rank: Rank) -> tuple[Ints, Floats]:
    if rank == "bm25":
        worth = np.array([ranking.PART_WEIGHT if key.is_part else 1.0 for key in found.terms])
        weights = worth[found.keys] * snapshot.occurrence_weights[found.fields[found.keys], found.documents]
    else:
        # Headings are part of the body already.
        counted = found.fields != Field.HEADINGS
        if rank == "frequency":
            counted &= np.array([key == term for key in found.terms], np.bool_)
        weights = counted[found.keys]
    totals = np.bincount(found.documents, weights * found.counts)
    documents = (totals > 0).nonzero()[0]
    counts = totals[documents].astype(np.float64, copy=False)
    if rank == "bm25":
        return documents, ranking.bm25(counts, snapshot.live_count)
    if rank == "tfidf":
        return documents, ranking.tfidf(counts, snapshot.lengths[documents], snapshot.live_count)
    return documents, counts


def best(snapshot: Snapshot, matches: Matches, count: int) -> Ints:
    """Indices into `matches`, best first. Ties go to the page stored first, so paging is stable."""
    candidates = np.arange(len(matches.scores))
    if count < len(candidates):
        threshold = np.partition(matches.scores, -count)[-count]
        candidates = (matches.scores >= threshold).nonzero()[0]
    pages = snapshot.roster["page"][matches.documents[candidates]]
    return candidates[np.lexsort((pages, -matches.scores[candidates]))[:count]]
