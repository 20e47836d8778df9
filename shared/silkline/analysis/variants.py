"""What a URL says of the language and version of its page, by which translations and versions are folded."""

import re
from functools import cache
from locale import locale_alias
from typing import NamedTuple

_TAG = r"(?P<tag>[a-z]{2})(?P<region>[-_](?:[a-z]{2}|han[st]))?"
_LANGUAGE_MARKS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"/{_TAG}(?=/)",
        rf"(?<=://){_TAG}\.(?=[^./]+\.[^./]+)",
        rf"\.{_TAG}(?=(?:\.html?)?$)",
        rf"[?&](?:lang|language|locale|hl)={_TAG}(?=&|$)",
    )
]
# A folder, never the page itself: /releases/4.2/ is not a version of /releases/4.1/.
_VERSION = re.compile(r"/(?:(?P<number>v?\d{1,3}(?:\.(?:\d{1,3}|x)){0,2})|stable|current|latest|devel|dev)(?=/[^?])")
_DOTTED = r"\d+(?:\.\w+)+"
_NAMED_AGES = {"stable": 0, "current": 0, "latest": 1}
MAX_AGE = 100_000


class Translation(NamedTuple):
    address: str  # what the page shares with its translations
    language: str  # of the edition of the site that it is in
    is_stand_in: bool = False  # it is in another language than its URL says


class Release(NamedTuple):
    address: str  # what the page shares with its other versions
    title: str  # likewise
    age: int  # the lowest is shown


@cache
def _locales() -> frozenset[str]:
    names = {name.partition(".")[0] for name in locale_alias}
    return frozenset(names | {name[:2] for name in names if name[2:3] == "_"} | {"zh_hans", "zh_hant"})


def translation_of(url: str, language: str) -> Translation:
    """/it/ and /hr/ may be departments, so two letters alone count only if the page is in that language."""
    is_stand_in = False
    for pattern in _LANGUAGE_MARKS:
        for mark in pattern.finditer(url):
            tag, region = mark["tag"].lower(), (mark["region"] or "").lower().replace("-", "_")
            if tag == language or (region and tag + region in _locales()):
                return Translation(url[: mark.start()] + url[mark.end() :], tag, tag != language)
            is_stand_in |= not region and tag in _locales()
    return Translation(url, language, is_stand_in)


def _version_in(url: str) -> re.Match[str] | None:
    return _VERSION.search(url, url.find("/", 8))


def release_of(url: str, title: str, canonical: str | None = None) -> Release:
    """A bare number may be an id, so it makes two pages versions of one only if a canonical link agrees."""
    if not (mark := _version_in(url)):
        return Release(url, title, 0)
    number = mark["number"] or ""
    general = re.sub(rf"\bv?{_DOTTED}\b", "", title)
    if number:
        # "Phone 12" keeps its number. "Manual 16" takes that of its canonical page, so that their titles agree.
        other = _version_in(canonical or url)
        instead = (other["number"] or "") if other and number.isdigit() else ""
        general = re.sub(rf"\bv?{re.escape(number.lstrip('v'))}\b", instead if instead.isdigit() else "", general)
    if not number:
        age = _NAMED_AGES.get(mark[0][1:], MAX_AGE)
    else:
        major, minor, *_ = (*map(int, re.findall(r"\d+", number)), 99)
        age = MAX_AGE - 1 - min(major, 998) * 100 - min(minor, 99)
    return Release(url if number.isdigit() else url[: mark.start()] + url[mark.end() :], general, age)


def language_code(tag: str) -> int:
    """A language's tag as a doc value."""
    return int.from_bytes(tag.encode()[:4], "little")
