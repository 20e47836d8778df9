"""Cuts a snippet out of an excerpt: the sentence with the query's words, from one section and without its heading."""

import itertools
import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from silkline.analysis.words import is_unspaced, word_spans
from silkline.pages.excerpts import Excerpt, Wanted
from silkline.pages.text import Place
from silkline.search import openings
from silkline.search.marking import bases_of
from silkline.util.arrays import Ints

LENGTH, SHORT_LENGTH = 220, 120
OPENING_WORDS = 150
_WORDS_BEFORE, _WORDS_AFTER = 20, 56
_WINDOW_WORDS = 20
_LEAST_OPENING = 40  # a shorter section at the top says nothing of the page
_MAX_SOUGHT, _SOUGHT_LENGTH = 20, 5
# Not the full stop of "e.g." or of "7.2.".
_SENTENCE_END = re.compile(r"[.!?](?<!\.\w\.)(?<! \d\.) |[。！？]")
_CLAUSE = re.compile(r"[;:}] (?=[A-Z])")  # as where prose goes on after code
_URL = re.compile(r"""(?:https?|ftp)://(?:[^\s/@]*@)?([^\s/?#"'<>)]+)([^\s"'<>)]*(?<![.,;:]))?""")
_ELLIPSIS = "…"


class Snippet(NamedTuple):
    text: str
    section: Place | None  # the one to link to, unless that is the top of the page


class _Part(NamedTuple):
    """A section's place in an excerpt's text."""

    start: int
    body: int  # after its heading
    end: int
    link: Place | None


def around(page_id: int, focus: int) -> Wanted:
    """The words that a snippet needs. A focus of 0 asks for the page's opening."""
    return Wanted(page_id, max(focus - _WORDS_BEFORE, 0), focus + _WORDS_AFTER if focus else OPENING_WORDS)


def cut(
    excerpts: Sequence[Excerpt], focuses: Sequence[int], forms: Set[tuple[str, bool]], *, under_heading: bool = False
) -> list[Snippet]:
    """One for each excerpt. `under_heading` is for a short one, that is shown below the heading of its focus."""
    texts = [excerpt.text for excerpt in excerpts]
    bases = bases_of(texts)
    starts = word_spans(" ".join(texts))[0]
    firsts = starts.searchsorted(bases).tolist()
    sought = sorted({form[:_SOUGHT_LENGTH] for form, _ in forms})[:_MAX_SOUGHT]
    cutters = (
        _Cutter(excerpt, starts[firsts[number] : firsts[number + 1]] - bases[number], sought)
        for number, excerpt in enumerate(excerpts)
    )
    return [
        cutter.under_heading(focus) if under_heading else cutter.alone(focus)
        for cutter, focus in zip(cutters, focuses, strict=True)
    ]


