import time
from dataclasses import dataclass
from urllib.parse import quote

from silkline.arrays import Floats, Ints
from silkline.db import Cursor
from silkline.errors import UsageError
from silkline.index.reading import IndexReader, Occurrences, View
from silkline.options import MATCHES, MAX_LIMIT, RANKS, Match, Rank
from silkline.pages.excerpts import Wanted, excerpts
from silkline.query import parse_query
from silkline.results import Hit, SearchResults
from silkline.search import snippets
from silkline.search.passages import best_positions
from silkline.search.scoring import best, score, without_copies


@dataclass(frozen=True, kw_only=True)
class Request:
    query: str
    rank: Rank
    match: Match
    limit: int
    offset: int

    def __post_init__(self) -> None:
        if self.rank not in RANKS:
            raise UsageError(f"rank is {self.rank!r}: choose from {', '.join(RANKS)}")
        if self.match not in MATCHES:
            raise UsageError(f"match is {self.match!r}: choose from {', '.join(MATCHES)}")
        if not 0 <= self.limit <= MAX_LIMIT:
            raise UsageError(f"limit is {self.limit}: ask for 0 to {MAX_LIMIT:,} results, and use offset for more")
        if self.offset < 0:
            raise UsageError(f"offset is {self.offset}: it cannot be negative")


class Searcher:
    def __init__(self) -> None:
        self._reader = IndexReader()

    def search(self, cursor: Cursor, generations: tuple[tuple[int, int], ...], request: Request) -> SearchResults:
        """Run this in `Database.reading`."""
        began = time.perf_counter()
        terms = parse_query(request.query)
        view = self._reader.open(cursor, generations)
        found = view.occurrences({term.stem for term in terms})
        matches = without_copies(view.snapshot, score(view.snapshot, terms, found, request.rank, request.match))
        hits = []
        if request.limit and request.offset < len(matches.documents):
            shown = best(view.snapshot, matches, request.offset + request.limit)[request.offset :]
            hits = _hits(cursor, view, matches.documents[shown], matches.scores[shown], found)
        return SearchResults(
            query=request.query,
            total=len(matches.documents),
            relaxed=matches.relaxed,
            took_ms=round((time.perf_counter() - began) * 1000, 2),
            results=hits,
        )

    def original_of(self, cursor: Cursor, generations: tuple[tuple[int, int], ...], page_id: int) -> int | None:
        """The id of the page that is shown in place of this one, if any."""
        snapshot = self._reader.open(cursor, generations).snapshot
        for group in snapshot.copy_groups[(snapshot.roster["page"] == page_id) & (snapshot.copy_groups >= 0)]:
            members = (snapshot.copy_groups == group).nonzero()[0]
            shown = int(snapshot.roster["page"][members[snapshot.precedence[members].argmin()]])
            return None if shown == page_id else shown
        return None


def _hits(cursor: Cursor, view: View, documents: Ints, scores: Floats, found: dict[str, Occurrences]) -> list[Hit]:
    focuses = best_positions(view, documents, list(found.values()))
    wanted = [
        Wanted(page_id, max(focus - snippets.WORDS_BEFORE, 0), focus, focus + snippets.WORDS_AFTER)
        for page_id, focus in zip(view.snapshot.roster["page"][documents].tolist(), focuses, strict=True)
    ]
    pages = excerpts(cursor, wanted)
    texts = snippets.cut(pages, focuses)
    marks = snippets.marks(
        [*texts, *(page.title for page in pages)], {term for word in found.values() for term in word.terms}
    )
    return [
        Hit(
            url=page.url,
            title=page.title,
            snippet=text,
            score=value,
            section_url=f"{page.url}#{quote(page.anchor, safe=':/?@!$&()*+,;=')}" if page.anchor else None,
            title_marks=marks[len(pages) + number],
            snippet_marks=marks[number],
        )
        for number, (page, text, value) in enumerate(zip(pages, texts, scores.tolist(), strict=True))
    ]
