"""Reads what a person types. Whatever makes no sense is read as plain words or left out, and noted."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from silkline.analysis.words import is_unspaced, split_words
from silkline.errors import UsageError
from silkline.query.filters import NAMES, read_filter
from silkline.query.tree import Filter, Group, Leaf, Node, Not, Phrase, Prefix, Word, count_clauses, leaves
from silkline.util import urls
from silkline.util.cleaning import clean_text

MAX_LENGTH = 4000
MAX_NESTING = 32
MAX_PREFIXES = 8
_MIN_PREFIX_LENGTH = 2

_QUOTES = str.maketrans(dict.fromkeys("“”„‟«»＂", '"') | {"（": "(", "）": ")"})
_TOKEN = re.compile(
    rf"""(?P<minus>(?<![^\s(])-(?=[^\W\d]|["(]))
        |(?<![^\s(-])(?P<name>(?i:{"|".join(NAMES)}|title)):(?=[^\s)])
        |"(?P<phrase>[^"]*)"
        |(?P<url>https?://[^\s"()]+)
        |(?P<bracket>[()])
        |(?P<text>[^\s"()]+)""",
    re.VERBOSE,
)
_OPERATORS = ("AND", "OR", "NOT")


@dataclass(frozen=True)
class Query:
    root: Node | None
    problems: tuple[str, ...]
    prose: str  # as typed, without filters, operators and what is shut out: what a search by meaning embeds


def parse_query(text: str, *, runs_as_phrases: bool = False) -> Query:
    """Raises only past a limit. `runs_as_phrases` keeps a run of Chinese or the like together."""
    if len(text) > MAX_LENGTH:
        raise UsageError(f"the query has {len(text):,} characters: shorten it to {MAX_LENGTH:,}")
    parser = _Parser(clean_text(text).translate(_QUOTES), runs_as_phrases)
    root = parser.whole()
    if sum(isinstance(leaf, Prefix) for leaf, _ in leaves(root)) > MAX_PREFIXES:
        raise UsageError(f"the query has too many words with *: keep to {MAX_PREFIXES}")
    return Query(root, tuple(dict.fromkeys(parser.problems)), _prose(text, root))


def _prose(text: str, root: Node | None) -> str:
    wanted = [leaf for leaf, negated in leaves(root) if not negated]
    if root is not None and count_clauses(root) == len(wanted):
        return clean_text(text)
    return " ".join(" ".join(leaf.words) if isinstance(leaf, Phrase) else leaf.text for leaf in wanted)


def check_clauses(root: Node, most: int) -> None:
    if (count := count_clauses(root)) > most:
        raise UsageError(
            f"the query has {count:,} words, phrases and filters: keep to {most:,} ([limits] query_clauses)"
        )


def check_topic(text: str) -> None:
    """A crawl runs for days on its query, so here nothing is guessed."""
    query = parse_query(text)
    if query.problems:
        raise UsageError(f"the query cannot be used as it is: {'; '.join(query.problems)}")
    for leaf, _ in leaves(query.root):
        if isinstance(leaf, Word) and leaf.text.upper() in _OPERATORS:
            raise UsageError(f'write {leaf.text.upper()} in the query for the operator, or "{leaf.text}" for the word')
    if all(negated for _, negated in leaves(query.root)):
        raise UsageError("the query has no word that a page must have: add one")


def _group(operator: Literal["and", "or", "beside"], children: list[Node | None]) -> Node | None:
    kept: list[Node] = []
    for child in filter(None, children):
        kept += child.children if isinstance(child, Group) and child.operator == operator else [child]
    return Group(operator, tuple(kept)) if len(kept) > 1 else next(iter(kept), None)


class _Parser:
    """OR binds least, then AND, then standing side by side, then NOT."""

    def __init__(self, text: str, runs_as_phrases: bool) -> None:
        self.problems = ["a quotation mark is not closed"] if text.count('"') % 2 else []
        self._tokens = [(found.lastgroup or "", found[found.lastgroup or 0]) for found in _TOKEN.finditer(text)][::-1]
        self._runs_as_phrases = runs_as_phrases
        self._depth = 0

    def whole(self) -> Node | None:
        parts = [self._either()]
        while self._accept("bracket", ")"):
            self.problems.append("a ) has no (")
            parts.append(self._either())
        return _group("beside", parts)

    def _accept(self, kind: str, text: str) -> bool:
        return self._tokens[-1:] == [(kind, text)] and bool(self._tokens.pop())

    def _either(self) -> Node | None:
        options = self._operands("OR", self._both)
        # In `a OR b site:x` the filter is meant for both.
        filtered = [
            option
            for option in options
            if isinstance(option, Group) and any(isinstance(c, Filter) for c in option.children)
        ]
        if len(options) > 1 and len(filtered) == 1 and filtered[0].operator == "beside" and not self._depth:
            filters: list[Node | None] = [child for child in filtered[0].children if isinstance(child, Filter)]
            rest = _group("beside", [child for child in filtered[0].children if not isinstance(child, Filter)])
            if rest and not any(isinstance(option, Filter) for option in options):
                return _group("beside", [_group("or", [rest if o is filtered[0] else o for o in options]), *filters])
        return _group("or", options)

    def _both(self) -> Node | None:
        return _group("and", self._operands("AND", self._beside))

    def _operands(self, operator: str, read: Callable[[], Node | None]) -> list[Node | None]:
        found = [read()]
        while self._accept("text", operator):
            found.append(read())
        if len(found) > 1 and None in found:
            self.problems.append(f"{operator} needs something on both sides")
        return found

    def _beside(self) -> Node | None:
        parts: list[Node | None] = []
        while self._tokens and self._tokens[-1] not in (("text", "AND"), ("text", "OR"), ("bracket", ")")):
            parts.append(self._unit())
        # No page is on two sites, so `site:a site:b` means either.
        for name in ("site", "lang", "filetype"):
            same = [part for part in parts if isinstance(part, Filter) and part.name == name]
            if len(same) > 1:
                others = (part for part in parts if not (isinstance(part, Filter) and part.name == name))
                parts = [*others, Group("or", tuple(same))]
        return _group("beside", parts)

    def _unit(self, *, is_negated: bool = False) -> Node | None:
        if not self._tokens or self._tokens[-1] in (("text", "AND"), ("text", "OR"), ("bracket", ")")):
            self.problems.append("something is missing after NOT, - or a filter")
            return None
        kind, text = self._tokens.pop()
        if kind == "phrase":
            words = tuple(split_words(text).words)
            return Phrase(words) if words else None
        if kind == "url" and (url := urls.resolve("about:blank", text)):
            return _group("or", [Filter("url", url), self._words(text.partition("//")[2], together=is_negated)])
        if kind in ("text", "url") and text != "NOT":
            return self._words(text, together=is_negated)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise UsageError(f"the query nests more than {MAX_NESTING} deep: use fewer brackets")
        node = self._nested(kind, text.lower(), is_negated)
        self._depth -= 1
        return node

    def _nested(self, kind: str, text: str, is_negated: bool) -> Node | None:
        if kind == "bracket":
            inner = self._either()
            if not self._accept("bracket", ")"):
                self.problems.append("a ( is not closed")
            return inner
        if kind != "name":
            return Not(child) if (child := self._unit(is_negated=True)) else None
        if text == "title":
            return _in_title(self._unit(is_negated=is_negated))
        value = self._tokens[-1][1] if self._tokens else ""
        if value not in ("(", *_OPERATORS) and (found := read_filter(text, value)):
            self._tokens.pop()
            return found
        self.problems.append(f"{text}: cannot take {value[:40]!r}")
        return Word(text)

    def _words(self, text: str, *, together: bool) -> Node | None:
        """`Foo.bar` is two words. `-Foo.bar` shuts out only pages that have them together."""
        words = split_words(text).words
        if together and len(words) > 1:
            return Phrase(tuple(words))
        parts: list[Node | None] = []
        run: list[str] = []
        for word in words:
            if is_unspaced(word):
                run.append(word)
                if len(word) == 1:  # the last character of a run, which its last pair holds already
                    parts += [Phrase(tuple(run))] if self._runs_as_phrases else map(Word, run[:-1] or run)
                    run = []
            else:
                parts.append(Word(word))
        if words and text.endswith(f"{words[-1]}*") and len(words[-1]) >= _MIN_PREFIX_LENGTH:
            parts[-1] = Prefix(words[-1])
        return _group("beside", parts)


def _in_title(node: Node | None) -> Node | None:
    if isinstance(node, Leaf):
        return replace(node, in_title=True)
    if isinstance(node, Not):
        return Not(_in_title(node.child) or node.child)
    return _group(node.operator, list(map(_in_title, node.children))) if isinstance(node, Group) else node
