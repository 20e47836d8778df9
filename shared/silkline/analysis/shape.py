"""What kind of page it is, by its shape alone: a list of links, a listing of code, one of a series of release notes."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable

from silkline.model.links import Link

LOG = 1  # the series of a page that is a whole series by itself, like a changelog
SERIES_LENGTH = 4

_NUMBERING = re.compile(r"^\W*[A-Z]?[\d.]+ ", re.MULTILINE)
_VERSION_OR_DATE = re.compile(r"\d+(?:[.-]\d+)+\w*")
_WORD = re.compile(r"[^\W_]+")
_CODE_SIGNS = "(=_;{"
_SAMPLE = 20_000  # characters


def link_share(text: str, links: Iterable[Link]) -> int:
    """Anchor text as a percentage of the text. Menus count too, so it is high for any page with little of its own."""
    return min(100 * sum([len(link.text) for link in links]) // (len(text) + 200), 100)


def code_share(text: str) -> int:
    """The signs that programs are full of, in a thousand characters."""
    middle = text[max(len(text) - _SAMPLE, 0) // 2 :][:_SAMPLE]
    return 1000 * sum(map(middle.count, _CODE_SIGNS)) // (len(middle) + 200)


def series(title: str, headings: str) -> int:
    """Titles that differ only in a version or date share the upper 32 bits. 0 if it has neither.

    `headings` has one to a line.
    """
    if _VERSION_OR_DATE.search(headings):
        lines = {line for line in _NUMBERING.sub("", headings).split("\n") if _VERSION_OR_DATE.search(line)}
        patterns = Counter(_VERSION_OR_DATE.sub("", line) for line in lines)
        if max(patterns.values(), default=0) >= max(2 * SERIES_LENGTH, headings.count("\n") / 20):
            return LOG
    title = _NUMBERING.sub("", title)
    pattern, count = _VERSION_OR_DATE.subn("", title)
    return zlib.crc32(pattern.encode()) << 32 | zlib.crc32(title.encode()) if count else 0


def name_key(name: str) -> int:
    """Equal for `mod_rewrite` and "Mod Rewrite". 0 for no name."""
    return zlib.crc32(" ".join(_WORD.findall(name.casefold())).encode())
