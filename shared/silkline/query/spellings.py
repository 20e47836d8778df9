"""Other ways in which a page may write a word or a name: `utf8` and `UTF-8`, `doesnt` and `doesn't`."""

import re
from collections.abc import Sequence

from silkline.analysis.signs import split_signs
from silkline.analysis.stemming import LETTER_APOSTROPHES
from silkline.analysis.words import is_unspaced, split_words
from silkline.query.tree import Leaf, Phrase, Word

_MAX_PARTS = 6
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
_CONTRACTION = re.compile(
    r"((?:do|does|did|is|are|was|were|has|have|had|could|should|would|must|need|ca|wo|ai)n)(t)"
    r"|(you|they)(re|ve|ll|d)|(i|we|could|should|would)(ve)|(i)(m)|(it|that)(ll)",
    re.IGNORECASE,
)
_JOINTS = frozenset("-‐‑–'’‘`´′＇‛")
_VERSION_START = re.compile(r"[vV]?\d+")


def spelt(word: str) -> Word:
    """With the phrase that it is where a page has a hyphen, a space or an apostrophe in it."""
    if contraction := _CONTRACTION.fullmatch(word):
        parts = list(filter(None, contraction.groups()))
    elif word.isalpha():
        parts = [] if word.isascii() else list(filter(None, re.split(f"[{LETTER_APOSTROPHES}]", word)))
    else:
        parts = _LETTERS_OR_DIGITS.findall(word) if word.isalnum() else []
    return Word(word, also=(Phrase(tuple(parts)),)) if 1 < len(parts) <= 3 else Word(word)


def read_name(text: str) -> tuple[list[Word], list[Leaf]]:
    """The words of some text with no space in it, and what a page has if it has that very name."""
    words, offsets = split_words(text)
    starts: list[int] = offsets.tolist()
    joints = [text[start + len(word) : end] for word, start, end in zip(words, starts, starts[1:], strict=False)]
    signs = {offset + len(sign): sign for sign, offset in split_signs(text)}
    found: list[Word] = []
    names: list[Leaf] = []
    first = 0
    for last in range(len(words)):
        # A bracket, a comma or an operator ends a name.
        if last < len(joints) and (joints[last] in _JOINTS or joints[last] in (".", "/", ":", "::", "=")):
            continue
        own = words[first : last + 1]
        leaves = _joined(own, joints[first:last])
        found += leaves
        if 1 < len(leaves) <= _MAX_PARTS and not _CONTRACTION.fullmatch("".join(own)) and own[-1] != "s":
            names.append(Phrase(tuple(own)))
        if len(own) <= _MAX_PARTS and not first and starts[first] in signs:
            names.append(Phrase((signs.pop(starts[first]), *own)))
        first = last + 1
    # A full stop or a question mark may close a sentence, and a plus or a hash belongs to its word.
    ends = {start + len(word) for word, start in zip(words, starts, strict=True)}
    names += [
        Word(sign)
        for end, sign in signs.items()
        if not words or (len(sign) > 1 and end not in ends and (end < len(text) or sign.strip(".?!")))
    ]
    return found, names


def can_read_name(text: str) -> bool:
    return text.isascii() or not any(map(is_unspaced, text))


def _joined(words: Sequence[str], joints: Sequence[str]) -> list[Word]:
    """The words of one name. A number with dots is one word, and words with hyphens may be written as one."""
    found: list[Word] = []
    first = 0
    while first < len(words):
        end = first + 1
        if _VERSION_START.fullmatch(words[first]):
            while end < len(words) and joints[end - 1] == "." and words[end].isdecimal():
                end += 1
        if end > first + 1:
            found.append(_version(words[first:end]))
        else:
            while end < len(words) and joints[end - 1] in _JOINTS and not _begins_version(words, joints, end):
                end += 1
            own = words[first:end]
            whole = "".join(own)
            is_joinable = 1 < len(own) <= 3 and not whole.isdecimal()
            found += [Word(word, also=(*spelt(word).also, Word(whole))) if is_joinable else spelt(word) for word in own]
        first = end
    return found


def _begins_version(words: Sequence[str], joints: Sequence[str], at: int) -> bool:
    is_dotted = at < len(joints) and joints[at] == "." and words[at + 1].isdecimal()
    return is_dotted and _VERSION_START.fullmatch(words[at]) is not None


def _version(words: Sequence[str]) -> Word:
    other = words[0][1:] if words[0][0] in "vV" else f"v{words[0]}"
    return Word(".".join(words), also=(Phrase(tuple(words)), Phrase((other, *words[1:]))))
