"""The text of a parsed page, without its menus, and the sections that it falls into."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.cleaning import clean_text
from silkline.extraction.model import Section

_NOT_CONTENT = (
    "script, style, template, svg, select, iframe, noframes, nav, footer, [hidden], "
    "[role=navigation], [role=contentinfo], [role=banner], [role=search]"
)
_HEADINGS = "h1, h2, h3, h4, h5, h6, dt"
_SECTION_MARK = "\x02"
MAX_HEADING_LENGTH = 300


def main_text(tree: LexborHTMLParser) -> tuple[str, list[Section]]:
    """Takes the tree apart as it goes."""
    if tree.body is None:
        return "", []
    # Inner elements first, so that none is touched after its parent is gone.
    for node in reversed(tree.body.css(_NOT_CONTENT)):
        node.decompose(recursive=False)
    return _text_and_sections(tree.body)


def _text_and_sections(root: LexborNode) -> tuple[str, list[Section]]:
    headings = []
    for node in root.css(_HEADINGS):
        headings.append((_anchor_of(node), clean_text(node.text()[: 4 * MAX_HEADING_LENGTH])))
        node.insert_before(_SECTION_MARK)
    marked = root.text()
    first, *rest = marked.split(_SECTION_MARK)
    if len(rest) != len(headings):  # the page holds the mark itself
        return clean_text(marked), [Section(0, "", heading) for _, heading in headings]

    parts = [clean_text(first)]
    offset = len(parts[0]) + bool(parts[0])
    sections = []
    for (anchor, heading), raw in zip(headings, rest, strict=True):
        if part := clean_text(raw):
            sections.append(Section(offset, anchor, heading[:MAX_HEADING_LENGTH]))
            parts.append(part)
            offset += len(part) + 1
    return " ".join(filter(None, parts)), sections


def _anchor_of(heading: LexborNode) -> str:
    """The fragment that scrolls to a heading: its own id, or that of the section which it opens."""
    node: LexborNode | None = heading
    for _ in range(5):
        if node is None:
            break
        if anchor := node.id:
            return clean_text(anchor)
        earlier = node.prev
        while earlier is not None and not earlier.is_element_node:
            earlier = earlier.prev
        if earlier is not None:
            is_marker = earlier.first_child is None
            return clean_text(earlier.id or earlier.attrs.get("name") or "") if is_marker else ""
        node = node.parent
    return ""
