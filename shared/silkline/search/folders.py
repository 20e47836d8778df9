"""Finds the pages of `site:example.org/docs`. The index knows a page's site, and only its row knows its path."""

from dataclasses import replace

import numpy as np

from silkline.index import deadline
from silkline.index.cache import Cache
from silkline.index.reading import MEGABYTE, View
from silkline.pages.folders import in_folder
from silkline.query.tree import Filter
from silkline.search.lexical.matching import passing

_PAGES_PER_READ = 10_000
_found: Cache[bytes] = Cache(16 * MEGABYTE)


def with_pages(view: View, wanted: Filter) -> Filter:
    snapshot = view.snapshot
    if (pages := _found.get((snapshot.key, wanted))) is None:
        on_site = snapshot.pages[passing(wanted, snapshot) & snapshot.live]
        ids: list[int] = []
        for first in range(0, len(on_site), _PAGES_PER_READ):
            deadline.check()
            ids += in_folder(view.cursor, on_site[first : first + _PAGES_PER_READ].tolist(), wanted.folder)
        pages = np.array(ids, np.int64).tobytes()
        _found.put((snapshot.key, wanted), pages, len(pages) + len(wanted.folder) + 1000)
    return replace(wanted, pages=pages)
