"""What a query that failed was probably after: the page nearest in meaning, and that page's word for the visitor's.

A search shows nothing that is too far in meaning. An owner judges each proposal, so here the bar is lower.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from silkline.analysis.languages import is_function_word
from silkline.analysis.stemming import fold, stem
from silkline.analysis.words import split_words
from silkline.db import Cursor
from silkline.embedding.model import Model
from silkline.index import deadline
from silkline.index.reading import View
from silkline.index.vector_reading import Similarities
from silkline.model.proposals import Nearest
from silkline.pages.excerpts import Excerpt, Wanted, excerpts
from silkline.query.parsing import Query
from silkline.query.tree import Word
from silkline.ranking import hybrid
from silkline.search import folding
from silkline.search.lexical.term_scorers import TermScorers
from silkline.search.semantic import SemanticMatches, SemanticRetriever
from silkline.util.arrays import Floats

_LEAST_PAGE_COSINE, _LEAST_WORD_COSINE = 0.2, 0.5
_MAX_QUERY_WORDS, _MAX_PAGE_WORDS = 6, 40


class NoMeaningError(Exception):
    """There is no model, or no page has its vectors. Any other reason is its message."""


def nearest(view: View, scorers: TermScorers, semantic: SemanticRetriever | None, query: Query) -> Nearest | None:
    """None for nonsense, and for what no page comes near."""
    if semantic is None:
        raise NoMeaningError
    snapshot, model = view.snapshot, semantic.model
    words = subject_of(query, snapshot.languages)
    if not model.can_read(words):
        return None
    meaning = SemanticMatches(view, semantic.reader, model, semantic.stamps, query.prose)
    documents = meaning.nearest(folding.originals(snapshot, snapshot.live), hybrid.SHORTLIST)

    def lacking(number: int) -> list[str]:
        found = scorers.find(view, map(Word, words), "frequency")
        return [word for word in words if not found[Word(word)].mask[documents[number]]]

    pages = snapshot.pages[documents].tolist(), meaning.similarities(documents), snapshot.standing.of(documents, 0)
    return best_page(view.cursor, model, query, snapshot.languages, *pages, lacking)


def best_page(
    cursor: Cursor,
    model: Model,
    query: Query,
    languages: Sequence[str],
    page_ids: Sequence[int],
    passages: Similarities,
    standings: Floats,
    lacking: Callable[[int], list[str]],
) -> Nearest | None:
    """Of the nearest few. `lacking` gives the words of the query's subject that one of them lacks."""
    if not len(passages.cosines):
        return None
    owners = np.arange(len(page_ids)).repeat(passages.sizes)
    scores = passages.cosines + hybrid.PAGE_WEIGHT * passages.pages[owners]
    best = int((scores * standings[owners]).argmax())
    if passages.cosines[best] < _LEAST_PAGE_COSINE:
        return None
    number, first, last = int(owners[best]), int(passages.starts[best]), int(passages.ends[best])
    (page,) = excerpts(cursor, [Wanted(page_ids[number], first, last)])
    return Nearest(page.url, page.title, _synonym(model, query.prose, lacking(number), page, languages))


def subject_of(query: Query, languages: Sequence[str]) -> list[str]:
    return _subject_words(query.prose, languages)[:_MAX_QUERY_WORDS]


def _subject_words(text: str, languages: Sequence[str]) -> list[str]:
    words = (word for word in split_words(text)[0] if word.isalpha() and len(word) > 1)
    return list(dict.fromkeys(fold(word) for word in words if not is_function_word(word, ["en", *languages])))


def _synonym(model: Model, query: str, lacking: list[str], page: Excerpt, languages: Sequence[str]) -> list[str] | None:
    """The closest pair, with a word or two from each side."""
    asked = set(map(stem, _subject_words(query, languages)))
    of_title, of_text = (
        [word for word in _subject_words(text, languages) if stem(word) not in asked][:_MAX_PAGE_WORDS]
        for text in (page.title, page.text)
    )
    visitors = lacking + _pairs(lacking, query)
    pages = list(dict.fromkeys(of_title + _pairs(of_title, page.title) + of_text))[:_MAX_PAGE_WORDS]
    if not visitors or not pages:
        return None
    cosines = np.array([_vector(model, own) for own in visitors]) @ np.array([_vector(model, own) for own in pages]).T
    row, column = np.unravel_index(cosines.argmax(), cosines.shape)
    return [visitors[row], pages[column]] if cosines[row, column] >= _LEAST_WORD_COSINE else None


def _pairs(words: list[str], text: str) -> list[str]:
    """Those that stand side by side in the text."""
    return [pair for pair in map(" ".join, pairwise(words)) if pair in fold(text)]


@lru_cache(2048)
def _vector(model: Model, words: str) -> Floats:
    deadline.check()
    return model.embed(words)
