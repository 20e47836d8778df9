"""Gives what the retrievers found one score each.

A document's score never depends on `offset` or `limit`: the shortlist for a closer look is the same on every page of
results. So paging neither repeats a document nor skips one.
"""

from dataclasses import dataclass

import numpy as np

from silkline.index.snapshot import Snapshot
from silkline.ranking import formulas
from silkline.search.lexical.retriever import LexicalMatches
from silkline.search.request import Request
from silkline.util.arrays import Floats, Ints, changes


@dataclass(frozen=True)
class Ranking:
    """Every result, in no order, and the retrievers that can say more about each."""

    documents: Ints
    scores: Floats
    relaxed: bool
    words: LexicalMatches


def fuse(snapshot: Snapshot, request: Request, words: LexicalMatches) -> Ranking:
    documents, scores = without_duplicates(snapshot, words.documents, words.scores)
    if words.has_second_phase and request.sort == "relevance" and request.limit and request.offset < formulas.RESCORED:
        shortlist = best(snapshot, documents, scores, formulas.RESCORED)
        scores[shortlist] += words.rescore(documents[shortlist])
    return Ranking(documents, scores, words.relaxed, words)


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
