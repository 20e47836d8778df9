"""A key names one list of postings: a word's stem, its form, and the field that it stands in.

Keys sort by stem, so one lookup finds every form of a word in every field.
"""

from bisect import bisect_left
from functools import lru_cache

from silkline.analysis.terms import Term, terms_of


@lru_cache(maxsize=1 << 17)
def key_prefixes(word: str) -> tuple[str, ...]:
    """The word's keys, each still without the digit of its field."""
    return tuple(
        f"{stem}\0{'' if form == stem else form}\0{'p' if is_part else 'w'}"
        for stem, form, is_part in terms_of.__wrapped__(word)
    )


def parse_key(key: str) -> tuple[Term, int]:
    stem, form, tail = key.split("\0")
    return Term(stem, form or stem, tail[0] == "p"), int(tail[1])


def stem_of(key: str) -> str:
    return key[: key.index("\0")]


def stem_range(keys: list[str], stem: str) -> tuple[int, int]:
    first = bisect_left(keys, stem + "\0")
    return first, bisect_left(keys, stem + "\1", first)
