"""Where words stand in some documents, as sortable numbers: document, then title or body, then position."""

import itertools
from collections.abc import Sequence

import numpy as np

from silkline.analysis.document import POSITION_BITS, Field
from silkline.arrays import Ints, run_indices
from silkline.index.reading import Occurrences, View

# One spare bit keeps the end of a field far from the start of the next.
FIELD_SHIFT = POSITION_BITS + 1
DOCUMENT_SHIFT = FIELD_SHIFT + 1
_TITLE, _BODY = int(Field.TITLE), int(Field.BODY)  # NumPy is slow to compare with an enum


def places_of(
    view: View, documents: Ints, words: Sequence[Occurrences], *, named_by_document: bool = False
) -> list[Ints]:
    """For each word, its sorted places. A document goes by its place in `documents`, unless by its own number."""
    if not words:
        return []
    starts, counts, origins = [], [], []
    for word in words:
        postings, owners = word.postings_of(documents)
        fields = word.key_fields.take(word.keys.take(postings))
        in_text = (fields == _BODY) | (fields == _TITLE)
        postings = postings[in_text]
        starts.append(word.position_starts.take(postings))
        counts.append(word.counts.take(postings))
        names = documents.take(owners).astype(np.int64) if named_by_document else owners
        origins.append((names << 1 | (fields == _BODY))[in_text])
    all_counts = np.concatenate(counts)
    places = (np.concatenate(origins) << FIELD_SHIFT).repeat(all_counts) | view.positions(
        np.concatenate(starts), all_counts
    )
    ends = itertools.accumulate((int(own.sum()) for own in counts), initial=0)
    # Each form's places are in order already, which the stable sort exploits.
    return [np.sort(places[start:end], kind="stable") for start, end in itertools.pairwise(ends)]


def first_in_bodies(places: Ints, documents: Ints, most: int) -> Ints:
    """At most so many places in the body of each document."""
    bodies = documents << DOCUMENT_SHIFT | 1 << FIELD_SHIFT
    starts = places.searchsorted(bodies)
    sizes = np.minimum(places.searchsorted(bodies + (1 << FIELD_SHIFT)) - starts, most)
    return places.take(run_indices(starts, sizes))
