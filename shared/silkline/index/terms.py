"""A term names one list of postings: a word's stem, its form, and the field that it stands in.

Terms sort by stem, so one lookup finds every form of a word in every field.
"""

import re
from bisect import bisect_left
from functools import lru_cache

from silkline.analysis.stemming import WordForm, forms_of, stem
from silkline.analysis.words import is_unspaced

# Neither folding nor stemming changes these, and a Chinese page has nearly as many pairs as characters.
_HAN_PAIR = re.compile("[\u4e00-\u9fff]{2}")


@lru_cache(maxsize=1 << 17)
def term_heads(word: str, language: str) -> tuple[str, ...]:
    """The word's terms, each still without the digit of its field."""
    if _HAN_PAIR.fullmatch(word):
        return f"{word}\0\0w", f"{word[0]}\0\0w"
    own, *others = forms_of(word)
    if not others:
        return (_head(own, language) + "w",)
    flag = "w" if is_unspaced(word) else "p"
    return _head(own, language) + "w", *[_head(other, language) + flag for other in others]


@lru_cache(maxsize=1 << 15)
def _head(form: str, language: str) -> str:
    root = stem(form, language)
    return f"{root}\0\0" if root == form else f"{root}\0{form}\0"


@lru_cache(maxsize=1 << 14)
def parse_term(term: str) -> tuple[WordForm, int]:
    root, form, tail = term.split("\0")
    return WordForm(root, form or root, tail[0] == "p"), int(tail[1])


def stem_of(term: str) -> str:
    return term[: term.index("\0")]


def of_stem(root: str) -> str:
    """What the terms of one stem begin with."""
    return root + "\0"


def of_word(form: str, language: str) -> str:
    """What the terms of one form as a whole word begin with."""
    return _head(form, language) + "w"


def term_range(terms: list[str], beginning: str) -> tuple[int, int]:
    first = bisect_left(terms, beginning)
    return first, bisect_left(terms, beginning + "\U0010ffff", first)
