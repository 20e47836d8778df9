"""The segments of one moment, numbered as one run of documents."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.analysis.terms import stemming_language
from silkline.arrays import Floats, Ints, Mask, run_starts
from silkline.index.blocks import PAGE_POSITIONS
from silkline.index.duplicates import group_copies
from silkline.index.segments import Segment, join_rosters


class Snapshot:
    def __init__(self, segments: Sequence[Segment], deleted: dict[int, Mask]) -> None:
        self.key = object()  # for what is cached by snapshot, without keeping the snapshot alive
        self.page_segments = [segment for segment in segments if not segment.holds_links]
        link_segments = [segment for segment in segments if segment.holds_links]
        self.segments = self.page_segments + link_segments
        self.roster, self.labels = join_rosters(self.page_segments)
        self.live: Mask = ~np.concatenate([np.empty(0, np.bool_), *(deleted[s.id] for s in self.page_segments)])
        self.size = len(self.live)
        self.live_count = int(self.live.sum())
        self.pages: Ints = np.ascontiguousarray(self.roster["page"])
        self.label_of: Ints = np.ascontiguousarray(self.roster["label"])
        self.segment_ids = np.array([segment.id for segment in self.segments], np.int64)
        self.document_bases = run_starts(np.array([len(segment.roster) for segment in self.segments], np.int64))
        self.page_bases = run_starts(np.array([-(-s.positions // PAGE_POSITIONS) for s in self.segments], np.int64))
        self.lengths: Ints = np.ascontiguousarray(self.roster["lengths"].T)  # by field
        # From a document's number in `segments` to its number here, or to `size` if it is deleted.
        numbers = [np.where(self.live, np.arange(self.size), -1), *map(self._adopt_links, link_segments)]
        self.numbers: Ints = np.concatenate(numbers, dtype=np.int32)
        self.numbers[self.numbers < 0] = self.size

    def _adopt_links(self, segment: Segment) -> Ints:
        """Link text goes by URL, so it outlasts a new version of its page."""
        numbers = self.find_urls(segment.roster["url_key"])
        self.lengths[Field.LINKS, numbers[numbers >= 0]] = segment.roster["lengths"][numbers >= 0, Field.LINKS]
        return numbers

    def find_urls(self, url_keys: Ints) -> Ints:
        order, keys = self._by_url
        if not len(order):
            return np.full(len(url_keys), -1)
        places = np.minimum(keys.searchsorted(url_keys), len(order) - 1)
        return np.where(keys[places] == url_keys, order[places], -1)

    @cached_property
    def _by_url(self) -> tuple[Ints, Ints]:
        live = self.live.nonzero()[0]
        order = live[self.roster["url_key"][live].argsort()]
        return order, self.roster["url_key"][order]

    @cached_property
    def occurrence_weights(self) -> Floats:
        present = self.lengths[:, self.live]
        return ranking.occurrence_weights(self.lengths, present.sum(axis=1) / np.maximum((present > 0).sum(axis=1), 1))

    @cached_property
    def languages(self) -> list[str]:
        """Those that stem differently."""
        return sorted({stemming_language(label.language) for label in self.labels})

    @cached_property
    def main_languages(self) -> set[str]:
        """Those of a tenth of the pages or more, whose function words say little in a query."""
        pages: Counter[str] = Counter()
        for label, count in zip(self.labels, np.bincount(self.label_of[self.live]).tolist(), strict=False):
            pages[label.language] += count
        return {language for language, count in pages.items() if count * 10 >= self.live_count}

    @cached_property
    def language_of(self) -> Ints:
        """For each document, its place in `languages`."""
        places = [self.languages.index(stemming_language(label.language)) for label in self.labels]
        return np.array(places, np.uint8)[self.label_of]

    @cached_property
    def copy_groups(self) -> Ints:
        return group_copies(self.roster, self.live)

    @cached_property
    def precedence(self) -> Ints:
        """Sorts copies by group, and within one puts first the copy to show."""
        copies = (self.copy_groups >= 0).nonzero()[0]
        order = np.lexsort((self.pages[copies], self.roster["deference"][copies], self.copy_groups[copies]))
        places = np.zeros(self.size, np.int32)
        places[copies[order]] = np.arange(len(copies))
        return places
