"""Groups a snapshot's documents that are duplicates of each other, so that a search shows one of each.

All of them stay in the index: a word that only one duplicate has still finds it, and nothing needs
promoting when the original goes.
"""

from collections.abc import Iterator

import numpy as np

from silkline.analysis.minhash import MAX_DIFFERING_BITS, MAX_DIFFERING_BITS_IF_CANONICAL
from silkline.index.doc_values import DocValues
from silkline.util.arrays import Ints, Mask

# Among many pages of one title, each is compared with this many neighbours in each of three orders.
_NEIGHBOURS = 6


def group_duplicates(doc_values: DocValues, live: Mask) -> Ints:
    """For each document, a number that it shares with its duplicates, or -1 if it has none."""
    left, right = map(
        np.concatenate, zip(*_alike_pairs(doc_values, live), _identical_pairs(doc_values, live), strict=True)
    )
    groups = np.full(len(doc_values), -1, np.int32)
    roots = components(len(doc_values), left, right)
    for members in (left, right):
        groups[members] = roots[members]
    return groups


def _sharing(keys: Ints, live: Mask) -> Ints:
    """The documents whose key another has too, in the order of their keys."""
    found = (live & (keys != 0)).nonzero()[0]
    found = found[keys[found].argsort()]
    repeated = np.diff(keys[found]) == 0
    shared: Ints = found[(np.append(repeated, False) | np.append(False, repeated))[: len(found)]]
    return shared


def _identical_pairs(doc_values: DocValues, live: Mask) -> tuple[Ints, Ints]:
    found = _sharing(doc_values["text_key"], live)
    same = np.diff(doc_values["text_key"][found]) == 0
    return found[:-1][same], found[1:][same]


def _alike_pairs(doc_values: DocValues, live: Mask) -> Iterator[tuple[Ints, Ints]]:
    found = _sharing(doc_values["title_key"], live)
    titles, addresses, sketches = (doc_values[name][..., found] for name in ("title_key", "address_key", "sketch"))
    for key in (addresses, *sketches):
        order = np.lexsort((key, titles))
        for distance in range(1, _NEIGHBOURS + 1):
            left, right = order[:-distance], order[distance:]
            same = titles[left] == titles[right]
            left, right = left[same], right[same]
            allowed = np.where(addresses[left] == addresses[right], MAX_DIFFERING_BITS_IF_CANONICAL, MAX_DIFFERING_BITS)
            alike = np.bitwise_count(sketches[:, left] ^ sketches[:, right]).sum(axis=0) <= allowed
            yield found[left[alike]], found[right[alike]]


def components(size: int, left: Ints, right: Ints) -> Ints:
    """For each of so many nodes, the least one that these pairs connect it to."""
    roots = np.arange(size)
    while (roots[left] != roots[right]).any():
        low, high = np.minimum(roots[left], roots[right]), np.maximum(roots[left], roots[right])
        np.minimum.at(roots, high, low)
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return roots