class _Cutter:
    def __init__(self, excerpt: Excerpt, word_starts: Ints, sought: Sequence[str]) -> None:
        self._excerpt, self._text, self._word_starts, self._sought = excerpt, excerpt.text, word_starts, sought
        self._matches = _matches(self._text, sought)
        self._top = 0  # where the page's own text opens, if the excerpt has that
        self._parts = self._divide()

    def alone(self, focus: int) -> Snippet:
        at, window_end = self._offset(focus), self._offset(focus + _WINDOW_WORDS)
        first = self._parts[0]
        is_headed = first.body - first.start < SHORT_LENGTH and self._count(first.start, first.body)
        if at < self._top or not (focus or is_headed):
            return Snippet(self._opening(), None)
        # A window may begin at the end of one section, and have most of its words in the next.
        near = [part for part in self._parts if part.end > at and part.start <= window_end] or self._parts[-1:]
        part = max(near, key=lambda own: self._count(max(own.start, at), min(own.end, window_end)))
        text = self._best_sentence(part, at, window_end, LENGTH)
        heading = self._text[part.start : part.body].rstrip(": ")
        if heading and self._count(part.start, part.body) and self._has_more(heading, text):
            text = self._best_sentence(part, at, window_end, max(LENGTH - len(heading), SHORT_LENGTH))
            text = f"{heading}{' ' if heading[-1] in '.!?' else ': '}{text}" if text else heading
        return Snippet(text or heading, part.link if focus else None)

    def under_heading(self, focus: int) -> Snippet:
        at = self._offset(focus)
        part = next((own for own in self._parts if own.end > at), self._parts[-1])
        return Snippet(self._best_sentence(part, at, self._offset(focus + _WINDOW_WORDS), SHORT_LENGTH), part.link)

    def _offset(self, position: int) -> int:
        word = position - self._excerpt.first_word
        return 0 if word < 0 else int(self._word_starts[word]) if word < len(self._word_starts) else len(self._text)

    def _divide(self) -> list[_Part]:
        """Headings that follow one another, such as a function's signatures, open one part."""
        excerpt, text = self._excerpt, self._text
        parts, link, title_end = [_Part(0, 0, 0, None)], None, None
        for number, place in enumerate(excerpt.places):
            start = body = self._offset(place.position)
            if place.position >= excerpt.first_word and place.heading:
                # Its position is that of its first word, and signs may stand before that.
                found = text.find(place.heading, max(start - 8, parts[-1].body), start + len(place.heading))
                start, body = (found, found + len(place.heading) + 1) if found >= 0 else (start, body)
            if not number and openings.is_title(place, excerpt.title):
                title_end, start = body, body
            elif place.anchor:
                link = place
            if start <= parts[-1].body:
                earlier = parts.pop()
                parts.append(_Part(earlier.start, max(body, earlier.body), 0, link))
            else:
                parts.append(_Part(start, body, 0, link))
        if not excerpt.first_word:
            self._top = top if (top := openings.after_title(text, excerpt.title, title_end)) < len(text) else 0
        ends = [*(part.start for part in parts[1:]), len(text)]
        return [
            _Part(max(part.start, self._top), max(part.body, self._top), end, part.link)
            for part, end in zip(parts, ends, strict=True)
            if end > self._top or end == len(text)
        ]

    def _opening(self) -> str:
        for part in self._parts:
            start = openings.after_contents(self._text, part.body, part.end)
            if part.end - start >= _LEAST_OPENING or self._text[start : part.end].rstrip().endswith((".", "。")):
                return self._from_first_word(start, part.end)
        return self._shown(self._top, len(self._text), LENGTH, is_whole=True)

    def _from_first_word(self, start: int, end: int) -> str:
        """The opening as it is, unless the query's words come only later."""
        if self._count(start, start + LENGTH - 30) or (first := self._first(start, end)) is None:
            return self._shown(start, end, LENGTH, is_whole=True)
        return self._best_sentence(_Part(start, start, end, None), first, first, LENGTH)

    def _best_sentence(self, part: _Part, at: int, window_end: int, length: int) -> str:
        """Of those in the window, the first with the most words. If its heading has as many, the section's first."""
        ends = [found.end() for found in _SENTENCE_END.finditer(self._text, part.body, part.end)]
        sentences = [
            (start, end)
            for start, end in itertools.pairwise([part.body, *ends, part.end])
            if end > max(at, start) and start <= max(window_end, part.body)
        ]
        if not sentences:
            return ""
        start, end = max(sentences, key=lambda own: self._count(max(own[0], at), min(own[1], window_end)))
        if at < part.body and self._count(at, part.body) >= self._count(start, min(end, window_end)):
            return self._shown(part.body, part.end, length, is_whole=True)
        first = at if at >= start else self._first(start, end) or start
        is_whole = start > 0 or not self._excerpt.first_word or part.body > part.start
        if not is_whole or first - start > length // 2:
            middle = max(first - length // 5, start)
            clauses = [own.end() for own in _CLAUSE.finditer(self._text, max(first - length // 2, start), first + 1)]
            is_whole = bool(clauses)
            start = clauses[-1] if clauses else self._text.find(" ", middle, first) + 1 or middle
        return self._shown(start, part.end, length, is_whole=is_whole)

    def _shown(self, start: int, limit: int, length: int, *, is_whole: bool) -> str:
        text, end = self._text, start + length
        if end >= limit:
            end, is_ended = limit, limit < len(text) or self._excerpt.reaches_end
        else:
            stops = [found.end() for found in _SENTENCE_END.finditer(text, start + length * 3 // 5, end + 1)]
            is_ended = bool(stops) and self._count(start, stops[-1]) == self._count(start, end)
            end = stops[-1] if is_ended else space if (space := text.rfind(" ", end - 30, end + 1)) > 0 else end
        shown = text[start:end].strip()
        shown = self._without_urls(shown) if "://" in shown else shown
        is_ended = is_ended or shown.endswith((".", _ELLIPSIS))
        return ("" if is_whole else _ELLIPSIS) + shown + ("" if is_ended or not shown else _ELLIPSIS)

    def _without_urls(self, text: str) -> str:
        """Leaves their hosts. They stay whole if the query's words are in them alone."""
        short = _URL.sub(lambda url: url[1] + (f"/{_ELLIPSIS}" if len(url[2] or "") > 1 else ""), text)
        return text if self._has_more(text, short) else short

    def _has_more(self, text: str, other: str) -> bool:
        """Whether the text has a word of the query that the other lacks."""
        own, others = ({word for _, word in _matches(some, self._sought)} for some in (text, other))
        return not own <= others

    def _count(self, start: int, end: int) -> int:
        """How many of the query's words stand here."""
        return len({word for at, word in self._matches if start <= at < end})

    def _first(self, start: int, end: int) -> int | None:
        return min((at for at, _ in self._matches if start <= at < end), default=None)


def _matches(text: str, sought: Sequence[str]) -> list[tuple[int, str]]:
    """Finds long words by their beginnings. That is quicker than marking, and enough to choose between sentences."""
    lower = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    found = []
    for word in sought:
        at, must_be_whole = -1, len(word) < _SOUGHT_LENGTH and word.isalnum() and not is_unspaced(word)
        while (at := lower.find(word, at + 1)) >= 0:
            end = at + len(word)
            if not (must_be_whole and (lower[at - 1 : at].isalnum() or lower[end : end + 1].isalnum())):
                found.append((at, word))
    return found
