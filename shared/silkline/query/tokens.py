"""Cuts a query into tokens, before anything says which of them are syntax."""

import re
from typing import NamedTuple

from silkline.query.filters import NAMES
from silkline.util.cleaning import clean_text

OPERATORS = ("AND", "OR", "NOT")
_QUOTES = str.maketrans(dict.fromkeys("“”„‟«»＂", '"') | {"（": "(", "）": ")"})
_TOKEN = re.compile(
    rf"""(?P<minus>(?<![^\s(])-(?=[\w"(]))
        |(?<![^\s(-])(?P<name>(?i:{"|".join(NAMES)}|title)):(?=[^\s)])
        |"(?P<phrase>[^"]*)"
        |(?P<url>https?://[^\s"()]+)
        |(?P<bracket>[()])
        |(?P<text>[^\s"()]+)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # the name of a group in the pattern
    text: str
    start: int
    end: int

    @property
    def is_operator(self) -> bool:
        return self.kind == "text" and self.text in OPERATORS


def normalised(text: str) -> str:
    return clean_text(text).translate(_QUOTES)


def tokens_of(text: str) -> list[Token]:
    """`text` is normalised."""
    return [Token(found.lastgroup or "", found[found.lastgroup or 0], *found.span()) for found in _TOKEN.finditer(text)]
