"""What a snapshot's documents are worth before any query, and which are translations of each other."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from silkline.analysis.variants import language_code
from silkline.index.doc_values import DocValues
from silkline.ranking import standing
from silkline.util.arrays import Floats, Ints, Mask, changes, run_sizes
from silkline.util.caching import cached_property

_STEP = 1 << 15  # documents, whose arrays stay in the processor's cache


class Kinship(NamedTuple):
    """What takes sorting all the documents to find out."""

    translation_groups: Ints  # for each document, a number that it shares with its translations, or -1
    in_series: Mask

    @classmethod
    def of(cls, values: DocValues, live: Mask) -> Self:
        keys, found = values["translation_key"], np.full(len(live), -1, np.int32)
        known = (live & (keys != 0)).nonzero()[0]
        if (keys[known] != values["url_key"][known]).any():  # some URL names a language
            known = known[keys[known].argsort()]
            sizes = run_sizes(changes(keys[known]), len(known))
            found[known] = np.where(sizes > 1, (sizes > 1).cumsum() - 1, -1).repeat(sizes)
        return cls(found, standing.in_series(values["series"], live))


class Standing:
    def __init__(self, doc_values: DocValues, live: Mask, anchor_words: Ints, kinship: Kinship | None) -> None:
        self._values, self._live, self._anchor_words = doc_values, live, anchor_words
        groups, self._in_series = kinship or Kinship.of(doc_values, live)
        self.translation_groups = groups if groups.max(initial=-1) >= 0 else None

    @cached_property
    def factors(self) -> Floats:
        factors = np.empty(len(self._live), np.float32)
        for first in range(0, len(factors), _STEP):
            factors[first : first + _STEP] = reduce(np.multiply, self.parts(slice(first, first + _STEP)).values())
        return factors

    def of(self, documents: Ints, name_key: int) -> Floats:
        """The factor on each document's score. `name_key` is the query's."""
        return self.factors.take(documents) * self.by_name(documents, name_key)

    def parts(self, documents: Ints | slice) -> dict[str, Floats]:
        values = self._values
        return {
            "its share of links and code": standing.by_shape(
                values["link_share"][documents], values["code_share"][documents]
            ),
            "being one of a series, like release notes": 1 - standing.SERIES_PENALTY * self._in_series[documents],
            "the links to it": standing.by_links(self._anchor_words[documents].astype(np.uint32)),
        }

    def by_name(self, documents: Ints, name_key: int) -> Floats:
        titled, filed = (names.take(documents) == name_key for names in self._values["names"])
        factors: Floats = 1 + standing.NAME_BONUS * bool(name_key) * (titled | filed)
        return factors

    def named(self, name_key: int) -> Ints:
        """The documents that `by_name` favours."""
        titles, files = self._values["names"]
        return ((titles == name_key) | (files == name_key)).nonzero()[0] if name_key else np.empty(0, np.int64)

    def is_translated(self, documents: Ints) -> Mask:
        groups = self.translation_groups
        return np.zeros(len(documents), np.bool_) if groups is None else groups.take(documents) >= 0

    @cached_property
    def _locales(self) -> list[int]:
        """The commonest first. Sites translate from English more often than into it, so it wins a near tie."""
        locales = np.sort(self._values["locale"][self._live])
        codes, counts = locales[firsts := changes(locales)], run_sizes(firsts, len(locales))
        weights = counts * np.where(codes == language_code("en"), 2, codes != 0)
        return list(codes[(-weights).argsort(kind="stable")].tolist())

    def is_preferred(self, documents: Ints, languages: Sequence[str]) -> Mask:
        """Whether each is in the first of these languages that the index has, or else in its commonest."""
        wanted = next((code for code in map(language_code, languages) if code in self._locales), self._locales[0])
        found: Mask = self._values["locale"].take(documents) == wanted
        return found
