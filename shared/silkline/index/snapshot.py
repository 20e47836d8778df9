"""The segments of one moment, numbered as one run of documents."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from silkline.analysis.document import Field
from silkline.analysis.languages import JOINING_LANGUAGES
from silkline.analysis.stemming import stemming_language
from silkline.index.blocks import CHUNK_POSITIONS
from silkline.index.doc_values import DocValues
from silkline.index.families import Families
from silkline.index.layouts import Layout, find_live
from silkline.index.own_facets import OwnFacets
from silkline.index.segments import Segment, join_facets
from silkline.index.standing import Standing
from silkline.index.tiles import Bits, Tiling
from silkline.ranking import formulas
from silkline.util.arrays import Floats, Ints, Mask, changes, run_sizes, run_starts
from silkline.util.caching import cached_property


class Snapshot:
    def __init__(
        self, segments: Sequence[Segment], doc_values: DocValues, live: Mask, layout: Layout, own_facets: OwnFacets
    ) -> None:
        """`doc_values` and `live` are of the segments that hold pages."""
        self.key = object()  # for what is cached by snapshot, without keeping the snapshot alive
        page_segments = [segment for segment in segments if not segment.holds_links]
        segments = page_segments + [segment for segment in segments if segment.holds_links]
        self.doc_values, self.live, self.own_facets = doc_values, live, own_facets
        self.size, self.live_count = len(live), int(np.count_nonzero(live))
        self.pages: Ints = doc_values["page"]
        self.facets_of, self.facet_table = join_facets(page_segments, doc_values["facets"])
        self.duplicate_groups, self.precedence, anchor_words, targets, self._kinship = layout
        self.lengths: Ints = doc_values["lengths"]  # by field
        self.lengths[Field.LINKS] = anchor_words  # every snapshot writes this row anew, so sharing it does no harm
        self.segment_ids = np.array([segment.id for segment in segments], np.int64)
        self.document_bases = run_starts(np.array([len(segment.doc_values) for segment in segments], np.int64))
        self.chunk_bases = run_starts(np.array([-(-s.positions // CHUNK_POSITIONS) for s in segments], np.int64))
        # From a document's number in `segments` to its number here, or to `size` if it is deleted.
        self.numbers: Ints = np.arange(self.size + len(targets), dtype=np.int32)
        self.numbers[self.size :] = targets
        self.numbers[np.concatenate([~live, targets < 0])] = self.size
        self.term_indexes = [(segment.id, segment.term_index) for segment in segments]
        self.page_segment_ids = [segment.id for segment in page_segments]
        self.tiling = Tiling([len(segment.doc_values) for segment in page_segments])

    def documents_of(self, page_ids: Ints) -> Ints:
        """For each page its live document, or `size`."""
        found = find_live(page_ids, self.pages, self.live)
        return np.where(found < 0, self.size, found)

    @cached_property
    def standing(self) -> Standing:
        return Standing(self.doc_values, self.live, self.lengths[Field.LINKS], self._kinship)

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
        rows = self.facets_of if self.live_count == self.size else self.facets_of[self.live]
        firsts = changes(rows)  # neighbours are mostly alike
        counts = np.bincount(rows.take(firsts), run_sizes(firsts, len(rows)))
        for facets, count in zip(self.facet_table, counts.tolist(), strict=False):
            pages[facets.language] += int(count)
        return {language for language, count in pages.items() if count * 10 >= self.live_count}

    @cached_property
    def has_joining_language(self) -> bool:
        return any(facets.language in JOINING_LANGUAGES for facets in self.facet_table)

    @cached_property
    def in_joining_language(self) -> Mask:
        fits = [facets.language in JOINING_LANGUAGES for facets in self.facet_table]
        return np.array(fits, np.bool_).take(self.facets_of)

    @cached_property
    def language_of(self) -> Ints:
        """For each document, its place in `languages`."""
        places = [self.languages.index(stemming_language(facets.language)) for facets in self.facet_table]
        return np.array(places, np.uint8).take(self.facets_of)

    @cached_property
    def language_bits(self) -> Bits:
        """A row for each of `languages`."""
        return np.array([self.tiling.pack(self.language_of == place) for place in range(len(self.languages))])
