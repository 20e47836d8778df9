"""Reads PDF and plain text."""

import threading
import time
from contextlib import closing
from datetime import date
from urllib.parse import unquote

from silkline.config.schema import LimitSettings
from silkline.extraction.dates import parse_date
from silkline.extraction.model import MAX_TITLE_LENGTH, Content, Section, UnreadableError
from silkline.util import urls
from silkline.util.cleaning import clean_text

_MAX_TITLE_LINE = 120
_pdfium_guard = threading.Lock()  # PDFium may be used by one thread at a time


def read_plain(text: str, url: str) -> Content:
    return Content(_title_of(text, url), clean_text(text))


def _title_of(text: str, url: str) -> str:
    """The first line that says something, if it is short enough to be a title, else the file's name."""
    lines = (clean_text(line).lstrip("# ") for line in text[:2000].splitlines())
    first = next((line for line in lines if line[:1].isalnum()), "")
    return first if 0 < len(first) <= _MAX_TITLE_LINE else clean_text(unquote(urls.path(url).rpartition("/")[2]))


def read_pdf(body: bytes, url: str, limits: LimitSettings) -> Content:
    import pypdfium2

    try:
        with _pdfium_guard, closing(pypdfium2.PdfDocument(body)) as document:
            deadline = time.monotonic() + limits.fetch_seconds
            title, created = (document.get_metadata_value(key) for key in ("Title", "CreationDate"))
            pages, size = [], 0
            for page in document:
                with closing(page), closing(page.get_textpage()) as layer:
                    # PDFium marks a hyphen at the end of a line with U+FFFE or U+0002.
                    pages.append(layer.get_text_bounded().replace("\ufffe", "").replace("\x02", ""))
                size += len(pages[-1])
                if size > limits.page_bytes or time.monotonic() > deadline:
                    raise UnreadableError("its text is too long to read ([limits] page_bytes or fetch_seconds)")
    except pypdfium2.PdfiumError as error:
        raise UnreadableError("it is a PDF that is damaged or needs a password") from error
    return _paged(
        clean_text(title) or _title_of("".join(pages[:1]), url), pages, parse_date(created.removeprefix("D:"))
    )


def _paged(title: str, pages: list[str], published: date | None) -> Content:
    texts, sections, offset = [], [], 0
    for number, text in enumerate(map(clean_text, pages), 1):
        if text:
            texts.append(text)
            sections.append(Section(offset, f"page={number}", ""))
            offset += len(text) + 1
    return Content(title[:MAX_TITLE_LENGTH], " ".join(texts), sections, published=published)
