"""The other spellings of a word that only the lexicons can tell: as part of a compound, and as two words."""

from collections import Counter
from collections.abc import Sequence

from silkline.analysis.stemming import fold
from silkline.index import deadline
from silkline.index.lexicon import Lexicon

MIN_JOINING_SHARE = 0.2  # of a word's pages. With fewer in such a language, it is a word of another
MIN_PART = 4
_MAX_COMPOUNDS, _MAX_PARTINGS = 60, 3
# What may follow the last part of a compound.
_INFLECTIONS = frozenset(["", *"e n s t a en er es et ar or ern ene erna arna".split()])


def compounds_of(lexicons: Sequence[Lexicon], form: str) -> list[str]:
    """The commonest words that have this one as a part. What is left of them is too long to be a prefix or suffix."""
    counts: Counter[str] = Counter()
    for lexicon in lexicons:
        deadline.check()
        counts.update(lexicon.containing(form))

    def is_compound(word: str) -> bool:
        before, _, after = word.partition(form)
        if not word.isalpha() or 0 < len(before) < 3:
            return False
        return bool(before) if after in _INFLECTIONS else len(after) >= MIN_PART and len(form) > MIN_PART

    return [word for word, _ in counts.most_common() if is_compound(word)][:_MAX_COMPOUNDS]


def partings(lexicons: Sequence[Lexicon], word: str) -> list[tuple[str, str]]:
    """The likeliest pairs of words that this one is, with a hyphen, a space or an apostrophe left out."""
    form = fold(word)
    pages: Counter[tuple[str, str]] = Counter()
    for cut in range(1, len(form)):
        deadline.check()
        if first := sum(lexicon.count(form[:cut]) for lexicon in lexicons):
            pages[form[:cut], form[cut:]] = min(first, sum(lexicon.count(form[cut:]) for lexicon in lexicons))
    return [pair for pair, count in pages.most_common(_MAX_PARTINGS) if count]
