"""Tells a page's boilerplate (menus, footers, banners) from its content, by what its author called it."""

import re
from enum import Enum, auto
from functools import lru_cache


class Part(Enum):
    """What an element is to the page, going by its tag, role and names."""

    MAIN = auto()
    ARTICLE = auto()
    PROSE = auto()  # named as the body of an article
    BOILERPLATE = auto()
    # Boilerplate by its name alone, which on some pages is where the content is.
    SUSPECT = auto()
    # Boilerplate unless it is inside the main content, where it is a note or the title.
    MARGIN = auto()
    # A suspect, unless it stands in a section of a manual, where it is a box of the text.
    SIDEBAR = auto()


_BY_TAG = {
    "main": Part.MAIN,
    "article": Part.ARTICLE,
    "nav": Part.BOILERPLATE,
    "footer": Part.BOILERPLATE,
    "dialog": Part.BOILERPLATE,
    "form": Part.SUSPECT,
    "header": Part.MARGIN,
    "aside": Part.MARGIN,
}
_BOILERPLATE_ROLES = frozenset(
    "navigation contentinfo search menu menubar toolbar dialog alertdialog banner complementary".split()
)
_BOILERPLATE_NAME = re.compile(
    r"""(?:^|[ _-])(?:
        (?:main|top|sub|side|site|doc|meta)?(?:nav|navi|navbar|navigation|menu)s?|nav(?:header|footer|links)
        |footer|colophon|copyright|masthead|sidebar|breadcrumbs?|pagination|pager|toolbar|skip|noprint
        |cookies?|consent|gdpr|popup|modal|newsletter|subscribe|subscription|signup|login
        |share|sharing|sharedaddy|social|related|relatedposts|recommended|recommendations?|teasers?
        |comments?|commentlist|respond|disqus|ads?|advert|advertisement|advertising|promo|sponsored
        |popular|trending|most[_-]?read|tags|tagcloud|byline|postmeta|(?:post|entry|article)[_-]meta|author[_-]?(?:box|bio|info)
    )(?:$|[ _-])""",
    re.VERBOSE,
)
# A wrapper that says what the page has or lacks is not that thing itself.
_STATE_NAME = re.compile(
    r"(?:^|[_-])(?:has|with|without|no|is|tag|category)[_-]\S*|(?<!\S)\S*[_-](?:open|enabled|active)$"
)
_CONTENT_NAME = re.compile(r"\b(?:section|sect\d|footnotes?|admonition|note|highlight|docblock)\b")
_PROSE_NAME = re.compile(r"(?:entry|post|article|story|news)[_-]{0,2}(?:body|content|text)(?:$| )")
_SECTION_NAME = re.compile(r"section|sect\d|chapter|preface|appendix")
_WORD_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MAX_CACHED_LENGTH = 1000  # the cache outlives the page


def part_of(tag: str, role: str | None, classes: str | None, name: str | None) -> Part | None:
    """`name` is the element's id. None if nothing marks it as either content or boilerplate."""
    is_short = len(f"{role}{classes}{name}") <= _MAX_CACHED_LENGTH
    return (_cached_part_of if is_short else _part_of)(tag, role, classes, name)


def _part_of(tag: str, role: str | None, classes: str | None, name: str | None) -> Part | None:
    if role == "main":
        return Part.MAIN
    if role in _BOILERPLATE_ROLES:
        return Part.BOILERPLATE
    part = _BY_TAG.get(tag)
    if part in (Part.MAIN, Part.ARTICLE, Part.BOILERPLATE):
        return part
    if _PROSE_NAME.search(f"{classes} {name}".lower()):
        return Part.PROSE
    if role in ("note", "doc-footnote") or _CONTENT_NAME.search(classes or ""):
        return None
    # A section's id is made from its heading, which may well be "Cookies" or "Comments".
    names = [*(classes or "").split(), "" if tag == "section" else name or ""]
    words = " ".join(_STATE_NAME.sub("", _WORD_JOINT.sub("-", name).lower()) for name in names)
    if classes == "sidebar":
        return Part.SIDEBAR
    return Part.SUSPECT if _BOILERPLATE_NAME.search(words) else part


_cached_part_of = lru_cache(maxsize=1 << 13)(_part_of)


def is_section(tag: str | None, classes: str | None) -> bool:
    return tag == "section" or _SECTION_NAME.fullmatch(classes or "") is not None
