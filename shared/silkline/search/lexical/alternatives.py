"""The other spellings of a word that only the index can tell."""

from collections import Counter

import numpy as np

from silkline.analysis.stemming import fold
from silkline.index import deadline
from silkline.index.cache import Cache
from silkline.index.reading import MEGABYTE, View
from silkline.index.snapshot import Snapshot
from silkline.util.arrays import Mask

# They write a compound as one word.
_JOINING_LANGUAGES = frozenset("de nl af sv da no nb nn is fo fi et hu lb".split())
MIN_COMPOUND_PART = 4
_MAX_COMPOUNDS, _MAX_PARTINGS = 60, 3
# What may follow the last part of a compound.
_INFLECTIONS = frozenset(["", *"e n s t a en er es et ar or ern ene erna arna".split()])

_joining: Cache[Mask] = Cache(4 * MEGABYTE)


def has_joining_language(snapshot: Snapshot) -> bool:
    return any(facets.language in _JOINING_LANGUAGES for facets in snapshot.facet_table)


def in_joining_language(snapshot: Snapshot) -> Mask:
    if (found := _joining.get(snapshot.key)) is None:
        fits = [facets.language in _JOINING_LANGUAGES for facets in snapshot.facet_table]
        found = _joining.put(snapshot.key, np.array(fits, np.bool_).take(snapshot.facets_of), snapshot.size + 200)
    return found


def compounds_of(view: View, form: str) -> list[str]:
    """The commonest words that have this one as a part. What is left of them is too long to be a prefix or suffix."""
    counts: Counter[str] = Counter()
    for lexicon in view.lexicons():
        deadline.check()
        counts.update(lexicon.containing(form))

    def is_compound(word: str) -> bool:
        before, _, after = word.partition(form)
        if not word.isalpha() or 0 < len(before) < 3:
            return False
        return (
            bool(before) if after in _INFLECTIONS else len(after) >= MIN_COMPOUND_PART and len(form) > MIN_COMPOUND_PART
        )

    return [word for word, _ in counts.most_common() if is_compound(word)][:_MAX_COMPOUNDS]


def partings(view: View, word: str) -> list[tuple[str, str]]:
    """The likeliest pairs of words that this one is, with a hyphen, a space or an apostrophe left out."""
    form, lexicons = fold(word), view.lexicons()
    pages: Counter[tuple[str, str]] = Counter()
    for cut in range(1, len(form)):
        deadline.check()
        if first := sum(lexicon.count(form[:cut]) for lexicon in lexicons):
            pages[form[:cut], form[cut:]] = min(first, sum(lexicon.count(form[cut:]) for lexicon in lexicons))
    return [pair for pair, count in pages.most_common(_MAX_PARTINGS) if count]
