"""Finds the words of a text, in any script."""

import re
import sys
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from silkline.util.arrays import Ints, Mask, changes, run_indices

_UNKNOWN, _GAP, _LETTER, _UNSPACED = range(4)
_SPACE = np.uint32(ord(" "))
_BASE = 0x9E3779B97F4A7C15
# Numbering takes some 50 bytes for each character, so a long text is done in pieces. Each is read with a margin,
# which is longer than the part of a word that is indexed.
_PIECE_LENGTH, _MARGIN = 1 << 17, 1000
# Looking characters up in a table is three times faster than a regular expression.
# It fills as characters are met.
_CLASSES = np.zeros(sys.maxunicode + 1, np.uint8)

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark their words.
_UNSPACED_SCRIPT = re.compile(
    "[\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af]"
)
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
# The signs of C++, C#, F# and g++ belong to the name.
_NAME_SIGNS = re.compile(r"[+#](?<=(?<![A-Za-z0-9_])[A-Za-z].)(?:(?<=#)|\+)(?![+#A-Za-z0-9_])")


class Words(NamedTuple):
    words: list[str]
    starts: Ints


class _Piece(NamedTuple):
    vocabulary: str
    hashes: Ints  # of the vocabulary's words
    numbers: Ints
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


def words_of(text: str) -> list[str]:
    """Those of `split_words`, which takes several times as long over a short text."""
    is_plain = text.isascii() and "#" not in text and "+" not in text
    return _ASCII_WORD.findall(text) if is_plain else split_words(text).words


def number_words(text: str) -> tuple[str, Ints, Ints]:
    """The words of `split_words`: the distinct ones with a space after each, each word's number, and its offset.

    Words are told apart by a 64-bit polynomial hash, which is four times faster than making a string of each.
    """
    pieces = [_number_piece(text, start) for start in range(0, len(text) or 1, _PIECE_LENGTH)]
    if len(pieces) == 1:
        return pieces[0].vocabulary, pieces[0].numbers, pieces[0].starts
    renumbering, is_new = _first_seen([piece.hashes for piece in pieces])
    vocabularies, first = [], 0
    for piece in pieces:
        own = slice(first, first + len(piece.hashes))
        first = own.stop
        piece.numbers[:] = renumbering[own].take(piece.numbers)
        letters = np.frombuffer(piece.vocabulary.encode("utf-32-le"), "<u4")
        sizes = np.diff((letters == _SPACE).nonzero()[0], prepend=-1)
        vocabularies.append(letters[is_new[own].repeat(sizes)].tobytes().decode("utf-32-le"))
    numbers, starts = [piece.numbers for piece in pieces], [piece.starts for piece in pieces]
    del pieces, renumbering
    return "".join(vocabularies), np.concatenate(numbers), np.concatenate(starts)


def _number_piece(text: str, start: int) -> _Piece:
    """The words that begin within a piece's length of `start`."""
    origin = max(start - _MARGIN, 0)
    codes, classes = _scan(text[origin : start + _PIECE_LENGTH + _MARGIN])
    starts, ends = _spans(classes)
    if is_long := len(text) > _PIECE_LENGTH:
        own = slice(*starts.searchsorted([start - origin, start - origin + _PIECE_LENGTH]))
        starts, ends = starts[own], ends[own]
    powers, inverses = _powers()[:, : len(codes)]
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
    offsets = (starts + origin).astype(np.int32) if is_long else starts
    return _Piece(letters.tobytes().decode("utf-32-le"), hashes.take(chosen), numbers, offsets)


def _first_seen(runs: list[Ints]) -> tuple[Ints, Mask]:
    """Numbers the values in the order of their first appearance, and marks those. Leaner than `np.unique`."""
    values = np.concatenate(runs)
    order = values.argsort(kind="stable").astype(np.uint32)
    values.sort()
    begins = np.append(True, values[1:] != values[:-1])[: len(values)]
    del values
    firsts = order[begins]
    is_first = np.zeros(len(order), np.bool_)
    is_first[firsts] = True
    numbers = is_first.cumsum(dtype=np.uint32) - np.uint32(1)
    numbers[order] = numbers[firsts][begins.cumsum(dtype=np.uint32) - np.uint32(1)]
    return numbers, is_first


@cache
def _powers() -> Ints:
    """Two rows: those of the hash's base, and of its inverse modulo 2 ** 64."""
    bases = np.array([[_BASE], [pow(_BASE, -1, 1 << 64)]], np.uint64)
    return bases.repeat(_PIECE_LENGTH + 2 * _MARGIN + 2, axis=1).cumprod(axis=1)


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
