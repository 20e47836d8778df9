"""Chooses the sections to list under each result, from where the query's words stand in it."""

from bisect import bisect_right
from collections.abc import Sequence

from silkline.analysis.words import words_of
from silkline.db import Cursor
from silkline.index import deadline
from silkline.pages.excerpts import Excerpt, Wanted, excerpts
from silkline.pages.text import FRAME_WORDS, Place
from silkline.search import openings
from silkline.search.lexical.windows import Window

_FRAMES_READ = 6  # of each page: those with its best windows
_IN_HEADING = 1.5
_LEAST_SHARE = 0.4  # of the best section's score


def section_focuses(
    cursor: Cursor, page_ids: Sequence[int], windows: Sequence[Sequence[Window]], most: int
) -> list[list[int]]:
    """For each page, from its best windows, a focus in each of its best sections that can be linked to."""
    frames = [list(dict.fromkeys(window.start // FRAME_WORDS for window in own))[:_FRAMES_READ] for own in windows]
    wanted = [
        Wanted(page_id, number * FRAME_WORDS, (number + 1) * FRAME_WORDS - 1)
        for page_id, numbers in zip(page_ids, frames, strict=True)
        for number in numbers
    ]
    read = map(_linkable, excerpts(cursor, wanted))
    return [
        _best(own, {number: next(read) for number in numbers})[:most]
        for own, numbers in zip(windows, frames, strict=True)
    ]


def _linkable(excerpt: Excerpt) -> list[Place]:
    deadline.check()
    has_title = excerpt.places and openings.is_title(excerpt.places[0], excerpt.title)
    return [place for place in excerpt.places[1 if has_title else 0 :] if place.anchor]


def _best(windows: Sequence[Window], places: dict[int, list[Place]]) -> list[int]:
    """`places` has the sections of some frames."""
    best: dict[str, Window] = {}
    for start, score in windows:
        own = places.get(start // FRAME_WORDS, [])
        if not (above := bisect_right(own, start, key=lambda place: place.position)):
            continue
        linked = own[above - 1]
        distance = start - linked.position
        is_in_heading = distance < len(linked.heading) and distance < len(words_of(linked.heading))
        window = Window(start, score * (_IN_HEADING if is_in_heading else 1))
        if window.score > best.setdefault(linked.anchor, window).score:
            best[linked.anchor] = window
    ranked = sorted(best.values(), key=lambda window: -window.score)
    return [window.start for window in ranked if window.score >= _LEAST_SHARE * ranked[0].score]
