"""The `SearchBackend` that gives each project to the back end that holds its index."""

from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import TypeVar

from silkline.config import Settings
from silkline.db import Cursor, RowGoneError
from silkline.errors import ClusterBehindError
from silkline.index.cluster import indexes
from silkline.index.cluster.indexes import ClusterIndex
from silkline.index.reading import Generations
from silkline.model.mending import Mending
from silkline.model.proposals import Nearest
from silkline.model.results import SearchResults
from silkline.query.parsing import Query
from silkline.search.backend import Matched, SearchBackend
from silkline.search.common.suggesting import MAX_SUGGESTIONS
from silkline.search.mending.rules import RuleReader
from silkline.search.request import Request
from silkline.search.searcher import Searcher
from silkline.search.semantic import Meaning

T = TypeVar("T")
Share = tuple[SearchBackend, Generations]


class Router:
    """A move raises its project's generation, so a search asks nothing while that stays the same."""

    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings = settings
        self._embedded = Searcher(settings().limits.query_clauses, settings().search.model)
        self._known: dict[int, tuple[int, list[ClusterIndex]]] = {}

    @cached_property
    def _kept(self) -> tuple[Meaning, RuleReader]:
        """For the cluster's searches."""
        return Meaning(self._settings().search.model), RuleReader()

    def _cluster(self, live: list[ClusterIndex]) -> SearchBackend:
        from silkline.search.cluster.searcher import ClusterSearcher

        return ClusterSearcher(self._settings(), live, *self._kept)

    def _indexes(self, cursor: Cursor, generations: Generations) -> list[ClusterIndex]:
        known = {own: self._known.get(own, (-1, [])) for own, _ in generations}
        if stale := {own: generation for own, generation in generations if known[own][0] != generation}:
            found = indexes.of(cursor, *stale)
            known |= {own: (stale[own], [index for index in found if index.project_id == own]) for own in stale}
            self._known |= known
        return [index for _, own in known.values() for index in own]

    def _ask(self, cursor: Cursor, generations: Generations, work: Callable[[list[Share]], T]) -> T:
        if not (in_cluster := self._indexes(cursor, generations)):
            return work([(self._embedded, generations)])
        live = [own for own in in_cluster if own.role == "live"]
        for index in live:
            if index.problem and not index.documents:
                raise ClusterBehindError(f"the project's pages cannot be searched yet, since {index.problem}")
        filled = [own for own in live if own.documents]
        shares: list[Share] = []
        if embedded := tuple(own for own in generations if all(own[0] != index.project_id for index in live)):
            shares.append((self._embedded, embedded))
        if filled:
            ids = {own.project_id for own in filled}
            shares.append((self._cluster(filled), tuple(own for own in generations if own[0] in ids)))
        try:
            return work(shares or [(self._embedded, ())])
        finally:
            if len(live) < len(in_cluster) or any(own.is_leaving for own in live):
                now = indexes.of(cursor, *(own for own, _ in generations))
                if [own.id for own in now if own.role == "live"] != sorted(own.id for own in live):
                    self._known.clear()
                    raise RowGoneError  # a move has ended meanwhile, and the old index may have been emptied

    def search(
        self, cursor: Cursor, generations: Generations, request: Request, mending: Mending | None = None
    ) -> SearchResults:
        def work(shares: list[Share]) -> SearchResults:
            if len(shares) == 1:
                return shares[0][0].search(cursor, shares[0][1], request, mending)
            from silkline.search.joining import joined

            return joined([partial(backend.search, cursor, own, mending=mending) for backend, own in shares], request)

        return self._ask(cursor, generations, work)

    def _each(
        self, cursor: Cursor, generations: Generations, work: Callable[[SearchBackend, Generations], T]
    ) -> list[T]:
        return self._ask(cursor, generations, lambda shares: [work(*share) for share in shares])

    def matches_among(
        self, cursor: Cursor, generations: Generations, request: Request, urls: Collection[str]
    ) -> list[Matched]:
        found = self._each(cursor, generations, lambda backend, own: backend.matches_among(cursor, own, request, urls))
        return [match for own in found for match in own]

    def suggest(self, cursor: Cursor, generations: Generations, text: str) -> list[str]:
        found = self._each(cursor, generations, lambda backend, own: backend.suggest(cursor, own, text))
        in_turn = (own[place] for place in range(MAX_SUGGESTIONS) for own in found if place < len(own))
        return list(dict.fromkeys(in_turn))[:MAX_SUGGESTIONS]

    def nearest(self, cursor: Cursor, generations: Generations, query: Query) -> Nearest | None:
        return next(
            filter(None, self._each(cursor, generations, lambda backend, own: backend.nearest(cursor, own, query))),
            None,
        )

    def original_of(self, cursor: Cursor, generations: Generations, page_id: int) -> int | None:
        live = [own for own in self._indexes(cursor, generations) if own.role == "live"]
        return (self._cluster(live) if live else self._embedded).original_of(cursor, generations, page_id)
