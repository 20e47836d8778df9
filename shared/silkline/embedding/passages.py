"""Cuts a page into the passages that are embedded. A change here needs a new version of `Stored.VECTORS`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from silkline.analysis.titles import own_title
from silkline.analysis.words import word_spans
from silkline.extraction.model import Section

_WORDS, _LEAST_WORDS = 80, 24
# Every section's opening comes first. The rest of long sections fills what is left of the smaller number.
_ENOUGH_PASSAGES, _MAX_PASSAGES = 48, 256
_MAX_TITLE, _MAX_HEADING, _MAX_TEXT = 200, 80, 3000  # characters


class Passage(NamedTuple):
    start: int  # word positions in the page's text
    end: int
    text: str  # under the page's title, which says what a passage out of context is about


def cut_passages(title: str, text: str, sections: Sequence[Section]) -> list[Passage]:
    offsets = word_spans(text)[0]
    title = own_title(title, sections[0].heading if sections else None)[:_MAX_TITLE]
    if not len(offsets):
        return [Passage(0, 0, title)] if title else []
    starts = offsets.searchsorted([section.offset for section in sections]).tolist()
    spans = list(_spans([(0, ""), *zip(starts, (section.heading for section in sections), strict=True)], len(offsets)))
    pieces = [piece for span in spans for piece in itertools.islice(_pieces(*span), _ENOUGH_PASSAGES)]
    if len(spans) > _MAX_PASSAGES:  # evenly through the page
        openings = [piece for piece in pieces if not piece[0]]
        pieces = [openings[number * len(spans) // _MAX_PASSAGES] for number in range(_MAX_PASSAGES)]
    passages = []
    for number, start, end, heading in sorted(pieces)[: max(len(spans), _ENOUGH_PASSAGES)]:
        words = text[offsets[start] : offsets[end] if end < len(offsets) else None][:_MAX_TEXT]
        above = f"{heading[:_MAX_HEADING]}: " if number and heading else ""
        passages.append(Passage(start, end, f"{title}. {above}{words}" if title else above + words))
    return sorted(passages)


def _spans(headings: list[tuple[int, str]], length: int) -> Iterator[tuple[int, int, str]]:
    """The sections, with each that is too short to mean much joined to the next."""
    start, heading = headings[0]
    for (position, own), (end, _) in itertools.pairwise([*headings, (length, "")]):
        if position == start:
            heading = own
        if end - start >= _LEAST_WORDS or start < end == length:
            yield start, end, heading
            start = end


def _pieces(start: int, end: int, heading: str) -> Iterator[tuple[int, int, int, str]]:
    """A section in parts of equal length, each with its number."""
    count = max(round((end - start) / _WORDS + 0.25), 1)
    for number in range(count):
        yield number, start + (end - start) * number // count, start + (end - start) * (number + 1) // count, heading
