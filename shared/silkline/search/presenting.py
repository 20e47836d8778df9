"""Gives `common.presenting` what the embedded index knows of the results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silkline.analysis.document import Field
from silkline.index.reading import View
from silkline.model.results import Hit
from silkline.search.common import presenting
from silkline.search.common.presenting import Shown, explained
from silkline.search.fusion import Ranking, best
from silkline.search.lexical import scoring
from silkline.search.lexical.positions import Positions
from silkline.search.lexical.term_scorers import TermMatches
from silkline.search.lexical.windows import Window, ranked_windows
from silkline.search.request import Request
from silkline.util.arrays import Ints, Mask

_HITS_PER_STEP = 125


def hits(view: View, ranking: Ranking, request: Request) -> list[Hit]:
    """The results that the request asks for, in order."""
    if not request.limit or request.offset >= len(ranking.documents):
        return []
    end, newest = request.offset + request.limit, request.sort == "date"
    shown = best(view.snapshot, ranking.documents, ranking.scores, end, newest=newest)[request.offset :]
    documents, scores = ranking.documents[shown], ranking.scores[shown]
    by_leaf, forms = ranking.words.by_leaf, ranking.words.forms
    words = scoring.words_to_locate(scoring.weigh(list(by_leaf), by_leaf, view.snapshot, "bm25"))
    snapshot, located = view.snapshot, _Located(view, words)
    rows = zip(
        documents.tolist(),
        snapshot.pages[documents].tolist(),
        scores.tolist(),
        snapshot.doc_values["day"][documents].tolist(),
        [snapshot.facet_table[row] for row in snapshot.facets_of[documents].tolist()],
        ranking.evidence.focuses(documents),
        _have_all(documents, words, Field.TITLE).tolist(),
        strict=True,
    )
    results = list(map(Shown._make, rows))
    found: list[Hit] = []
    for first in range(0, len(results), _HITS_PER_STEP):
        some, offset = results[first : first + _HITS_PER_STEP], request.offset + first
        found += presenting.hits(view.cursor, some, forms, located, offset=offset, sections=request.sections)
    return list(map(explained, found, ranking.evidence.explain(documents))) if request.explain else found


@dataclass(frozen=True)
class _Located:
    view: View
    words: Sequence[TermMatches]

    def are_in_headings(self, document: int) -> bool:
        return bool(_have_all(np.array([document], np.int32), self.words, Field.HEADINGS)[0])

    def windows(self, documents: Sequence[int]) -> list[list[Window]]:
        positions = Positions(self.view, np.array(documents, np.int32), [word.occurrences for word in self.words])
        pages = self.view.snapshot.live_count
        return [
            own
            for step in positions.steps
            for own in ranked_windows(step.stop - step.start, self.words, positions.of(step), pages)
        ]


def _have_all(documents: Ints, words: Sequence[TermMatches], field: Field) -> Mask:
    found = np.full(len(documents), bool(words))
    for word in sorted(words, key=lambda own: own.count):
        if not found.any():
            break
        found &= word.occurrences.have(documents, word.occurrences.term_fields == int(field))
    return found
