"""Refuses markup nested so deeply that parsing it would take minutes."""

import re
from collections import Counter

from silkline.extraction.model import UnreadableError

_TAG = re.compile(r"<(/?[a-zA-Z][\w:-]{0,40})[\s>/]", re.ASCII)
# Void elements, and those that the parser closes when the next one opens.
_FLAT = frozenset(
    "a area base br col embed hr img input link meta param source track wbr "
    "p li dt dd tr td th option tbody thead circle ellipse line path polygon polyline rect stop use".split()
)
# A page with this few tags for each level allowed parses quickly however it is nested.
_HARMLESS_TAGS_PER_LEVEL = 5


def check_nesting(markup: str, limit: int) -> None:
    """The parser's time for each tag grows with the number of elements left open."""
    if markup.count("<") <= limit * _HARMLESS_TAGS_PER_LEVEL:
        return
    open_elements: Counter[str] = Counter()
    depth = 0
    for tag in map(str.lower, _TAG.findall(markup)):
        if tag[0] != "/":
            if tag not in _FLAT:
                open_elements[tag] += 1
                depth += 1
                if depth > limit:
                    raise UnreadableError(f"its elements nest more than {limit:,} deep ([limits] nesting)")
        elif open_elements.get(name := tag[1:]):
            open_elements[name] -= 1
            depth -= 1
