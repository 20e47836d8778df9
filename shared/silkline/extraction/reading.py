"""Reads a response of any format that Silkline knows."""

from collections.abc import Sequence

from silkline.config.schema import LimitSettings
from silkline.extraction.decoding import decode
from silkline.extraction.directives import directives
from silkline.extraction.documents import read_pdf, read_plain
from silkline.extraction.formats import Format
from silkline.extraction.html import read_html
from silkline.extraction.model import Content
from silkline.extraction.sitemaps import read_sitemap
from silkline.rules import Selectors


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
) -> Content:
    meta: list[tuple[str, str]] = []
    match format:
        case "sitemap":
            return read_sitemap(body, content_type, url, limits)
        case "pdf":
            content = read_pdf(body, url, limits)
        case "txt":
            content = read_plain(decode(body, content_type, url), url)
        case "html":
            content, meta = read_html(decode(body, content_type, url), url, limits, selectors)
    rules = directives([*robots_headers, *(value for name, value in meta if name in ("robots", robot))], robot)
    if "noindex" in rules:
        content.withheld = "it asks not to be indexed (noindex)"
    if "nofollow" in rules:
        content.links = []
    return content
