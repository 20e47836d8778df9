"""Reads a response of any format that Silkline knows."""

from collections.abc import Sequence

from silkline.config.schema import LimitSettings
from silkline.extraction.decoding import decode
from silkline.extraction.directives import directives
from silkline.extraction.documents import read_pdf, read_plain
from silkline.extraction.formats import Format
from silkline.extraction.html import read_html
from silkline.extraction.model import Content, CostlyError
from silkline.extraction.sitemaps import read_sitemap
from silkline.model.rules import Selectors

# Steps that are quadratic in the worst case still end within seconds at this size.
_CHEAP_BYTES = 256 << 10


def read(
    body: bytes,
    *,
    url: str,
    format: Format,
    content_type: str,
    robots_headers: Sequence[str] = (),
    robot: str = "silkline",
    selectors: Selectors = Selectors(),
    limits: LimitSettings,
    only_if_cheap: bool = False,
) -> Content:
    """With `only_if_cheap`, raises `CostlyError` rather than begin on what could take much time or memory."""
    is_compressed = format == "pdf" or body.startswith(b"\x1f\x8b")
    if only_if_cheap and (is_compressed or len(body) > _CHEAP_BYTES):
        raise CostlyError
    meta: list[tuple[str, str]] = []
    match format:
        case "sitemap":
            return read_sitemap(body, content_type, url, limits)
        case "pdf":
            content = read_pdf(body, url, limits)
        case "txt":
            content = read_plain(decode(body, content_type, url), url)
        case "html":
            markup = decode(body, content_type, url)
            content, meta = read_html(markup, url, limits, selectors, only_if_cheap=only_if_cheap)
    rules = directives([*robots_headers, *(value for name, value in meta if name in ("robots", robot))], robot)
    if "noindex" in rules:
        content.withheld = "it asks not to be indexed (noindex)"
    if "nofollow" in rules:
        content.links = []
    return content
