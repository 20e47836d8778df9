"""The registry of file formats. A new format is a `Parser` and its row in `FORMATS`."""

import re
from dataclasses import dataclass
from typing import NewType

from silkline.extraction.html import parse_html
from silkline.extraction.model import Parser
from silkline.extraction.pdf import parse_pdf
from silkline.extraction.plain_text import parse_plain_text
from silkline.extraction.sitemaps import parse_sitemap

# A format's name. It is stored with each page and is the value of `filetype:` in queries, so it never changes.
Format = NewType("Format", str)


@dataclass(frozen=True)
class FileFormat:
    """How a format is recognised, and what parses it."""

    name: str
    parser: Parser
    media_types: tuple[str, ...]
    # Lower case, with no dot. They count only when the server names no specific media type.
    extensions: tuple[str, ...]
    # A small body is sure to parse quickly, so it needs no child process. Never so for a format that can unpack.
    is_cheap: bool = False
    # It only lists URLs: `sitemap_bytes` limits it, and neither the topic nor `nofollow` applies.
    is_link_list: bool = False


FORMATS = (
    FileFormat("html", parse_html, ("text/html", "application/xhtml+xml"), ("html", "htm", "xhtml"), is_cheap=True),
    FileFormat("pdf", parse_pdf, ("application/pdf", "application/x-pdf"), ("pdf",)),
    FileFormat("txt", parse_plain_text, ("text/plain", "text/markdown"), ("txt", "md"), is_cheap=True),
    FileFormat(
        "sitemap",
        parse_sitemap,
        ("text/xml", "application/xml", "application/rss+xml", "application/atom+xml", "application/rdf+xml"),
        ("xml",),
        is_cheap=True,
        is_link_list=True,
    ),
)

BY_NAME = {Format(row.name): row for row in FORMATS}
_BY_MEDIA_TYPE = {declared: name for name, row in BY_NAME.items() for declared in row.media_types}
_BY_EXTENSION = {extension: name for name, row in BY_NAME.items() for extension in row.extensions}
_HTML, _SITEMAP = Format("html"), Format("sitemap")
_UNDECLARED = ("", "application/octet-stream", "binary/octet-stream")
_XHTML = re.compile(rb"(?:[^<]|<[?!][^>]*>)*+<html[\s>]")


def media_type(content_type: str) -> str:
    """A Content-Type header without its parameters."""
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def format_of(content_type: str, extension: str, *, is_sitemap: bool) -> Format | None:
    """Chooses before the body is fetched. None means that no parser takes it, so it need not be."""
    if is_sitemap:
        return _SITEMAP
    declared = media_type(content_type)
    if declared in _UNDECLARED:
        return _BY_EXTENSION.get(extension, None if declared else _HTML)
    return _BY_MEDIA_TYPE.get(declared)


def format_by_content(declared: Format, body: bytes) -> Format:
    """Corrects the choice once the body is there: XHTML is often served as plain XML."""
    return _HTML if declared == _SITEMAP and _XHTML.match(body, 0, 4096) else declared
