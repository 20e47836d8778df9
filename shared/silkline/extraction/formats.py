"""Which responses are worth reading, judged before their body is fetched."""

import re
from typing import Literal

Format = Literal["html", "pdf", "txt", "sitemap"]

_BY_MEDIA_TYPE: dict[str, Format] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
    "text/plain": "txt",
    "text/markdown": "txt",
    "text/xml": "sitemap",
    "application/xml": "sitemap",
    "application/rss+xml": "sitemap",
    "application/atom+xml": "sitemap",
    "application/rdf+xml": "sitemap",
}
_XHTML = re.compile(rb"(?:[^<]|<[?!][^>]*>)*+<html[\s>]")
_UNDECLARED = ("", "application/octet-stream", "binary/octet-stream")
_BY_EXTENSION: dict[str, Format] = {
    "html": "html",
    "htm": "html",
    "xhtml": "html",
    "pdf": "pdf",
    "txt": "txt",
    "md": "txt",
    "xml": "sitemap",
}


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def format_of(content_type: str, extension: str, *, is_sitemap: bool) -> Format | None:
    if is_sitemap:
        return "sitemap"
    declared = media_type(content_type)
    if declared in _UNDECLARED:
        return _BY_EXTENSION.get(extension, None if declared else "html")
    return _BY_MEDIA_TYPE.get(declared)


def format_by_content(declared: Format, body: bytes) -> Format:
    """XHTML is often served as plain XML."""
    return "html" if declared == "sitemap" and _XHTML.match(body, 0, 4096) else declared
