"""Ranks by meaning and by words together.

Each side names a shortlist cheaply, and every page on either is then scored by both. The other matches by words
follow, with no score for meaning.
"""

import numpy as np

from silkline.index.snapshot import Snapshot
from silkline.model.results import BY_MEANING_ALONE
from silkline.ranking import hybrid
from silkline.search import folding
from silkline.search.fusion import Ranking, best, favoured_by
from silkline.search.lexical.retriever import LexicalMatches
from silkline.search.request import Request
from silkline.search.semantic import SemanticMatches
from silkline.search.shortlist import Shortlist
from silkline.util.arrays import Floats, Ints, Mask


def fuse_with_meaning(
    snapshot: Snapshot, request: Request, words: LexicalMatches, meaning: SemanticMatches, boosts: Floats | None
) -> Ranking | None:
    """None if meaning has nothing to say: the query is in a language that the model lacks, or no page has vectors."""
    allowed = words.all_words if request.match == "all" else words.allowed
    any_word: Ints = (words.any_word & allowed).nonzero()[0].astype(np.int32)
    # A version that has the words stands before a newer one that lacks them.
    favoured = (words.all_words, words.any_word, *favoured_by(boosts))
    any_word, bm25 = folding.without_duplicates(snapshot, any_word, words.score(any_word), favoured)
    is_known = np.array([meaning.model.knows_language(own.language) for own in snapshot.facet_table], np.bool_)
    if hybrid.is_foreign(bm25, is_known.take(snapshot.facets_of.take(any_word))):
        return None

    counts_words = request.rank != "meaning"
    size = hybrid.SHORTLIST if counts_words else hybrid.MEANING_SHORTLIST
    nearest = meaning.nearest(folding.originals(snapshot, allowed), size)
    if not len(nearest):
        return None
    boosted = bm25 if boosts is None else bm25 * boosts.take(any_word)
    documents = np.unique(np.concatenate([nearest, *_best_by_words(snapshot, words, any_word, boosted)]))
    shortlist = Shortlist(snapshot, documents, words, meaning.similarities(documents), counts_words=counts_words)

    # These three have a place for every document of the snapshot.
    all_bm25, scores, is_result = np.zeros(snapshot.size), np.zeros(snapshot.size), np.zeros(snapshot.size, np.bool_)
    all_bm25[any_word] = bm25
    all_bm25[documents] = np.maximum(all_bm25[documents], shortlist.bm25)
    scores[documents] = shortlist.by_meaning
    is_result |= words.mask
    is_result &= allowed
    scored = np.union1d(any_word, documents)
    scores[scored] += shortlist.by_words(scored, all_bm25[scored])
    scores[scored] *= snapshot.standing.of(scored, words.name_key)
    least_cosine = hybrid.least_cosine(meaning.model.can_read(words.subject_words))
    is_near = words.any_word.take(documents) | (shortlist.sections.cosines >= least_cosine)
    is_result[documents] |= is_near & _are_good_enough(words, documents, scores[documents])

    results: Ints = is_result.nonzero()[0].astype(np.int32)
    results, own = folding.without_duplicates(snapshot, results, scores[results], favoured)
    results, own = folding.without_translations(snapshot, results, own, all_bm25[results], request.languages)
    if boosts is not None:
        own = own * boosts.take(results)
    notices = (BY_MEANING_ALONE,) if len(results) and not len(any_word) else ()
    return Ranking(results, own, words.relaxed and len(any_word) > 0, words, shortlist, notices)


def _best_by_words(snapshot: Snapshot, words: LexicalMatches, any_word: Ints, bm25: Floats) -> list[Ints]:
    """The best with any of the words, and the best with all of them."""
    scores: Floats = bm25 * snapshot.standing.of(any_word, words.name_key)
    # Translations would crowd out other pages. The English one has the vectors.
    documents, scores = folding.without_translations(snapshot, any_word, scores, scores, ["en"])
    has_all = words.all_words.take(documents)
    lists = [(documents, scores, hybrid.SHORTLIST), (documents[has_all], scores[has_all], hybrid.ALL_WORDS_SHORTLIST)]
    return [some[best(snapshot, some, own, count)] for some, own, count in lists]


def _are_good_enough(words: LexicalMatches, documents: Ints, scores: Floats) -> Mask:
    """Whether each shortlisted page deserves a place even if it is no match by words."""
    least = hybrid.LEAST_SHARE * scores.max()
    if len(words.subject_words) == 1 and (has_all := words.all_words.take(documents)).any():
        least = max(least, np.sort(scores[has_all])[-hybrid.RIVALS :][0])
    return scores >= float(least)
