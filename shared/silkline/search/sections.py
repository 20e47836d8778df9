"""Finds each shortlisted page's best section, by its meaning and by the query's words in it together."""

from typing import NamedTuple, Protocol

import numpy as np

from silkline.index.vector_reading import Similarities
from silkline.ranking import hybrid
from silkline.util.arrays import Floats, Ints, changes

_WINDOW_WORDS = 40


class Words(Protocol):
    """Where the query's words stand in the documents."""

    def focuses(self, documents: Ints) -> list[int]: ...

    def coverages(self, documents: Ints, owners: Ints, starts: Ints, ends: Ints) -> tuple[Floats, Ints]: ...


class BestSections(NamedTuple):
    """One for each document."""

    cosines: Floats  # NaN for a page without vectors
    coverages: Floats  # the share of the query's words that it has, by their rarity
    focuses: Ints  # where its snippet starts


def best_sections(documents: Ints, words: Words, passages: Similarities, word_weight: float) -> BestSections:
    """A long page is embedded only in part, so the stretch where the words stand closest competes with its passages."""
    numbers = np.arange(len(documents))
    owners = numbers.repeat(passages.sizes)
    windows = np.array(words.focuses(documents), np.int64)
    # A window goes by the meaning of the passage that it is in, or else comes after.
    before = (owners << 32 | passages.starts).searchsorted(numbers << 32 | windows, "right") - 1
    before = np.maximum(before, passages.sizes.cumsum() - passages.sizes)
    window_cosines = np.where(passages.sizes > 0, np.append(passages.cosines, 0).take(before), np.nan)

    owners = np.concatenate([numbers, owners])
    cosines = np.concatenate([window_cosines, passages.cosines])
    starts = np.concatenate([windows, passages.starts])
    coverages, focuses = words.coverages(
        documents, owners, starts, np.concatenate([windows + _WINDOW_WORDS, passages.ends])
    )
    focuses[numbers] = windows
    values = hybrid.of_sections(np.nan_to_num(cosines), word_weight * coverages)
    values[numbers[coverages[numbers] == 0]] -= 1e-3  # a window with no word in it is no find
    order = np.lexsort((-values, owners))
    best = order[changes(owners[order])]
    return BestSections(cosines[best], coverages[best], focuses[best])
