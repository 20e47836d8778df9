"""How the `auto` ranking weighs meaning against words. docs/performance.md says how the constants were chosen."""

import numpy as np

from silkline.util.arrays import Floats, Mask

# A page's score by meaning is its best section's cosine, plus these.
COVERAGE_WEIGHT = 0.12  # for the square of the share of the query's words that the same section has
PAGE_WEIGHT = 0.65  # for the mean cosine of its passages, which is low on a page of many subjects
# Its score by words is BM25, scaled, plus these.
WORDS_WEIGHT = 0.45
FULL_MATCH_WEIGHT = 0.4  # for coming near a perfect BM25, as the page does that defines a name
VERBATIM_WEIGHT = 0.3  # for having a name or pasted text just as it was typed

# So many from each side get a closer look, and so many of those that have every word.
SHORTLIST, ALL_WORDS_SHORTLIST = 30, 10
MEANING_SHORTLIST = 100  # when ranking by meaning alone

# A page that is no match by words needs this share of the best score.
LEAST_SHARE = 0.6
# If the query is one word that some pages have, it must also beat one of the first so many of those.
RIVALS = 10
# A page in the visitor's language stands in for its translation if it has this share of that one's score by words.
TRANSLATION_SHARE = 0.6


def least_cosine(are_words_known: bool) -> float:
    """What a page with none of the query's words needs. A model puts even nonsense somewhere, so that needs more."""
    return 0.32 if are_words_known else 0.55


def is_foreign(by_words: Floats, is_in_known_language: Mask) -> bool:
    """Whether a query fits the pages that the model cannot read much better than those that it can."""
    foreign, known = (by_words[own].max(initial=0) for own in (~is_in_known_language, is_in_known_language))
    return bool(foreign * TRANSLATION_SHARE > known)


def by_words(bm25: Floats, verbatim: Floats, best: float, perfect: float) -> Floats:
    """Puts BM25 on the scale of cosines.

    Against the best page alone, a poor best match would count as much as a good one. Against a perfect page alone,
    the words of a long query, which no page has all of, would count for nothing.
    """
    best, perfect = max(best, 1e-9), max(perfect, 1e-9)
    fullness = np.minimum(bm25 / perfect, 1.1) ** 4
    scores: Floats = WORDS_WEIGHT * bm25 / np.sqrt(best * perfect) + FULL_MATCH_WEIGHT * fullness
    return scores + VERBATIM_WEIGHT * verbatim


def of_sections(cosines: Floats, coverages: Floats) -> Floats:
    return cosines + COVERAGE_WEIGHT * coverages**2


def by_meaning(best_sections: Floats, page_cosines: Floats, bm25: Floats, is_translated: Mask) -> Floats:
    """A page without vectors has NaN for its cosines. The best match by words is then taken to be the best by both.

    A translation gets less, since the page that has the vectors speaks for it.
    """
    scores = np.maximum(best_sections + PAGE_WEIGHT * page_cosines, 0)
    estimates = np.nanmax(scores) * bm25 / max(bm25.max(), 1e-9) * np.where(is_translated, TRANSLATION_SHARE, 1)
    return np.where(np.isnan(scores), estimates, scores)
