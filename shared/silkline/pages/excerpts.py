"""Reads what a result shows: a page's URL, title and one stretch of its text."""

from typing import NamedTuple

from silkline.db import Cursor
from silkline.pages.text import FRAME_PASSAGES, PASSAGE_WORDS, anchor_at, passages_of


class Wanted(NamedTuple):
    page_id: int
    first_word: int
    focus: int  # the word whose section is linked to
    last_word: int


class Excerpt(NamedTuple):
    url: str
    title: str
    text: str
    first_word: int  # the position of the text's first word
    reaches_end: bool
    anchor: str | None


def excerpts(cursor: Cursor, wanted: list[Wanted]) -> list[Excerpt]:
    """One for each page, in order. Its text is whole passages, so it may start and end further out."""
    frame_words = PASSAGE_WORDS * FRAME_PASSAGES
    cursor.execute(
        """SELECT url, title, sections, substring(text FROM start + 1 FOR finish - start),
                  frame_ends[first + 1] - start, finish = frame_ends[cardinality(frame_ends)]
           FROM unnest(%s::bigint[], %s::int[], %s::int[]) WITH ORDINALITY AS wanted (id, first, last, place)
           JOIN pages USING (id),
           coalesce(frame_ends[first], 0) AS start,
           coalesce(frame_ends[last + 1], frame_ends[cardinality(frame_ends)]) AS finish
           ORDER BY place""",
        (
            [item.page_id for item in wanted],
            [item.first_word // frame_words for item in wanted],
            [item.last_word // frame_words for item in wanted],
        ),
    )
    found = []
    for item, (url, title, sections, frames, first_size, has_last) in zip(wanted, cursor.fetchall(), strict=True):
        passages = passages_of(frames, sorted({first_size, len(frames)}))
        skipped = item.first_word // frame_words * FRAME_PASSAGES
        first, last = item.first_word // PASSAGE_WORDS, item.last_word // PASSAGE_WORDS
        text = b"".join(passages[first - skipped : last + 1 - skipped]).decode()
        reaches_end = has_last and last + 1 - skipped >= len(passages)
        found.append(Excerpt(url, title, text, first * PASSAGE_WORDS, reaches_end, anchor_at(sections, item.focus)))
    return found
