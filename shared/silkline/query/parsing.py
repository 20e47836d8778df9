"""Reads what a person types. Whatever makes no sense is read as plain words or left out, and noted."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Literal

from silkline.analysis.signs import split_signs
from silkline.analysis.words import is_unspaced, words_of
from silkline.errors import UsageError
from silkline.query.filters import NAMES, own_filter, read_filter
from silkline.query.spellings import can_read_name, read_name, spelt
from silkline.query.tokens import OPERATORS, Token, normalised, tokens_of
from silkline.query.tree import Filter, Group, Leaf, Node, Not, Phrase, Prefix, Word, count_clauses, leaves
from silkline.util import urls

MAX_LENGTH = 4000
MAX_NESTING = 32
MAX_PREFIXES = 8
_MIN_PREFIX_LENGTH = 2
_EMPTY_BRACKETS = re.compile(r"(?<![\w)])\([\s()]*\)")
_TAKES = {"site": "a host", "lang": "a language code", "filetype": "a type like pdf"}
_MAX_SPELT_TOKENS = 60  # in a longer query, no one word is worth several lookups


@dataclass(frozen=True)
class Query:
    root: Node | None
    problems: tuple[str, ...]
    prose: str  # as typed, without filters, operators and what is shut out: what a search by meaning embeds
    names: tuple[Leaf, ...] = ()  # what a page has if it has a name, an option or an operator just as it was typed
    notices: tuple[str, ...] = ()  # the problems that a visitor would not see from the results


@dataclass(frozen=True)
class Pasted:
    """The tokens that only look like syntax, each by its start."""

    plain: frozenset[int] = frozenset()
    values: frozenset[int] = frozenset()  # quoted, and of the visitor's own, so that no page need have them


def parse_query(
    text: str,
    *,
    runs_as_phrases: bool = False,
    spellings: bool = False,
    pasted: Pasted | None = None,
    facets: Collection[str] = (),
) -> Query:
    """Raises only past a limit.

    `runs_as_phrases` keeps a run of Chinese or the like together. `spellings` gives words their other spellings, and
    reads punctuation as a part of names. `facets` are the names of the projects' own, which filter like `site:`.
    """
    check_length(text)
    parser = _Parser(normalised(text), runs_as_phrases, spellings, pasted or Pasted(), facets)
    root, names = parser.whole(), tuple(dict.fromkeys(parser.names))
    if sum(isinstance(leaf, Prefix) for leaf, _ in leaves(root)) > MAX_PREFIXES:
        raise UsageError(f"the query has too many words with *: keep to {MAX_PREFIXES}")
    if names and all(negated for _, negated in leaves(root)):  # it asks for nothing but signs
        root, names = _group("beside", [*names, root]), ()
    problems, notices = tuple(dict.fromkeys(parser.problems)), tuple(dict.fromkeys(parser.notices))
    return Query(root, problems, parser.prose() if root else "", names, notices)


def check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise UsageError(f"the query has {len(text):,} characters: shorten it to {MAX_LENGTH:,}")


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
        if isinstance(leaf, Word) and leaf.text.upper() in OPERATORS:
            raise UsageError(f'write {leaf.text.upper()} in the query for the operator, or "{leaf.text}" for the word')
    if all(negated for _, negated in leaves(query.root)):
        raise UsageError("the query has no word that a page must have: add one")


def _group(operator: Literal["and", "or", "beside"], children: list[Node | None]) -> Node | None:
    kept: list[Node] = []
    for child in filter(None, children):
        kept += child.children if isinstance(child, Group) and child.operator == operator else [child]
    return Group(operator, tuple(kept)) if len(kept) > 1 else next(iter(kept), None)


def _as_meant(tokens: list[Token], pasted: Pasted) -> list[tuple[str, str, int]]:
    """Each token's kind, text and start. The kinds `plain` and `value` are never syntax."""
    meant: list[tuple[str, str, int]] = []
    lead = ""
    for kind, text, start, _ in tokens:
        if start in pasted.plain and kind in ("minus", "bracket"):
            lead = "-" if kind == "minus" else ""
        elif start in pasted.values:
            meant.append(("value", text, start))
        elif lead or start in pasted.plain:
            meant += [("plain", own, start - len(lead)) for own in (lead + text).split()]
            lead = ""
        else:
            meant.append((kind, text, start))
    return meant


