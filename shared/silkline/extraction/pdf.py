"""The parser for PDF: its text layer, with a section for each page."""

import threading
import time
from contextlib import closing
from datetime import date

from silkline.extraction.dates import parse_date
from silkline.extraction.model import MAX_TITLE_LENGTH, Content, ParseRequest, Section, UnreadableError
from silkline.extraction.plain_text import guess_title
from silkline.util.cleaning import clean_text

_pdfium_guard = threading.Lock()  # PDFium may be used by one thread at a time


def parse_pdf(request: ParseRequest) -> Content:
    import pypdfium2

    limits = request.limits
    try:
        with _pdfium_guard, closing(pypdfium2.PdfDocument(request.body)) as document:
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
        clean_text(title) or guess_title("".join(pages[:1]), request.url), pages, parse_date(created.removeprefix("D:"))
    )


def _paged(title: str, pages: list[str], published: date | None) -> Content:
    texts, sections, offset = [], [], 0
    for number, text in enumerate(map(clean_text, pages), 1):
        if text:
            texts.append(text)
            sections.append(Section(offset, f"page={number}", ""))
            offset += len(text) + 1
    return Content(title[:MAX_TITLE_LENGTH], " ".join(texts), sections, published=published)
