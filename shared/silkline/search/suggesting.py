"""Answers from the embedded index what suggesting a query asks."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from silkline.analysis.document import Field
from silkline.index import terms
from silkline.index.occurrences import Occurrences
from silkline.index.reading import View
from silkline.query.tree import Leaf, Node, Phrase, Word
from silkline.search.common import suggesting
from silkline.search.common.lookup import Completed
from silkline.search.interpreting import EmbeddedLookup
from silkline.search.lexical.term_scorers import MAX_EXPANSION, TermMatches, TermScorers
from silkline.search.request import COMMON_FACETS
from silkline.util.arrays import Mask

_POSTINGS_PER_LOOKUP = 300_000


def complete(view: View, scorers: TermScorers, typed: str) -> list[str]:
    return suggesting.complete(_Completing(view, scorers), typed)


class _Completing(EmbeddedLookup):
    def completed(
        self, context: Sequence[Word], within: Node | None, endings: Mapping[str, int], most_titles: int
    ) -> Completed:
        snapshot, before = self.view.snapshot, self.scorers.find(self.view, context, "frequency").values()
        allowed = (
            self.matches(within) if within else reduce(np.logical_and, (own.mask for own in before), snapshot.live)
        )
        pages, titled = _having(self.view, endings, allowed)
        documents = reduce(np.logical_and, (_in_title(own.occurrences) for own in before), titled & allowed).nonzero()[
            0
        ]
        shortest = documents[snapshot.lengths[Field.TITLE].take(documents).argsort(kind="stable")[:most_titles]]
        return Completed(pages, snapshot.pages[shortest].tolist())

    def values(self, facet: str, within: Node) -> Counter[str]:
        snapshot = self.view.snapshot
        pages: Counter[str] = Counter()
        counts = np.bincount(snapshot.facets_of[self.matches(within)]).tolist()
        for facets, count in zip(snapshot.facet_table, counts, strict=False):
            pages[facets[COMMON_FACETS.index(facet)]] += count
        return pages


def _having(view: View, endings: Mapping[str, int], allowed: Mask) -> tuple[Counter[str], Mask]:
    """How many allowed pages have each, and the documents with any in their title."""
    pages: Counter[str] = Counter()
    titled = np.zeros(view.snapshot.size, np.bool_)
    for found in _look_up(view, endings):
        for word_form, count in zip(found.word_forms, found.counts_within(allowed).tolist(), strict=True):
            pages[word_form.form] += count
        titled |= _in_title(found)
    return pages, titled


def _look_up(view: View, endings: Mapping[str, int]) -> Iterator[Occurrences]:
    """Many words in one lookup and with no scoring, since this runs at every key."""
    groups: defaultdict[int, set[str]] = defaultdict(set)
    for word, total in zip(endings, itertools.accumulate(endings.values()), strict=True):
        groups[total // _POSTINGS_PER_LOOKUP].update(terms.of_word(word, own) for own in view.snapshot.languages)
    return view.occurrences([list(group) for group in groups.values()], MAX_EXPANSION)


def _in_title(found: Occurrences) -> Mask:
    return found.holders(found.term_fields == int(Field.TITLE))


def respell(
    view: View,
    scorers: TermScorers,
    query: str,
    found: Mapping[Leaf, TermMatches],
    is_real_word: Callable[[str], bool] = lambda _: False,
) -> str | None:
    return suggesting.respell(EmbeddedLookup(view, scorers), query, _unknown_words(found), is_real_word)


def _unknown_words(found: Mapping[Leaf, TermMatches]) -> Iterator[str]:
    for leaf, own in found.items():
        if isinstance(leaf, Word) and not own.count:
            yield leaf.text
        elif isinstance(leaf, Phrase):
            parts = zip(leaf.words, own.words or (own,), strict=True)
            yield from (word for word, part in parts if not part.count)
