"""Folds and stems a word, and finds the parts of a name from code."""

import re
import threading
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from silkline.analysis.languages import script_of
from silkline.analysis.words import is_unspaced

# Longer runs of letters are data, not words, and are told apart by their beginning.
MAX_WORD_LENGTH = 100

_STEMMER_BY_SCRIPT = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}
_NAME_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![^\W_A-Z])|[A-Z]?[^\W_A-Z]+")
_ACCENT = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not decompose, but that people type without their stroke.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


class Term(NamedTuple):
    stem: str
    form: str  # case-folded, and otherwise as written
    is_part: bool = False


class _Stemmers(threading.local):
    """A stemmer keeps state while it works, so each thread has its own."""

    def __init__(self) -> None:
        self._by_name: dict[str, Stemmer.Stemmer] = {}

    def stem(self, name: str, word: str) -> str:
        if name not in self._by_name:
            self._by_name[name] = Stemmer.Stemmer(name, 0)
        stem: str = self._by_name[name].stemWord(word)
        return stem or word


_stemmers = _Stemmers()


@lru_cache(maxsize=1 << 16)
def terms_of(word: str) -> tuple[Term, ...]:
    """The word's own term, then any others that find it."""
    word = word[:MAX_WORD_LENGTH]
    form = fold(word)
    if word == form and word.isascii() and "_" not in word:  # most are
        return (Term(stem(form), form),)
    if is_unspaced(word):
        return tuple(Term(text, text) for text in dict.fromkeys((form, form[0])))
    parts = dict.fromkeys(map(fold, _name_parts(word)))
    return (Term(stem(form), form), *(Term(stem(part), part, is_part=True) for part in parts))


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    # İ folds to i and a second dot.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold()).replace("i\u0307", "i")


def stem(form: str) -> str:
    if form.isascii():
        return _stemmers.stem("english", form) if form.isalpha() else form
    script = script_of(form)
    if script == "CYRILLIC":
        # й is a letter of its own, so only ё and stress marks fold.
        form = _ACCENT.sub("", form.replace("ё", "е"))
    else:
        bare = _ACCENT.sub("", unicodedata.normalize("NFD", form)).translate(_PLAIN_LETTERS)
        form = unicodedata.normalize("NFC", bare) or form
    if script not in _STEMMER_BY_SCRIPT or (form.isascii() and not form.isalpha()):
        return form
    return _stemmers.stem(_STEMMER_BY_SCRIPT[script], form)


def _name_parts(word: str) -> list[str]:
    """`read` and `csv` for `read_csv`; `get`, `HTML` and `Body` for `getHTMLBody`."""
    if "_" not in word and (word[1:] == word[1:].lower() or word.isupper()):
        return []
    parts = _NAME_PART.findall(word)
    return [] if parts == [word] else parts
