"""Reads the last word of a query that is still being typed as the beginning of a word."""

from collections import Counter
from dataclasses import replace

from silkline.analysis.stemming import fold
from silkline.index import deadline
from silkline.query.parsing import Query
from silkline.query.tree import Node, Phrase, Word, leaves, rewritten
from silkline.search.common.lookup import Lookup

_MAX_ENDINGS = 12
_LIKELIER = 10  # an ending that is so many times commoner than the word as it stands is what is meant


def with_endings(index: Lookup, query: Query, typed: str) -> Query:
    """The word also matches the commonest words that begin with it. Unlike with a `*`, it can still be corrected."""
    words = [leaf for leaf, negated in leaves(query.root) if not negated and isinstance(leaf, Word)]
    if query.root is None or not words:
        return query
    last = words[-1]
    if not (typed.endswith(last.text) and query.prose.endswith(last.text)):
        return query
    form = fold(last.text)
    counts = _endings(index, form)
    also: list[Word | Phrase] = [Word(word) for word in counts if word != form]
    # `sha25` begins `SHA-256`.
    for phrase in (own for own in last.also if isinstance(own, Phrase)):
        also += [Phrase((*phrase.words[:-1], word)) for word in _endings(index, fold(phrase.words[-1]))]
    finished = replace(last, also=tuple(dict.fromkeys((*last.also, *also))))

    def finish(node: Node, negated: bool) -> Node:
        return finished if node == last and not negated else node

    likeliest = next(iter(counts), form)
    is_meant = counts.get(likeliest, 0) >= _LIKELIER * counts.get(form, 0)
    prose = query.prose.removesuffix(last.text) + likeliest if is_meant else query.prose
    return replace(query, root=rewritten(query.root, finish), prose=prose)


def _endings(index: Lookup, beginning: str) -> dict[str, int]:
    """The commonest first, each with about how many pages have it."""
    if beginning.isdecimal():  # the lexicon has no numbers
        return dict.fromkeys([beginning, *(f"{beginning}{digit}" for digit in range(10))], 1)
    pages: Counter[str] = Counter()
    for lexicon in index.lexicons():
        deadline.check()
        pages.update(lexicon.completions(beginning, 2 * _MAX_ENDINGS) | {beginning: lexicon.count(beginning)})
    return dict((+pages).most_common(_MAX_ENDINGS)) | ({beginning: pages[beginning]} if pages[beginning] else {})
