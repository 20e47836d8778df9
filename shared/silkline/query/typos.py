"""Whether one word is likely a slip for another. The shorter a word, the more real words lie an edit away."""

import re

from silkline.analysis.stemming import without_accents

_SHORT, _LONG = 4, 8
_MAX_NAME_LENGTH = 12
_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {key: (row, column + row / 2) for row, keys in enumerate(_ROWS) for column, key in enumerate(keys)}
_NOT_DIGIT = re.compile(r"\D")


def may_be_typo(word: str) -> bool:
    """A number's neighbour is another number."""
    letters = word.replace("_", "")
    return len(word) > 2 and letters.isalnum() and letters[:2].isalpha()


def is_slip(typed: str, meant: str, edits: int) -> bool:
    is_swap = edits == 1 and sorted(typed) == sorted(meant)
    if not edits or is_swap:
        return is_swap
    if _NOT_DIGIT.sub("", typed) != _NOT_DIGIT.sub("", meant):
        return False  # `sha384` is not `sha284`
    typed, meant = without_accents(typed), without_accents(meant)
    if set(typed) == set(meant):  # letters doubled, undoubled or out of order
        return True
    if edits > 1:
        return len(typed) >= _LONG and typed[0] == meant[0]
    if len(typed) > _SHORT:
        return typed[0] == meant[0] or len(typed) > _SHORT + 1 or _is_next_key(typed, meant)
    return (len(meant) > len(typed) and typed[0] == meant[0]) or _is_next_key(typed, meant)


def _is_next_key(typed: str, meant: str) -> bool:
    if len(typed) != len(meant):
        return False
    one, other = next(pair for pair in zip(typed, meant, strict=True) if pair[0] != pair[1])
    if one not in _KEYS or other not in _KEYS:
        return not typed.isascii()  # the keyboard is not known
    return all(abs(here - there) <= 1 for here, there in zip(_KEYS[one], _KEYS[other], strict=True))


def with_digits_swapped(word: str) -> list[str]:
    places = range(len(word) - 1) if len(word) <= _MAX_NAME_LENGTH else ()
    return [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in places if word[at : at + 2].isdecimal()]
