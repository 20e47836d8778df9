"""What a search returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

Span = tuple[int, int]
CATCHING_UP = "The index is catching up, so the latest changes may be missing."
NO_VECTORS = "Ranked by words, since no page here has vectors for this query: see `silkline status`."
BY_MEANING_ALONE = "No page has these words. These are close in meaning."


@dataclass(frozen=True)
class Factor:
    name: str
    value: float
    details: list["Factor"]


@dataclass(frozen=True)
class FacetValue:
    value: str
    count: int


@dataclass(frozen=True, kw_only=True)
class SectionHit:
    url: str  # with the section's fragment
    heading: str
    snippet: str
    heading_marks: list[Span] = field(repr=False)
    snippet_marks: list[Span] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Hit:
    url: str
    title: str
    snippet: str
    score: float
    section_url: str | None  # the page's URL with the fragment of the snippet's section; None for the top
    project: str
    date: str
    lang: str
    filetype: str
    title_marks: list[Span] = field(repr=False)  # where the query's words stand, as (start, end)
    snippet_marks: list[Span] = field(repr=False)
    explanation: list[Factor] | None = None
    sections: list[SectionHit] = field(default_factory=list)  # its best, if the search asked for them
    pinned: bool = False  # by the project's owner, to this query


@dataclass(frozen=True, kw_only=True)
class SearchResults:
    query: str
    total: int
    relaxed: bool  # no page has every word, so these have some of them
    took_ms: float
    suggestion: str | None  # another spelling that finds something
    corrected: bool  # the results are those of `suggestion`
    results: list[Hit]
    facets: dict[str, list[FacetValue]] | None
    notices: list[str] = field(default_factory=list)  # how the query was read, where that may surprise


def pieces(text: str, marks: list[Span]) -> Iterator[tuple[str, bool]]:
    """The text in order, each piece with whether it is marked."""
    done = 0
    for start, end in marks:
        yield text[done:start], False
        yield text[start:end], True
        done = end
    yield text[done:], False
