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

# The first of each script also stems that script's words in pages of other languages.
_STEMMERS = {
    "LATIN": "en:english fr:french es:spanish de:german pt:portuguese it:italian ca:catalan ro:romanian nl:dutch "
    "sv:swedish da:danish no:norwegian fi:finnish et:estonian hu:hungarian tr:turkish cs:czech pl:polish "
    "lt:lithuanian id:indonesian eu:basque ga:irish eo:esperanto st:sesotho sr:serbian hr:serbian",
    "CYRILLIC": "ru:russian sr:serbian",
    "GREEK": "el:greek",
    "ARABIC": "ar:arabic fa:persian",
    "ARMENIAN": "hy:armenian",
    "DEVANAGARI": "hi:hindi ne:nepali",
    "TAMIL": "ta:tamil",
    "HEBREW": "he: yi:yiddish",
}
_BY_SCRIPT = {script: dict(pair.split(":") for pair in pairs.split()) for script, pairs in _STEMMERS.items()}
_WITH_OWN_RULES = {language for names in _BY_SCRIPT.values() for language in list(names)[1:]}
_NAME_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![^\W_A-Z])|[A-Z]?[^\W_A-Z]+")
_ACCENT = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not decompose, but that people type without their stroke.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

# Unicode counts these as letters, so they do not end a word as other apostrophes do.
LETTER_APOSTROPHES = "ʼʻʹʽ"
_DIGIT_OR_APOSTROPHE = re.compile(rf"[^\D0-9]|\B[{LETTER_APOSTROPHES}]\B")


class WordForm(NamedTuple):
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


def stemming_language(language: str) -> str:
    """Empty for all the languages that are stemmed by their script's first stemmer."""
    return language if language in _WITH_OWN_RULES else ""


def forms_of(word: str) -> list[str]:
    """The folded word, then its parts, or the first character of a pair."""
    word = word[:MAX_WORD_LENGTH]
    form = fold(word)
    if word == form and word.isascii() and "_" not in word:  # most are
        return [form]
    if is_unspaced(word):
        return list(dict.fromkeys((form, form[0])))
    return [form, *dict.fromkeys(map(fold, _name_parts(word)))]


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    # İ folds to i and a second dot.
    form = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold()).replace("i\u0307", "i")
    return _DIGIT_OR_APOSTROPHE.sub(_ascii_digit, form)


def _ascii_digit(found: re.Match[str]) -> str:
    return str(unicodedata.decimal(found[0], ""))


def without_accents(form: str) -> str:
    return form if form.isascii() else _without_accents(form)


@lru_cache(maxsize=1 << 14)
def _without_accents(form: str) -> str:
    if script_of(form) == "CYRILLIC":
        # й is a letter of its own, so only ё and stress marks fold.
        return _ACCENT.sub("", form.replace("ё", "е"))
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", form)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", bare) or form


def stem(form: str, language: str = "") -> str:
    """Accents go first, so that a word typed without them has the same stem."""
    bare = without_accents(form)
    if bare.isascii() and not bare.isalpha():
        return bare
    names = _BY_SCRIPT.get("LATIN" if bare.isascii() else script_of(bare))
    name = names and (names.get(language) or next(iter(names.values())))
    return _stemmers.stem(name, bare) if name else bare


def _name_parts(word: str) -> list[str]:
    """`read` and `csv` for `read_csv`; `get`, `HTML` and `Body` for `getHTMLBody`."""
    if "_" not in word and (word[1:] == word[1:].lower() or word.isupper()):
        return []
    parts = _NAME_PART.findall(word)
    return [] if parts == [word] else parts
