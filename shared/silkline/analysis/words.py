"""Finds the words of a text, in any script."""

import re
import sys
import unicodedata
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from silkline.arrays import Ints, changes, run_indices

_UNKNOWN, _GAP, _LETTER, _UNSPACED = range(4)
_SPACE = np.uint32(ord(" "))
_BASE, _USUAL_LENGTH = 0x9E3779B97F4A7C15, 1 << 17
# Looking characters up in a table is three times faster than a regular expression.
# It fills as characters are met.
_CLASSES = np.zeros(sys.maxunicode + 1, np.uint8)

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark their words.
_UNSPACED_SCRIPT = re.compile(
    "[\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af]"
)
# The signs of C++, C#, F# and g++ belong to the name.
_NAME_SIGNS = re.compile(r"[+#](?<=(?<![A-Za-z0-9_])[A-Za-z].)(?:(?<=#)|\+)(?![+#A-Za-z0-9_])")


class Words(NamedTuple):
    words: list[str]
    starts: Ints


def is_unspaced(word: str) -> bool:
    return _UNSPACED_SCRIPT.match(word) is not None


def split_words(text: str) -> Words:
    """The words of cleaned text and the offset of each.

    In a script without spaces every character starts a word, which runs on over the next
    character: overlapping pairs find any part of a sentence with no dictionary.
    """
    codes, classes = _scan(text)
    if classes.max() < _UNSPACED:
        letter = classes == _LETTER
        spaced = np.where(letter, codes, _SPACE)
        return Words(spaced.tobytes().decode("utf-32-le").split(), (letter[1:] > letter[:-1]).nonzero()[0])
    starts, ends = _spans(classes)
    return Words([text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)], starts)


def number_words(text: str) -> tuple[str, Ints, Ints]:
    """The words of `split_words`: the distinct ones with a space after each, each word's number, and its offset.

    Words are told apart by a 64-bit polynomial hash, which is four times faster than making a string of each.
    """
    codes, classes = _scan(text)
    starts, ends = _spans(classes)
    powers, inverses = _powers(len(codes))
    sums = codes * powers
    sums.cumsum(out=sums)
    hashes = (sums.take(ends) - sums.take(starts)) * inverses.take(starts)
    order = hashes.argsort()
    firsts = changes(hashes.take(order))
    chosen = order.take(firsts)
    numbers = np.zeros(len(order), np.uint32)
    numbers[firsts[1:]] = 1
    numbers[order] = numbers.cumsum()
    sizes = (ends - starts).take(chosen) + 1
    letters = codes.take(run_indices(starts.take(chosen) + 1, sizes))
    letters[sizes.cumsum() - 1] = _SPACE
    return letters.tobytes().decode("utf-32-le"), numbers, starts


def _powers(count: int) -> Ints:
    """Two rows: those of the hash's base, and of its inverse modulo 2 ** 64."""
    return _usual_powers()[:, :count] if count <= _USUAL_LENGTH else _make_powers(count)


def _make_powers(count: int) -> Ints:
    return np.array([[_BASE], [pow(_BASE, -1, 1 << 64)]], np.uint64).repeat(count, axis=1).cumprod(axis=1)


_usual_powers = cache(partial(_make_powers, _USUAL_LENGTH))


def _spans(classes: Ints) -> tuple[Ints, Ints]:
    letter = classes == _LETTER
    edges = (letter[1:] != letter[:-1]).nonzero()[0]
    if classes.max() < _UNSPACED:
        return edges[::2], edges[1::2]
    unspaced = classes[1:] == _UNSPACED
    starts = ((letter[1:] > letter[:-1]) | unspaced).nonzero()[0]
    ends = starts + 1 + unspaced[starts + 1]
    ends[~unspaced[starts]] = edges[1::2]
    return starts, ends


def word_spans(text: str) -> tuple[Ints, Ints]:
    """Where the words start, and where they end."""
    return _spans(_scan(text)[1])


def _scan(text: str) -> tuple[Ints, Ints]:
    """The code and class of each character, with a space added at both ends."""
    codes = np.frombuffer(f" {text} ".encode("utf-32-le"), "<u4")
    classes = _classify(codes)
    signs_at = ((codes == ord("#")) | (codes == ord("+"))).nonzero()[0] if "#" in text or "+" in text else codes[:0]
    for sign in signs_at.tolist():
        if signs := _NAME_SIGNS.match(text, sign - 1):
            classes[sign : signs.end() + 1] = _LETTER
    return codes, classes


def _classify(codes: Ints) -> Ints:
    classes = _CLASSES.take(codes)
    if not classes.all():
        for code in set(codes[classes == _UNKNOWN].tolist()):
            _CLASSES[code] = _class_of(chr(code))
        classes = _CLASSES.take(codes)
    return classes


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    is_word = category[0] in "LM" or category in ("Nd", "Nl") or character == "_"
    if not is_word or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return _GAP
    return _UNSPACED if is_unspaced(character) else _LETTER
