"""The scoring formulas. Each takes one query word and gives its score for many pages."""

import math

import numpy as np

from silkline.analysis.document import Field
from silkline.arrays import Floats, Ints

K1 = 1.2
FIELD_WEIGHTS = {Field.TITLE: 3.0, Field.HEADINGS: 1.0, Field.BODY: 1.0, Field.URL: 0.0, Field.LINKS: 0.0}
# How far a field longer than the average dilutes its words: BM25's b.
FIELD_DILUTION = {Field.TITLE: 0.75, Field.HEADINGS: 0.75, Field.BODY: 0.75, Field.URL: 0.5, Field.LINKS: 0.5}
# What `csv` in `read_csv` is worth beside the word `csv`.
PART_WEIGHT = 0.3


def occurrence_weights(lengths: Ints, averages: Floats) -> Floats:
    """What one occurrence counts for, by field (rows) and page (columns).

    BM25F: Robertson and Zaragoza, "The Probabilistic Relevance Framework: BM25 and Beyond", 2009.
    """
    weights = np.array([[FIELD_WEIGHTS[field]] for field in Field])
    dilution = np.array([[FIELD_DILUTION[field]] for field in Field])
    relative_lengths = lengths / np.maximum(averages, 1e-9)[:, None]
    result: Floats = (weights / (1 - dilution + dilution * relative_lengths)).astype(np.float32)
    return result


def rarity(matching_pages: int, all_pages: int) -> float:
    """BM25's inverse document frequency, with 1 added so that it is never negative."""
    return math.log(1 + (all_pages - matching_pages + 0.5) / (matching_pages + 0.5))


def bm25(weighted_counts: Floats, all_pages: int) -> Floats:
    return rarity(len(weighted_counts), all_pages) * (K1 + 1) * weighted_counts / (K1 + weighted_counts)


def tfidf(counts: Floats, lengths: Ints, all_pages: int) -> Floats:
    return counts / lengths * math.log(all_pages / max(len(counts), 1))
