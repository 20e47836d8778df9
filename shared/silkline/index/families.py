"""A family is documents that a search may fold into one result: duplicates, translations, and theirs in turn."""

import numpy as np

from silkline.index.duplicates import components
from silkline.util.arrays import Floats, Ints, Mask, changes, distinct, run_indices, run_sizes


class Families:
    def __init__(self, duplicate_groups: Ints, translations: tuple[Ints, Ints] | None = None) -> None:
        """`translations` are each document's group of them, and its locale."""
        keys = duplicate_groups if translations is None else _joined(duplicate_groups, translations[0])
        members = (keys >= 0).nonzero()[0]
        self._members = members.take(keys.take(members).argsort(kind="stable"))
        self._starts = changes(keys.take(self._members))
        self._sizes = run_sizes(self._starts, len(members))
        self._owners = np.arange(len(self._starts), dtype=np.int32).repeat(self._sizes)
        self._of = np.full(len(keys), -1, np.int32)
        self._of[self._members] = self._owners
        self._is_tangled = np.zeros(len(self._starts), np.bool_)
        if translations is not None:
            in_one_language_each = self._all_share(translations[0]) & ~self._repeat_any(translations[1])
            self._is_tangled = ~(self._all_share(duplicate_groups) | in_one_language_each)

    def with_kin(self, documents: Ints, matches: Mask) -> Ints:
        """The documents and the matches in their families, in order."""
        own = distinct(self._of.take(documents))
        own = own[own >= 0]
        kin = self._members.take(run_indices(self._starts.take(own), self._sizes.take(own)))
        return distinct(np.concatenate([documents, kin[matches.take(kin)]]))

    def highest(self, values: Floats) -> Floats:
        """For each document, the highest value in its family."""
        found = values.astype(np.float32)
        found[self._members] = np.maximum.reduceat(values.take(self._members), self._starts).repeat(self._sizes)
        return found

    def census(self, matches: Mask) -> tuple[int, Ints]:
        """How many results the matches fold into, but for those in tangled families, which are given in order.

        A family is tangled if it may give several results, as one with two pages in the same language does.
        """
        counts = np.add.reduceat(matches.take(self._members), self._starts, dtype=np.int32)
        is_open = self._is_tangled & (counts > 1)
        left = self._members.take(run_indices(self._starts[is_open], self._sizes[is_open]))
        alone = np.count_nonzero(matches) - int(counts.sum())
        return int(alone + np.count_nonzero(counts[~is_open])), np.sort(left[matches.take(left)]).astype(np.int32)

    def _all_share(self, groups: Ints) -> Mask:
        own = groups.take(self._members)
        least = np.minimum.reduceat(own, self._starts)
        return np.asarray((least >= 0) & (least == np.maximum.reduceat(own, self._starts)))

    def _repeat_any(self, values: Ints) -> Mask:
        pairs = np.sort(self._owners.astype(np.int64) << 32 | values.take(self._members))
        found = np.zeros(len(self._starts), np.bool_)
        found[pairs[1:][pairs[1:] == pairs[:-1]] >> 32] = True
        return found


def _joined(duplicate_groups: Ints, translation_groups: Ints) -> Ints:
    """For each document a number that its family shares, or -1. Both kinds of group are numbered from 0."""
    is_translated = translation_groups >= 0
    first = int(duplicate_groups.max(initial=-1)) + 1
    keys = np.where(is_translated, translation_groups + first, duplicate_groups)
    both = (is_translated & (duplicate_groups >= 0)).nonzero()[0]
    groups, ends = np.unique(np.concatenate([duplicate_groups.take(both), keys.take(both)]), return_inverse=True)
    renamed = np.arange(int(keys.max(initial=0)) + 2, dtype=np.int32)
    renamed[groups] = groups.take(components(len(groups), ends[: len(both)], ends[len(both) :]))
    renamed[-1] = -1
    return renamed.take(keys)
