"""What the look of a query says of it: that it is code, a command or an error message."""

import itertools
import re
from collections.abc import Iterator, Sequence

from silkline.analysis.words import words_of
from silkline.query.tokens import Token

_STATEMENT = re.compile(r"(?:^| )(?:[!<>=:+]?=|<>|\*)(?: |$)|;(?: |$)|[{}]")
_COMMAND = re.compile(
    r"(?:^| )(?:--[a-z]|\.{0,2}/\w|~/|[|$>] |&& )|(?: -[A-Za-z]\b.*){2}| -[A-Za-z] (?:\d|\S+[./@=]\w)"
)
_LABEL = re.compile(r"(?:error|exception|fatal|warning|panic)\w*(?: \w*\d+)?\]?:", re.IGNORECASE)
_COMPLAINTS = frozenset(
    "error errors exception fatal warning failed failure cannot not no unable invalid unknown unrecognized unexpected "
    "undefined missing denied refused violates already duplicate illegal ambiguous unsupported malformed".split()
)
_GROUP = re.compile(r"\(\w+(?: (?:AND|OR|NOT) \w+)+\)")
_VALUE_OR_BREAK = re.compile(r"""(?<!\w)'[^']*'(?!\w)|[:;] """)


def outside_quotes(text: str) -> str:
    return re.sub(r'"[^"]*"', '""', text)


def is_statement(text: str) -> bool:
    return _STATEMENT.search(outside_quotes(text)) is not None


def is_command(text: str) -> bool:
    return _COMMAND.search(outside_quotes(text)) is not None


def is_labelled(text: str) -> bool:
    """As in `ERROR: ...` or `TypeError: ...`."""
    return _LABEL.search(outside_quotes(text)) is not None


def complains(words: Sequence[str]) -> bool:
    return not _COMPLAINTS.isdisjoint(map(str.lower, words))


def is_in_capitals(word: str) -> bool:
    return len(word) > 1 and word.isupper()


def is_ordinary(word: str) -> bool:
    """Unlike the letters of an option."""
    return len(word) > 3 and word.isalpha() and word[1:].islower()


def within_calls(tokens: Sequence[Token], text: str) -> Iterator[Token]:
    """The brackets of `name(...)` and what is between them, and the strings of `key="..."` and `name["..."]`."""
    depth = 0
    for before, token in itertools.pairwise(tokens):
        is_glued = before.end == token.start and before.kind == "text" and not before.is_operator
        is_call = is_glued and re.match(r"\w", text[token.start - 1]) and not _GROUP.match(text, token.start)
        if token[:2] == ("bracket", "(") and (depth or is_call):
            depth += 1
        if depth or (token.kind == "phrase" and before.kind == "text" and before.text[-1] in "=[{"):
            yield token
        if depth and token[:2] == ("bracket", ")"):
            depth -= 1


def runs_of(tokens: Sequence[Token]) -> list[tuple[str, ...]]:
    """The stretches of words between quoted values and colons, which a page may hold just so."""
    pieces = [
        ": " if token.kind in ("phrase", "url", "name") or (before and before.kind == "name") else token.text
        for before, token in zip([None, *tokens], tokens, strict=False)
    ]
    return [run for piece in _VALUE_OR_BREAK.split(" ".join(pieces)) if (run := tuple(words_of(piece)))]
