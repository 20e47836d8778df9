"""The other spellings of a word that only the index can tell, and the means to join their postings."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from silkline.analysis.stemming import fold
from silkline.index import deadline
from silkline.index.occurrences import Occurrences
from silkline.index.reading import View
from silkline.index.snapshot import Snapshot
from silkline.util.arrays import Mask, run_starts

# They write a compound as one word.
_JOINING_LANGUAGES = frozenset("de nl af sv da no nb nn is fo fi et hu lb".split())
MIN_COMPOUND_PART = 4
_MAX_COMPOUNDS, _MAX_PARTINGS = 60, 3
# What may follow the last part of a compound.
_INFLECTIONS = frozenset(["", *"e n s t a en er es et ar or ern ene erna arna".split()])


def has_joining_language(snapshot: Snapshot) -> bool:
    return any(facets.language in _JOINING_LANGUAGES for facets in snapshot.facet_table)


def in_joining_language(snapshot: Snapshot) -> Mask:
    fits = [facets.language in _JOINING_LANGUAGES for facets in snapshot.facet_table]
    return np.array(fits, np.bool_).take(snapshot.facets_of)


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


def within(found: Occurrences, documents: Mask) -> Occurrences:
    return found.only(np.append(documents, False).take(found.documents))


def end_to_end(parts: Sequence[Occurrences]) -> Occurrences:
    firsts = run_starts(np.array([len(part.word_forms) for part in parts])).tolist()
    return Occurrences(
        word_forms=[word_form for part in parts for word_form in part.word_forms],
        term_fields=np.concatenate([part.term_fields for part in parts]),
        run_terms=np.concatenate([part.run_terms + first for part, first in zip(parts, firsts, strict=True)]),
        run_sizes=np.concatenate([part.run_sizes for part in parts]),
        run_positions=np.concatenate([part.run_positions for part in parts]),
        documents=np.concatenate([part.documents for part in parts]),
        counts=np.concatenate([part.counts for part in parts]),
        nowhere=parts[0].nowhere,
    )
