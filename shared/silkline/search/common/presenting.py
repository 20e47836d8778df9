"""Turns ranked pages into hits."""

from collections.abc import Sequence, Set
from dataclasses import replace
from datetime import date
from typing import NamedTuple, Protocol

from silkline.analysis.document_values import Facets
from silkline.db import Cursor
from silkline.index import deadline
from silkline.model.results import Factor, Hit, SectionHit
from silkline.pages.excerpts import Excerpt, excerpts
from silkline.pages.text import Place
from silkline.search import marking, snippets
from silkline.search.common.outlining import section_focuses
from silkline.search.lexical.windows import Window
from silkline.util.urls import with_fragment

_Forms = Set[tuple[str, bool]]

# Words may stand as close in a table of contents as in the heading that it lists. Telling them apart reads more text.
_SEARCHED_FOR_HEADINGS = 1
# Excerpts are measured in words, and a word or the gap after it may be as long as a page. So may an imported title.
MAX_SHOWN_LENGTH = 10_000


class Shown(NamedTuple):
    document: int  # as its back end numbers it
    page_id: int
    score: float
    day: int
    facets: Facets
    focus: int  # the position at which its snippet starts
    is_titled: bool  # its title has all the words


class Located(Protocol):
    """Where the query's words stand in some documents."""

    def are_in_headings(self, document: int) -> bool: ...

    def windows(self, documents: Sequence[int]) -> list[list[Window]]:
        """The best of each, the best first."""


def hits(
    cursor: Cursor, shown: Sequence[Shown], forms: _Forms, words: Located, *, offset: int, sections: int
) -> list[Hit]:
    """For a hundred or so at a time. `offset` is the first one's place among all the results."""
    shown = list(shown)
    for at, own in enumerate(shown[: max(_SEARCHED_FOR_HEADINGS - offset, 0)]):
        if not own.is_titled and words.are_in_headings(own.document):
            (focuses,) = section_focuses(cursor, [own.page_id], words.windows([own.document]), 1)
            shown[at] = own._replace(focus=focuses[0]) if focuses else own
    found = _from_top_if_titled(cursor, shown, forms)
    return _with_sections(cursor, found, shown, words, forms, sections) if sections else found


def _from_top_if_titled(cursor: Cursor, shown: Sequence[Shown], forms: _Forms) -> list[Hit]:
    """A page whose title has all the words is linked at its top, and shown from there unless they come only later."""
    found = _hits(cursor, shown, [0 if own.is_titled else own.focus for own in shown], forms)
    late = {
        at: own
        for at, own in enumerate(shown)
        if own.is_titled and own.focus > snippets.OPENING_WORDS and not found[at].snippet_marks
    }
    if late:
        again = _hits(cursor, list(late.values()), [own.focus for own in late.values()], forms)
        for at, hit in zip(late, again, strict=True):
            found[at] = replace(hit, section_url=None)
    return found


def explained(hit: Hit, factors: list[Factor]) -> Hit:
    if abs(rest := hit.score - sum(factor.value for factor in factors)) > 1e-5 * max(hit.score, 1):
        factors.append(Factor("a copy or translation of the page, or its exact address", rest, []))
    return replace(hit, explanation=factors)


def _hits(cursor: Cursor, shown: Sequence[Shown], focuses: list[int], forms: _Forms) -> list[Hit]:
    pages = _read(cursor, [own.page_id for own in shown], focuses)
    cuts = snippets.cut(pages, focuses, forms)
    marks = marking.marks([*(cut.text for cut in cuts), *(page.title for page in pages)], forms)
    return [
        Hit(
            url=page.url,
            title=page.title,
            snippet=cuts[number].text,
            score=own.score,
            section_url=_link(page, section) if (section := cuts[number].section) else None,
            project=page.project,
            date=date.fromordinal(own.day).isoformat(),
            lang=own.facets.language,
            filetype=own.facets.filetype,
            title_marks=marks[len(pages) + number],
            snippet_marks=marks[number],
        )
        for number, (page, own) in enumerate(zip(pages, shown, strict=True))
    ]


def _with_sections(
    cursor: Cursor, found: list[Hit], shown: Sequence[Shown], words: Located, forms: _Forms, most: int
) -> list[Hit]:
    """The section that a result links to comes first, since it may have been found by its meaning."""
    windows = words.windows([own.document for own in shown])
    by_words = section_focuses(cursor, [own.page_id for own in shown], windows, most)
    wanted = [
        (number, focus)
        for number, (hit, own, others) in enumerate(zip(found, shown, by_words, strict=True))
        for focus in (others if hit.section_url is None else [*others, own.focus])
    ]
    starts = [focus for _, focus in wanted]
    pages = _read(cursor, [shown[number].page_id for number, _ in wanted], starts)
    cuts = snippets.cut(pages, starts, forms, under_heading=True)
    headings = [_heading(cut.section) if cut.section else "" for cut in cuts]
    marks = marking.marks([*headings, *(cut.text for cut in cuts)], forms)
    listed: list[dict[str, SectionHit]] = [{} for _ in found]
    for at, ((number, _), page, cut) in enumerate(zip(wanted, pages, cuts, strict=True)):
        if cut.section:
            section = SectionHit(
                url=_link(page, cut.section),
                heading=headings[at],
                snippet=cut.text,
                heading_marks=marks[at],
                snippet_marks=marks[len(cuts) + at],
            )
            listed[number].setdefault(section.url, section)
    return [
        replace(hit, sections=sorted(own.values(), key=lambda section: section.url != hit.section_url)[:most])
        for hit, own in zip(found, listed, strict=True)
    ]


def _link(page: Excerpt, section: Place) -> str:
    return with_fragment(page.url, section.anchor)


def _heading(section: Place) -> str:
    """A PDF's pages have none, nor has text that was stored before headings were."""
    return section.heading or section.anchor.replace("page=", "Page ")


def _read(cursor: Cursor, page_ids: list[int], focuses: list[int]) -> list[Excerpt]:
    pages = []
    for page in excerpts(cursor, list(map(snippets.around, page_ids, focuses))):
        deadline.check()
        pages.append(_shortened(page))
    return pages


def _shortened(page: Excerpt) -> Excerpt:
    if max(len(page.text), len(page.title)) <= MAX_SHOWN_LENGTH:
        return page
    reaches_end = page.reaches_end and len(page.text) <= MAX_SHOWN_LENGTH
    return page._replace(
        title=page.title[:MAX_SHOWN_LENGTH], text=page.text[:MAX_SHOWN_LENGTH], reaches_end=reaches_end
    )
