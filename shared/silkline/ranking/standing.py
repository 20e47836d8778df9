"""A page's standing: a factor on its score in the `auto` ranking, whatever the query."""

import numpy as np

from silkline.analysis import shape
from silkline.util.arrays import Floats, Ints, Mask, changes, distinct

LINK_LIST_PENALTY = 0.3
CODE_PENALTY = 0.18
SERIES_PENALTY = 0.25
LINKED_WEIGHT = 0.04
NAME_BONUS = 0.4  # for the page whose title or file name is the query
_LIST_FROM = 50  # per cent; menus give any short page some links
_CODE_FROM, _ALL_CODE = 25, 45


def by_shape(link_shares: Ints, code_shares: Ints) -> Floats:
    is_code = np.clip((code_shares.astype(np.float32) - _CODE_FROM) / (_ALL_CODE - _CODE_FROM), 0, 1)
    is_list = np.clip((link_shares.astype(np.float32) - _LIST_FROM) / (100 - _LIST_FROM), 0, 1)
    factors: Floats = (1 - LINK_LIST_PENALTY * is_list) * (1 - CODE_PENALTY * is_code)
    return factors


def by_links(anchor_words: Ints) -> Floats:
    """The more that other pages say of a page, and the more ways they say it, the more it matters."""
    factors: Floats = 1 + LINKED_WEIGHT * np.log1p(anchor_words)
    return factors


def in_series(series: Ints, live: Mask) -> Mask:
    """Release notes and changelogs mention every subject, and explain none."""
    keys = distinct(series[live & (series > shape.LOG)]) >> np.uint64(32)
    firsts = changes(keys)
    long = keys[firsts[np.diff(firsts, append=len(keys)) >= shape.SERIES_LENGTH]]
    found: Mask = (series == shape.LOG) | np.isin(series >> np.uint64(32), long)
    return found
