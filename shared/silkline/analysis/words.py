"""Finds the words of a text, in any script."""

import re
import sys
import unicodedata
from typing import NamedTuple

import numpy as np

from silkline.arrays import Ints

_UNKNOWN, _GAP, _LETTER, _UNSPACED = range(4)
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
    letter = classes == _LETTER
    begins = letter[1:] > letter[:-1]
    if classes.max() < _UNSPACED:
        spaced = np.where(letter, codes, np.uint32(ord(" ")))
        return Words(spaced.tobytes().decode("utf-32-le").split(), begins.nonzero()[0])

    unspaced = classes[1:] == _UNSPACED
    starts = (begins | unspaced).nonzero()[0]
    ends = starts + 1 + unspaced[starts + 1]
    ends[~unspaced[starts]] = (letter[1:] < letter[:-1]).nonzero()[0]
    return Words([text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)], starts)


def word_starts(text: str) -> Ints:
    classes = _scan(text)[1]
    letter = classes == _LETTER
    return np.flatnonzero((letter[1:] > letter[:-1]) | (classes[1:] == _UNSPACED))


def _scan(text: str) -> tuple[Ints, Ints]:
    """The code and class of each character, with a space added at both ends."""
    codes = np.frombuffer(f" {text} ".encode("utf-32-le"), "<u4")
    classes = _classify(codes)
    for sign in ((codes == ord("#")) | (codes == ord("+"))).nonzero()[0].tolist():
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