class _Parser:
    """OR binds least, then AND, then standing side by side, then NOT."""

    def __init__(
        self, text: str, runs_as_phrases: bool, spellings: bool, pasted: Pasted, facets: Collection[str]
    ) -> None:
        self.problems = ["a quotation mark is not closed"] if text.count('"') % 2 else []
        self.notices: list[str] = []
        self.names: list[Leaf] = []
        meant = _as_meant(tokens_of(text, facets), pasted)[::-1]
        self._tokens = [(kind, own) for kind, own, _ in meant]
        self._starts = [len(text), *(start for *_, start in meant)]  # by the number of tokens left
        self._text = text
        self._unsaid: list[tuple[int, int]] = []  # the spans of syntax
        self._runs_as_phrases = runs_as_phrases
        self._spellings = spellings and len(self._tokens) <= _MAX_SPELT_TOKENS
        self._depth = self._negations = 0

    def whole(self) -> Node | None:
        parts = [self._either()]
        while self._accept("bracket", ")"):
            self.problems.append("a ) has no (")
            parts.append(self._either())
        return _group("beside", parts)

    def prose(self) -> str:
        kept, at = [], 0
        for start, end in sorted(self._unsaid):
            kept.append(self._text[at:start])
            at = max(at, end)
        rest = " ".join([*kept, self._text[at:]])
        return " ".join(_EMPTY_BRACKETS.sub(" ", rest).split()) if kept else rest

    def _unsay(self, left: int) -> None:
        """Keeps out of the prose what was read since so many tokens were left."""
        self._unsaid.append((self._starts[left], self._starts[len(self._tokens)]))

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
            self._unsay(len(self._tokens) + 1)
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
        if kind in ("phrase", "value"):
            return self._quoted(text, is_value=kind == "value")
        if kind == "url" and (url := urls.resolve("about:blank", text)):
            return _group("or", [Filter("url", url), self._words(text.partition("//")[2], together=is_negated)])
        if kind == "plain":
            return self._name(text.rstrip("*") or text, together=is_negated)
        if kind in ("text", "url") and text != "NOT":
            return self._name(text, together=is_negated)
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
        left = len(self._tokens) + 1
        if kind != "name":
            self._negations += 1
            child = self._unit(is_negated=True)
            self._negations -= 1
            self._unsay(left)
            return Not(child) if child else None
        if text == "title":
            self._unsay(left)
            return _in_title(self._unit(is_negated=is_negated))
        node = self._filter(text)
        if not isinstance(node, Word):
            self._unsay(left)
        return node

    def _filter(self, name: str) -> Filter | Word | None:
        value = self._tokens[-1][1] if self._tokens else ""
        if name not in NAMES:
            return (
                own_filter(name, self._tokens.pop()[1])
                if self._tokens and self._tokens[-1][0] != "bracket"
                else Word(name)
            )
        if value not in ("(", *OPERATORS) and (found := read_filter(name, value)):
            self._tokens.pop()
            return found
        self.problems.append(f"{name}: cannot take {value[:40]!r}")
        is_left_out = name in ("after", "before") and value[:1].isdecimal()
        if is_left_out:
            self._tokens.pop()
        outcome, wanted = "left out" if is_left_out else "searched as words", _TAKES.get(name, "a date like 2024-03-01")
        self.notices.append(f"{name}:{value[:40]} was {outcome}, since {name}: takes {wanted}.")
        return None if is_left_out else Word(name)

    def _quoted(self, text: str, *, is_value: bool) -> Node | None:
        words = tuple(words_of(text))
        if not words:
            signs = [sign for sign, _ in split_signs(text)] if self._spellings else []
            return Word(signs[0]) if signs == [text.strip()] and not is_value else None
        if is_value:
            self.names.append(Phrase(words))
            return None
        if self._spellings and not self._negations and text[0] == "-" and " " not in text:
            self.names += read_name(text)[1][-1:]
        return Phrase(words)

    def _name(self, text: str, *, together: bool) -> Node | None:
        """What is shut out stays as narrow as it was typed, so it has no other spellings."""
        is_prefix = text.endswith("*") and any(map(str.isalnum, text))
        if not self._spellings or self._negations or is_prefix or not can_read_name(text):
            return self._words(text, together=together)
        if text.isalnum():
            return spelt(text)
        words, names = read_name(text)
        self.names += names
        return _group("beside", [*words])

    def _words(self, text: str, *, together: bool) -> Node | None:
        """`Foo.bar` is two words. `-Foo.bar` shuts out only pages that have them together."""
        words = words_of(text)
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
