"""Turns a page's content into the rows that are stored for it, and queues them for the index."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from urllib.parse import unquote

from silkline.analysis import minhash
from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues, Facets
from silkline.analysis.languages import language_of
from silkline.db import Cursor
from silkline.extraction.model import Content
from silkline.index import queue
from silkline.model import rules
from silkline.model.links import pack_links
from silkline.pages import store as pages
from silkline.pages.store import Edition, NewPage
from silkline.pages.text import pack_text
from silkline.projects import store as projects
from silkline.util import urls
from silkline.util.cleaning import clean_text
from silkline.util.compression import compress

_PAGE_ENDING = re.compile(r"(?:/index)?\.(?:s?html?|php|aspx?|jsp|pdf|txt)$")
_NOT_CANONICAL = 10_000  # more than any URL's length


@dataclass(frozen=True)
class Prepared:
    page: NewPage
    words: bytes | None  # None if the page is withheld from the index


def day_of(content: Content, modified: date | None) -> date:
    today = datetime.now(UTC).date()
    return content.published or min(modified or today, today)


def prepare(
    url: str, content: Content, edition: Edition, raw: bytes | None, *, filetype: str, modified: date | None = None
) -> Prepared:
    """`modified` is the page's date if it states none. `raw` is None for a page that was not fetched."""
    if content.withheld:
        content = replace(content, text="", sections=[], row_labels="")
    language = language_of(content.text or content.title, content.language)
    day = day_of(content, modified)
    is_web = url.startswith(("http://", "https://")) and "/" in url[8:]
    values = DocumentValues(
        Facets(rules.site(url) if is_web else "", language, filetype), day.toordinal(), minhash.short_hash(url)
    )
    if edition.body_hash is not None and not content.withheld:
        values = _with_fingerprints(values, url, content)
    # A description is seldom in the text, and often says it better.
    headings = " ".join([content.description, *(section.heading for section in content.sections)])
    address = clean_text(unquote(_PAGE_ENDING.sub("", urls.path(url)))) if is_web else ""
    texts = {Field.TITLE: content.title, Field.HEADINGS: headings, Field.BODY: content.text, Field.URL: address}
    document, starts = Document.of(texts | {Field.LABELS: content.row_labels}, values)
    text, frame_ends = pack_text(content.text, starts, content.sections)
    page = NewPage(
        url=url,
        edition=edition,
        body=None if raw is None else compress(raw),
        filetype=filetype,
        withheld=content.withheld,
        title=content.title,
        description=content.description,
        language=language,
        day=day,
        text=text,
        frame_ends=frame_ends,
        links=pack_links(content.links),
    )
    return Prepared(page, None if content.withheld else document.pack())


def _with_fingerprints(values: DocumentValues, url: str, content: Content) -> DocumentValues:
    address = content.canonical or url
    return values._replace(
        title_key=minhash.title_key(content.title),
        address_key=minhash.short_hash(address),
        text_key=minhash.text_key(content.text),
        # Pages with no text at all, as in a JavaScript app, are not known to be alike.
        sketch=minhash.sketch(content.text or url),
        deference=len(url) + (_NOT_CANONICAL if address != url else 0),
    )


def replace_pages(
    cursor: Cursor, project_id: int, new: Iterable[Prepared], gone: Iterable[str] = (), *, as_history: bool = True
) -> dict[str, bool]:
    """Stores new versions and ends old ones. For each URL that had one, says whether it was indexed."""
    by_url = {prepared.page.url: prepared for prepared in new}
    old = pages.retire(
        cursor, project_id, [*by_url, *gone], keep=as_history and projects.keeps_history(cursor, project_id)
    )
    ids = pages.add(cursor, project_id, [prepared.page for prepared in by_url.values()])
    added = {url: (page_id, by_url[url].words) for url, page_id in zip(by_url, ids, strict=True) if by_url[url].words}
    changes = [
        queue.Change(old.get(url, (None,))[0], *added.get(url, (None, None))) for url in dict.fromkeys([*added, *old])
    ]
    queue.enqueue(cursor, project_id, changes)
    return {url: was_indexed for url, (_, was_indexed) in old.items()}
