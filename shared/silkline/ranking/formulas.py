"""The scoring formulas and their constants. docs/performance.md says how the constants were chosen."""

import math

import numpy as np

from silkline.analysis.document import Field
from silkline.util.arrays import Floats, Ints

K1 = 1.5
# For each field, its weight, and how far a length above the average dilutes its words (BM25's b).
FIELDS = {
    Field.TITLE: (3.5, 0.7),
    Field.HEADINGS: (4.0, 0.15),
    Field.BODY: (1.0, 0.55),
    Field.URL: (1.0, 0.5),
    Field.LINKS: (3.0, 0.3),
    Field.LABELS: (2.5, 0.15),
}
# What `running`, and the `run` of `run_test`, are worth to a search for `run`.
VARIANT_WEIGHT = 0.7
PART_WEIGHT = 0.3
# What `the`, `how` and the like count for in a query that has other words.
FUNCTION_WORD_WEIGHT = 0.2
PROXIMITY_WEIGHT = 0.25
# So many of the best matches get a bonus for proximity, which needs their positions.
RESCORED = 30
# Puts the page whose URL was pasted above any that merely has its words.
ADDRESS_BONUS = 1000


def occurrence_weights(lengths: Ints, averages: Floats) -> Floats:
    """What one occurrence counts for, by field (rows) and page (columns).

    BM25F: Robertson and Zaragoza, "The Probabilistic Relevance Framework: BM25 and Beyond", 2009.
    """
    weights, dilution = np.array([FIELDS[field] for field in Field]).T[:, :, None]
    slopes = (dilution / np.maximum(averages, 1e-9)[:, None] / weights).astype(np.float32)
    result: Floats = lengths.astype(np.float32)
    result *= slopes
    result += ((1 - dilution) / weights).astype(np.float32)
    return np.reciprocal(result, out=result)


def slope(field: Field, average: float) -> float:
    """An occurrence counts for `undiluted` / (1 + slope × the field's length). That is `occurrence_weights` again."""
    dilution = FIELDS[field][1]
    return dilution / (1 - dilution) / max(average, 1e-9)


def undiluted(field: Field) -> float:
    weight, dilution = FIELDS[field]
    return weight / (1 - dilution)


def idf(matching_pages: int, all_pages: int) -> float:
    """BM25's inverse document frequency, with 1 added so that it is never negative."""
    return math.log(1 + (all_pages - matching_pages + 0.5) / (matching_pages + 0.5))


def saturated(weighted_counts: Floats) -> Floats:
    return (K1 + 1) * weighted_counts / (K1 + weighted_counts)


def bm25(weighted_counts: Floats, matching_pages: int, all_pages: int) -> Floats:
    return idf(matching_pages, all_pages) * saturated(weighted_counts)


def tfidf(counts: Floats, lengths: Ints, matching_pages: int, all_pages: int) -> Floats:
    return counts / np.maximum(lengths, 1) * math.log(all_pages / matching_pages) if matching_pages else counts


def closeness(distances: Ints) -> Floats:
    """What two neighbours in the query count for when they stand so many words apart.

    After Rasolofo and Savoy, "Term Proximity Scoring for Keyword-Based Retrieval Systems", 2003.
    """
    result: Floats = 1 / np.maximum(distances, 1).astype(np.float64) ** 2
    return result
