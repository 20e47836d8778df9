"""Tells a query's syntax from pasted text that looks like it, by its shape and by what the pages hold."""

import re
from collections.abc import Callable, Iterator, Sequence

from silkline.analysis.words import words_of
from silkline.index import deadline
from silkline.pages.excerpts import Wanted, excerpts
from silkline.query import shapes
from silkline.query.parsing import Pasted
from silkline.query.tokens import Token, tokens_of
from silkline.query.tree import Group, Leaf, Phrase, Word
from silkline.search.common.lookup import Lookup

_MAX_TRIED = 6  # of each kind of token: each costs a lookup
_MAX_PAGES_READ, _MAX_PLACES_READ = 12, 24
_MAX_RUN = 16
MIN_RUN = 3


class PastedText:
    def __init__(self, index: Lookup, text: str) -> None:
        """`text` is normalised."""
        self._index, self._text = index, text
        self.tokens = tokens_of(text, index.facet_names)

    def judge(self, finds_nothing: Callable[[], bool] | None) -> Pasted:
        """`finds_nothing` tells of the query as typed. Without it, every phrase stays required."""
        if all(token.kind == "text" and not token.is_operator for token in self.tokens):  # most are
            return Pasted()
        plain = {token.start for token in shapes.within_calls(self.tokens, self._text)}
        options = set(self._options(plain))
        plain |= options | set(self._keywords(plain))
        quoted = [
            token
            for before, token in zip(self.tokens, self.tokens[1:], strict=False)
            if token.kind == "phrase" and before.kind != "name" and token.start not in plain
        ]
        has_syntax = any((own.kind == "minus" or own.is_operator) and own.start not in plain for own in self.tokens)
        if has_syntax or not quoted or not finds_nothing:
            return Pasted(frozenset(plain))
        if options or shapes.is_statement(self._text):
            strings = [token.start for token in quoted[:_MAX_TRIED] if not self._is_phrase(token.text)]
            return Pasted(frozenset([*plain, *strings]))
        return Pasted(frozenset(plain), frozenset(self._values(quoted, finds_nothing)))

    def _is_phrase(self, text: str) -> bool:
        words = tuple(words_of(text))
        return 0 < len(words) <= _MAX_RUN and self._has(Phrase(words))

    def _options(self, plain: set[int]) -> Iterator[int]:
        """The minus signs that lead an option or a negative number."""
        dashes = [
            (number, words)
            for number, (token, after) in enumerate(zip(self.tokens, self.tokens[1:], strict=False))
            if token.kind == "minus" and token.start not in plain and after.kind == "text"
            if (words := tuple(words_of(after.text)))
        ]
        if not dashes:
            return
        proven = {number for number, words in dashes[:_MAX_TRIED] if self._is_option(number, words)}
        is_command = bool(proven) or shapes.is_command(self._text)
        is_statement = shapes.is_statement(self._text) or shapes.is_labelled(self._text)
        for number, words in dashes:
            # `pg_dump -Fc -windows` still shuts out a word.
            if number in proven or ((is_command or is_statement) and not shapes.is_ordinary(words[0])):
                yield self.tokens[number].start

    def _is_option(self, number: int, words: tuple[str, ...]) -> bool:
        option = Phrase(("-", *words))
        if not self._has(option):
            return False
        before, after = self._word_at(number - 1, -1), self._word_at(number + 2, 0)
        if self._has(Phrase((before, "-", *words) if before else ("-", *words, after) if after else ("-", *words))):
            return True
        command = self._word_at(0, 0) if before else after
        if words[0].isdecimal() or not command:
            return False
        as_option = self._index.count(Group("and", (Word(command), option)))
        if not shapes.is_ordinary(words[0]):
            return as_option > 0
        return 2 * as_option > self._index.count(Group("and", (Word(command), Phrase(words))))

    def _keywords(self, plain: set[int]) -> list[int]:
        """AND, OR and NOT, where they are words of the text."""
        numbers = [number for number, own in enumerate(self.tokens) if own.is_operator and own.start not in plain]
        if not numbers:
            return []
        is_code = shapes.is_statement(self._text) or shapes.is_labelled(self._text)
        doubtful = [number for number in numbers if not is_code or self._is_afterthought(number)]
        keywords = {*numbers} - {*doubtful} | {number for number in doubtful[:_MAX_TRIED] if self._is_keyword(number)}
        return [self.tokens[number].start for number in keywords]

    def _is_afterthought(self, number: int) -> bool:
        """As in `work_mem = 64MB NOT windows`: the visitor's own operator and word, after the pasted text."""
        before, after = self._word_at(number - 1, -1), self.tokens[number + 1 : number + 3]
        if not after or not shapes.is_ordinary(after[0].text) or (before.isalpha() and shapes.is_in_capitals(before)):
            return False
        return len(after) == 1 or after[1].is_operator or after[1].kind in ("minus", "name")

    def _is_keyword(self, number: int) -> bool:
        operator, before, after = self.tokens[number].text, self._word_at(number - 1, -1), self._word_at(number + 1, 0)
        words = tuple(word for token in self.tokens if token.kind == "text" for word in words_of(token.text))
        is_long = MIN_RUN < len(words) <= _MAX_RUN
        if not shapes.is_in_capitals(before) and not shapes.is_in_capitals(after):
            return operator == "NOT" and is_long and self._holds(words)
        # `HTML OR CSS` is no quotation from a page that says "HTML or CSS", so capitals count.
        if operator != "NOT":
            return self._holds(
                (before, operator, after) if before and after else (before or operator, after or operator)
            )
        if self._holds((operator, after) if shapes.is_in_capitals(after) else (before, operator, after)):
            return True
        return is_long and self._has(Phrase(words))

    def _values(self, quoted: Sequence[Token], finds_nothing: Callable[[], bool]) -> list[int]:
        """What an error message quotes."""
        runs = shapes.runs_of(self.tokens)
        words = [word for run in runs for word in run]
        is_labelled = shapes.is_labelled(self._text)
        values = [token.start for token in quoted if is_labelled or " " not in token.text]
        if not values or len(words) < MIN_RUN:
            return []
        held = [run for run in runs[:_MAX_TRIED] if MIN_RUN <= len(run) <= _MAX_RUN and self._has(Phrase(run))]
        if any(map(shapes.complains, held)):
            return values
        is_inside = bool(held) and self.tokens[-1].kind == "text"
        return values if (is_labelled or is_inside or shapes.complains(words)) and finds_nothing() else []

    def _word_at(self, number: int, which: int) -> str:
        """The first or last word of a token, unless it is syntax."""
        if not 0 <= number < len(self.tokens) or self.tokens[number].kind != "text":
            return ""
        if number and self.tokens[number - 1].kind == "name":
            return ""
        words = words_of(self.tokens[number].text)
        return words[which] if words else ""

    def _has(self, leaf: Leaf) -> bool:
        return self._index.counts([leaf])[leaf] > 0

    def _holds(self, words: Sequence[str]) -> bool:
        """Whether a page has them in a row and in the same case. The index knows no case, so some text is read."""
        words = tuple(filter(None, words))
        if not words[1:] or not (places := self._index.places(Phrase(words), _MAX_PAGES_READ)):
            return False
        deadline.check()
        # A title comes with any excerpt.
        wanted = [Wanted(page, at, at + len(words)) for page, at in places[:: -(-len(places) // _MAX_PLACES_READ)]]
        very_text = re.compile(r"(?<!\w)" + r"\W{1,9}".join(map(re.escape, words)) + r"(?!\w)")
        return any(very_text.search(f"{own.title} {own.text}") for own in excerpts(self._index.cursor, wanted))
