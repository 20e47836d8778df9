"""What a snapshot's documents are worth before any query, and which are translations of each other."""

from collections.abc import Sequence

import numpy as np

from silkline.analysis.document import Field
from silkline.analysis.variants import language_code
from silkline.index.doc_values import DocValues
from silkline.ranking import standing
from silkline.util.arrays import Floats, Ints, Mask
from silkline.util.caching import cached_property


class Standing:
    def __init__(self, doc_values: DocValues, live: Mask) -> None:
        self._values, self._live = doc_values, live

    @cached_property
    def factors(self) -> Floats:
        return np.asarray(np.prod(list(self.parts(slice(None)).values()), axis=0), np.float32)

    @cached_property
    def _in_series(self) -> Mask:
        return standing.in_series(self._values["series"], self._live)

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
            "the links to it": standing.by_links(values["lengths"][Field.LINKS, documents]),
        }

    def by_name(self, documents: Ints, name_key: int) -> Floats:
        titled, filed = (names.take(documents) == name_key for names in self._values["names"])
        factors: Floats = 1 + standing.NAME_BONUS * bool(name_key) * (titled | filed)
        return factors

    def named(self, name_key: int) -> Ints:
        """The documents that `by_name` favours."""
        titles, files = self._values["names"]
        return ((titles == name_key) | (files == name_key)).nonzero()[0] if name_key else np.empty(0, np.int64)

    @cached_property
    def translation_groups(self) -> Ints | None:
        """For each document, a number that it shares with its translations, or -1. None if there are none."""
        keys = self._values["translation_key"]
        known = (self._live & (keys != 0)).nonzero()[0]
        if (keys[known] == self._values["url_key"][known]).all():  # no URL names a language
            return None
        _, groups, sizes = np.unique(keys[known], return_inverse=True, return_counts=True)
        found = np.full(len(keys), -1, np.int32)
        found[known] = np.where(sizes[groups] > 1, groups, -1)
        return found if (sizes > 1).any() else None

    def is_translated(self, documents: Ints) -> Mask:
        groups = self.translation_groups
        return np.zeros(len(documents), np.bool_) if groups is None else groups.take(documents) >= 0

    @cached_property
    def _locales(self) -> list[int]:
        """The commonest first. Sites translate from English more often than into it, so it wins a near tie."""
        codes, counts = np.unique(self._values["locale"][self._live], return_counts=True)
        weights = counts * np.where(codes == language_code("en"), 2, codes != 0)
        return list(codes[(-weights).argsort(kind="stable")].tolist())

    def is_preferred(self, documents: Ints, languages: Sequence[str]) -> Mask:
        """Whether each is in the first of these languages that the index has, or else in its commonest."""
        wanted = next((code for code in map(language_code, languages) if code in self._locales), self._locales[0])
        found: Mask = self._values["locale"].take(documents) == wanted
        return found
