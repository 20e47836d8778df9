"""Reads a fetched body into what is stored: the page, its links and its words. The CPU-heavy step."""

import hashlib
import logging
from dataclasses import replace

from silkline.analysis.document import Document, Field
from silkline.compression import compress
from silkline.config import Settings
from silkline.crawl.jobs import Body, Outcome
from silkline.extraction.directives import robot_name
from silkline.extraction.model import Content, UnreadableError
from silkline.extraction.reading import read
from silkline.frontier.entries import Verdict
from silkline.links import Link, LinkKind, pack_links, unpack_links
from silkline.pages.store import Edition, NewPage
from silkline.pages.text import pack_text
from silkline.urls import MAX_URL_LENGTH

log = logging.getLogger(__name__)


def digest(outcome: Outcome, settings: Settings) -> None:
    """Completes the outcome. Whatever goes wrong fails this page alone."""
    body, outcome.body = outcome.body, None
    try:
        if body is not None:
            _read_body(outcome, body, settings)
    except UnreadableError as error:
        outcome.verdict = Verdict("failed", outcome.verdict.status, str(error))
    except Exception as error:
        log.exception("could not read %s", outcome.entry.url)
        outcome.verdict = Verdict("failed", outcome.verdict.status, f"it could not be read ({type(error).__name__})")

    if outcome.verdict.state == "redirected":
        _follow_redirect(outcome, settings.limits.redirects)
    elif outcome.stored and outcome.verdict.state != "queued" and not outcome.ends_stored_page:
        # An unchanged page still leads on, and so does the kept copy of a failing one.
        outcome.links += unpack_links(outcome.stored.links)


def _read_body(outcome: Outcome, body: Body, settings: Settings) -> None:
    with body.stream:
        raw = body.stream.read()
    edition = Edition(hashlib.sha256(raw).digest(), body.content_type, body.robots_header)
    if outcome.stored and outcome.stored.edition == edition:
        return
    content = read(
        raw,
        url=outcome.entry.url,
        format=body.format,
        content_type=body.content_type,
        robots_headers=body.robots_header.split("\n"),
        robot=robot_name(settings.crawler.user_agent),
        limits=settings.limits,
    )
    if content.forwards_to:
        outcome.verdict = Verdict("redirected", outcome.verdict.status, location=content.forwards_to)
        return
    outcome.page, outcome.words = prepare(outcome.entry.url, edition, raw, content)
    outcome.links += content.links


def prepare(url: str, edition: Edition, raw: bytes | None, content: Content) -> tuple[NewPage, bytes | None]:
    """The page as it is stored, and its words as the indexer takes them."""
    if content.withheld:
        content = replace(content, text="", sections=[])
    headings = " ".join(section.heading for section in content.sections)
    document, starts = Document.of({Field.TITLE: content.title, Field.HEADINGS: headings, Field.BODY: content.text})
    text, frame_ends = pack_text(content.text, starts, content.sections)
    page = NewPage(
        url=url,
        edition=edition,
        body=None if raw is None else compress(raw),
        withheld=content.withheld,
        title=content.title,
        text=text,
        frame_ends=frame_ends,
        links=pack_links(content.links),
    )
    return page, None if content.withheld else document.pack()


def _follow_redirect(outcome: Outcome, limit: int) -> None:
    status, location = outcome.verdict.status, outcome.verdict.location
    outcome.links = []
    if location is None or len(location) > MAX_URL_LENGTH:
        outcome.verdict = Verdict("failed", status, "it redirects to a URL that is too long")
    elif location == outcome.entry.url:
        outcome.verdict = Verdict("failed", status, "it redirects to itself")
    elif outcome.entry.hops >= limit:
        outcome.verdict = Verdict("failed", status, f"more than {limit} redirects in a row ([limits] redirects)")
    else:
        outcome.links = [Link(LinkKind.REDIRECT, location)]
