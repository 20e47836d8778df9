"""Reads what a person types into the terms to look for."""

from silkline.analysis.terms import Term, terms_of
from silkline.analysis.words import is_unspaced, split_words
from silkline.cleaning import clean_text
from silkline.errors import UsageError

MAX_QUERY_LENGTH = 4000


def parse_query(text: str) -> list[Term]:
    if len(text) > MAX_QUERY_LENGTH:
        raise UsageError(f"the query has {len(text):,} characters: shorten it to {MAX_QUERY_LENGTH:,}")
    words = split_words(clean_text(text)).words
    return [
        terms_of(word)[0]
        for word, previous in zip(words, ["", *words], strict=False)
        # The last character of a run is already in the last pair.
        if not (len(word) == 1 and len(previous) == 2 and is_unspaced(previous))
    ]
