"""Groups a snapshot's documents that are copies of each other, so that a search shows one of each.

All of them stay in the index: a word that only one copy has still finds it, and nothing needs
promoting when the original goes.
"""

import numpy as np

from silkline.analysis.likeness import MAX_DIFFERING_BITS
from silkline.arrays import Ints, Mask
from silkline.index.segments import Roster

# Among many pages of one title, each is compared with this many neighbours in each of three orders.
_NEIGHBOURS = 6


def group_copies(roster: Roster, live: Mask) -> Ints:
    """For each document, a number that it shares with its copies, or -1 if it has none."""
    candidates = (live & (roster["title_key"] != 0)).nonzero()[0]
    candidates = candidates[roster["title_key"][candidates].argsort()]
    repeated = np.diff(roster["title_key"][candidates]) == 0
    candidates = candidates[
        np.append(repeated, False)[: len(candidates)] | np.append(False, repeated)[: len(candidates)]
    ]
    titles, addresses, sketches = (roster[name][candidates] for name in ("title_key", "address_key", "sketch"))

    lefts, rights = [], []
    for key in (addresses, sketches[:, 0], sketches[:, 1]):
        order = np.lexsort((key, titles))
        for distance in range(1, _NEIGHBOURS + 1):
            left, right = order[:-distance], order[distance:]
            same = titles[left] == titles[right]
            left, right = left[same], right[same]
            differing = np.bitwise_count(sketches[left] ^ sketches[right]).sum(axis=1)
            alike = (differing <= MAX_DIFFERING_BITS) | (addresses[left] == addresses[right])
            lefts.append(left[alike])
            rights.append(right[alike])
    left, right = np.concatenate(lefts), np.concatenate(rights)
    groups = np.full(len(roster), -1, np.int32)
    roots = _components(len(candidates), left, right)
    for members in (left, right):
        groups[candidates[members]] = roots[members]
    return groups


def _components(size: int, left: Ints, right: Ints) -> Ints:
    roots = np.arange(size)
    while (roots[left] != roots[right]).any():
        low, high = np.minimum(roots[left], roots[right]), np.maximum(roots[left], roots[right])
        np.minimum.at(roots, high, low)
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return roots
