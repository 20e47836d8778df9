"""The segments of one moment, numbered as one run of documents."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from silkline.analysis.document import Field
from silkline.analysis.stemming import stemming_language
from silkline.index.blocks import CHUNK_POSITIONS
from silkline.index.doc_values import FACTS, PAGES, STANDING
from silkline.index.families import Families
from silkline.index.layouts import Layout, find_live
from silkline.index.own_facets import OwnFacets
from silkline.index.segments import Segment, join_doc_values
from silkline.index.standing import Standing
from silkline.index.tiles import Bits, Tiling
from silkline.ranking import formulas
from silkline.util.arrays import Floats, Ints, Mask, run_starts
from silkline.util.caching import cached_property


class Snapshot:
    def __init__(
        self, segments: Sequence[Segment], deleted: dict[int, Mask], layout: Layout, own_facets: OwnFacets
    ) -> None:
        self.key = object()  # for what is cached by snapshot, without keeping the snapshot alive
        page_segments = [segment for segment in segments if not segment.holds_links]
        anchor_segments = [segment for segment in segments if segment.holds_links]
        segments = page_segments + anchor_segments
        self.doc_values, self.facet_table = join_doc_values(page_segments, PAGES, FACTS, STANDING)
        self.own_facets = own_facets
        self.live: Mask = ~np.concatenate([np.empty(0, np.bool_), *(deleted[s.id] for s in page_segments)])
        self.size = len(self.live)
        self.live_count = int(self.live.sum())
        self.pages: Ints = self.doc_values["page"]
        self.facets_of: Ints = self.doc_values["facets"]
        self.lengths: Ints = self.doc_values["lengths"]  # by field
        self.duplicate_groups, self.precedence, targets = layout
        self.segment_ids = np.array([segment.id for segment in segments], np.int64)
        self.document_bases = run_starts(np.array([len(segment.doc_values) for segment in segments], np.int64))
        self.chunk_bases = run_starts(np.array([-(-s.positions // CHUNK_POSITIONS) for s in segments], np.int64))
        if anchor_segments:
            said = np.concatenate([segment.doc_values["lengths"][Field.LINKS] for segment in anchor_segments])
            self.lengths[Field.LINKS, targets[targets >= 0]] = said[targets >= 0]
        # From a document's number in `segments` to its number here, or to `size` if it is deleted.
        self.numbers: Ints = np.concatenate([np.where(self.live, np.arange(self.size, dtype=np.int32), -1), targets])
        self.numbers[self.numbers < 0] = self.size
        self.term_indexes = [(segment.id, segment.term_index) for segment in segments]
        self.page_segment_ids = [segment.id for segment in page_segments]
        self.tiling = Tiling([len(segment.doc_values) for segment in page_segments])

    def documents_of(self, page_ids: Ints) -> Ints:
        """For each page its live document, or `size`."""
        found = find_live(page_ids, self.pages, self.live)
        return np.where(found < 0, self.size, found)

    @cached_property
    def standing(self) -> Standing:
        return Standing(self.doc_values, self.live)

    @cached_property
    def duplicates(self) -> Ints:
        """The documents that have a duplicate, by group, with the one to show first in each."""
        found = (self.duplicate_groups >= 0).nonzero()[0]
        return found[self.precedence[found].argsort()]

    @cached_property
    def duplicate_families(self) -> Families:
        return Families(self.duplicate_groups)

    @cached_property
    def families(self) -> Families:
        """Of duplicates and translations."""
        if (translations := self.standing.translation_groups) is None:
            return self.duplicate_families
        return Families(self.duplicate_groups, (translations, self.doc_values["locale"]))

    @cached_property
    def live_bits(self) -> Bits:
        return self.tiling.pack(self.live)

    @cached_property
    def average_lengths(self) -> Floats:
        """Of each field, in the live documents that have it."""
        present = self.lengths if self.live_count == self.size else self.lengths * self.live
        averages: Floats = present.sum(axis=1) / np.maximum([np.count_nonzero(field) for field in present], 1)
        return averages

    @cached_property
    def occurrence_weights(self) -> Floats:
        return formulas.occurrence_weights(self.lengths, self.average_lengths)

    @cached_property
    def languages(self) -> list[str]:
        """Those that stem differently."""
        return sorted({stemming_language(facets.language) for facets in self.facet_table})

    @cached_property
    def main_languages(self) -> set[str]:
        """Those of a tenth of the pages or more, whose function words say little in a query."""
        pages: Counter[str] = Counter()
        for facets, count in zip(self.facet_table, np.bincount(self.facets_of[self.live]).tolist(), strict=False):
            pages[facets.language] += count
        return {language for language, count in pages.items() if count * 10 >= self.live_count}

    @cached_property
    def language_of(self) -> Ints:
        """For each document, its place in `languages`."""
        places = [self.languages.index(stemming_language(facets.language)) for facets in self.facet_table]
        return np.array(places, np.uint8).take(self.facets_of)

    @cached_property
    def language_bits(self) -> Bits:
        """A row for each of `languages`."""
        return np.array([self.tiling.pack(self.language_of == place) for place in range(len(self.languages))])
