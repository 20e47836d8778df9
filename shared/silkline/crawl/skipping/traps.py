"""Endless calendars and self-repeating paths: pages that look like the page that linked to them.

A crawl with a modest depth limit ends anyway, so it is left exact.
"""

import re
from collections import Counter
from collections.abc import Callable

from silkline.extraction.model import Content
from silkline.util import urls

MAX_EXACT_DEPTH = 50
_SUSPECT_DEPTH, _SUSPECT_DEPTH_WITH_DATE = 100, 25
_MAX_SEGMENT_REPEATS = 8
# A month's name, a weekday and the like.
_MAX_NEW_WORDS = 5
_DATE = re.compile(r"(?<!\d)\d{4}[-/.](?:0?[1-9]|1[0-2])(?!\d)|year=|month=|date=|calend", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")


def repeats_itself(url: str) -> bool:
    segments = urls.path(url).split("/")
    return len(segments) > _MAX_SEGMENT_REPEATS and _most_repeats(segments) > _MAX_SEGMENT_REPEATS


def is_trap(url: str, depth: int, content: Content, parent_text: Callable[[], str | None]) -> bool:
    """`parent_text` costs a query, so it is asked only about a suspect."""
    is_deep = depth > (_SUSPECT_DEPTH_WITH_DATE if _DATE.search(url) else _SUSPECT_DEPTH)
    if not (is_deep or _links_into_itself(url, content)) or (earlier := parent_text()) is None:
        return False
    if not is_deep and _most_repeats(urls.path(url).split("/")) < 2:
        return bool(earlier) and earlier == content.text
    return len(set(_WORD.findall(content.text)) - set(_WORD.findall(earlier))) <= _MAX_NEW_WORDS


def _links_into_itself(url: str, content: Content) -> bool:
    """Whether the relative link that led here is here again, and so leads a folder further down."""
    address = url.partition("?")[0]
    folder, _, name = address.rpartition("/")
    segments = folder.split("/")[3:]
    tails = ("/".join(segments[-count:]) for count in range(1, min(len(segments), 3) + 1))
    again = {f"{folder}/{tail}/{name}" for tail in tails if _WORD.search(tail)}
    return bool(again) and not again.isdisjoint([link.url for link in content.links])


def _most_repeats(segments: list[str]) -> int:
    return max(Counter(segment for segment in segments if _WORD.search(segment)).values(), default=0)
