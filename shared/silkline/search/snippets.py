"""Cuts a snippet out of an excerpt, and marks the query's words."""

import re
from bisect import bisect_left
from collections.abc import Container, Sequence

from silkline.analysis.terms import terms_of
from silkline.analysis.words import split_words
from silkline.pages.excerpts import Excerpt
from silkline.results import Span

WORDS_BEFORE, WORDS_AFTER = 12, 48
_LENGTH = 220
_MAX_LEAD = 70
_SENTENCE_END = re.compile(r"[.!?] |[。！？]")
_ELLIPSIS = "…"


def cut(excerpts: Sequence[Excerpt], focuses: Sequence[int]) -> list[str]:
    """For each excerpt, about two lines that begin a little before the word at its focus."""
    located = _split_each([excerpt.text for excerpt in excerpts])
    snippets = []
    for excerpt, focus, (_, starts) in zip(excerpts, focuses, located, strict=True):
        text, index = excerpt.text, focus - excerpt.first_word
        start, is_whole = _opening(excerpt, starts, index) if index < len(starts) else (0, True)
        end = start + _LENGTH
        if end < len(text):
            space = text.rfind(" ", end - 30, end + 1)
            end = space if space > 0 else end
        is_last = end >= len(text) and excerpt.reaches_end
        snippets.append(("" if is_whole else _ELLIPSIS) + text[start:end].strip() + ("" if is_last else _ELLIPSIS))
    return snippets


def _opening(excerpt: Excerpt, starts: list[int], focus: int) -> tuple[int, bool]:
    """Where the snippet begins, and whether that is the start of a sentence."""
    text, earliest = excerpt.text, max(starts[focus] - _MAX_LEAD, 0)
    if ends := list(_SENTENCE_END.finditer(text, earliest, starts[focus])):
        return ends[-1].end(), True
    if earliest == 0 and excerpt.first_word == 0:
        return 0, True
    space = text.find(" ", (earliest + starts[focus]) // 2, starts[focus])
    return (space + 1 if space >= 0 else starts[max(focus - 4, bisect_left(starts, earliest))]), False


def marks(texts: Sequence[str], stems: Container[str]) -> list[list[Span]]:
    """The spans in each text of the words that the index finds under one of `stems`."""
    located = _split_each(texts)
    lengths: dict[str, int] = {}
    for word in {word for words, _ in located for word in words}:
        for term in terms_of(word):
            if term.stem in stems:
                # A lone Chinese character matches only the first half of its pair.
                is_half = not term.is_part and term != terms_of(word)[0]
                lengths[word] = 1 if is_half else len(word)
                break
    found = []
    for words, starts in located:
        spans: list[Span] = []
        for word, start in zip(words, starts, strict=True):
            if word in lengths:
                joins = spans and start <= spans[-1][1]
                spans.append((spans.pop()[0] if joins else start, start + lengths[word]))
        found.append(spans)
    return found


def _split_each(texts: Sequence[str]) -> list[tuple[list[str], list[int]]]:
    """Splitting many short texts as one saves most of the time."""
    words, starts = split_words(" ".join(texts))
    offsets = starts.tolist()
    located, base, first = [], 0, 0
    for text in texts:
        last = bisect_left(offsets, base + len(text), first)
        located.append((words[first:last], [offset - base for offset in offsets[first:last]]))
        base, first = base + len(text) + 1, last
    return located
