"""Finds the punctuation that people search for: operators such as `:=`, and what leads `--force` or `\\timing`.

A sign takes no position of its own. It shares that of the word after it, so words keep theirs.
"""

import re

import numpy as np

from silkline.util.arrays import Ints

_CHARACTERS = "!#$%&*+-./:<=>?@\\^|~"
_MAX_LENGTH = 4  # a longer run is a ruled line
_MAX_SIGNS = 200_000
_PIECE_LENGTH = 1 << 18
_OPENERS = " ([{\"'`“‘,"
_RUN = f"[{re.escape(_CHARACTERS)}]"
# One character that follows a word is the punctuation of a sentence, or joins two words.
# A minus before a space is a dash: "Python - Django" does not make `python -django` a command.
_SIGN = re.compile(
    rf"(?<!{_RUN})(?!-(?: |\Z))(?:{_RUN}{{2,{_MAX_LENGTH}}}|(?<![^{re.escape(_OPENERS)}]){_RUN})(?!{_RUN})"
)
_IS_SIGN, _OPENS = (np.isin(np.arange(0x2020), list(map(ord, own))) for own in (_CHARACTERS, _OPENERS))
_OWN_BYTES = np.array([(1 << 8 * length) - 1 for length in range(_MAX_LENGTH + 1)], np.uint32)


def is_sign(word: str) -> bool:
    return word[0] in _CHARACTERS


def split_signs(text: str) -> list[tuple[str, int]]:
    """Each sign of a short text, with its offset."""
    return [(found[0], found.start()) for found in _SIGN.finditer(text)]


def number_signs(text: str) -> tuple[list[str], Ints, Ints]:
    """The signs of `split_signs`: the distinct ones, each sign's number, and its offset."""
    pieces, count = [], 0
    for start in range(0, len(text) or 1, _PIECE_LENGTH):
        pieces.append(_piece(text, start))
        if (count := count + len(pieces[-1][0])) >= _MAX_SIGNS:
            break
    keys, offsets = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
    distinct = np.array(sorted(set(keys.tolist())), "<u4")
    return [sign.decode() for sign in distinct.view("S4").tolist()], distinct.searchsorted(keys), offsets


def _piece(text: str, start: int) -> tuple[Ints, Ints]:
    """The signs that begin within a piece's length of `start`, each as its bytes in one number, and their offsets."""
    before = text[start - 1] if start else " "
    codes = np.frombuffer(
        f" {before}{text[start : start + _PIECE_LENGTH + _MAX_LENGTH]}    ".encode("utf-32-le"), "<u4"
    )
    marked = _IS_SIGN.take(codes, mode="clip")
    edges = (marked[1:] != marked[:-1]).nonzero()[0]
    starts, lengths = edges[::2] + 1, edges[1::2] - edges[::2]
    kept = ((lengths > 1) | _OPENS.take(codes.take(starts - 1), mode="clip")) & (lengths <= _MAX_LENGTH)
    kept &= (codes.take(starts) != ord("-")) | (codes.take(starts + 1) != ord(" "))
    if len(text) > _PIECE_LENGTH:
        kept &= (starts >= 2) & (starts < _PIECE_LENGTH + 2)
    starts = starts[kept]
    keys = codes.take(starts[:, None] + np.arange(_MAX_LENGTH)).astype(np.uint8).view("<u4").ravel()
    return keys & _OWN_BYTES.take(lengths[kept]), starts + (start - 2)
