"""`Engine`, the Python API.

Each method imports its workflow when called, so that a command loads only what it uses.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from silkline.config import load_settings
from silkline.db import Cursor
from silkline.engine.installation import Installation, existing_project
from silkline.engine.request import CrawlRequest
from silkline.options import DEFAULT_PROJECT, Match, Rank, Sort
from silkline.projects import store as projects
from silkline.results import SearchResults
from silkline.rules import Scope

if TYPE_CHECKING:
    from silkline.crawl.report import CrawlReport
    from silkline.crawl.why import Explanation
    from silkline.engine.importing import ImportReport
    from silkline.engine.status import Status


class Engine:
    """Crawls and searches one installation. One engine may be shared between threads."""

    def __init__(self, config: str | os.PathLike[str] | Installation | None = None) -> None:
        """`config` names a settings file, in place of SILKLINE_CONFIG and ./config.ini."""
        self._installation = config if isinstance(config, Installation) else Installation(load_settings(config))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also stops the embedded database, unless another program uses it."""
        self._installation.close()

    def crawl(
        self,
        *urls: str | Iterable[str],
        project: str = DEFAULT_PROJECT,
        depth: float | None = None,
        scope: Scope | None = None,
        include: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None,
        max_pages: int | None = None,
        delay: float | None = None,
        sitemaps: bool | None = None,
        keep: str | None = None,
        drop: str | None = None,
        ignore_robots: bool | None = None,
        auth: str | None = None,
        headers: Mapping[str, str] | None = None,
        cookies: Mapping[str, str] | None = None,
        detach: bool = False,
        progress: "Callable[[CrawlReport], None] | None" = None,
    ) -> "CrawlReport":
        """Crawls from `urls`, and returns once every page is searchable.

        With no URL it takes the settings' start URL and refreshes the project's other sources.
        An option left out takes its setting; `depth=math.inf` lifts a limit set there.
        """
        from silkline.engine import crawling

        request = CrawlRequest.of(
            (url for given in urls for url in ([given] if isinstance(given, str) else given)),
            project,
            max_pages,
            depth=depth,
            scope=scope,
            include=include,
            exclude=exclude,
            delay=delay,
            sitemaps=sitemaps,
            keep=keep,
            drop=drop,
            ignore_robots=ignore_robots,
            auth=auth,
            headers=[f"{name}: {value}" for name, value in (headers or {}).items()],
            cookies=[f"{name}={value}" for name, value in (cookies or {}).items()],
        )
        installation = self._installation
        if detach:
            return crawling.look(installation, crawling.begin(installation, request, detached=True))[0]
        return crawling.work_on(installation, lambda: crawling.begin(installation, request, detached=False), progress)

    def search(
        self,
        query: str,
        *,
        project: str = DEFAULT_PROJECT,
        rank: Rank | None = None,
        match: Match = "auto",
        limit: int | None = None,
        offset: int = 0,
        sort: Sort = "relevance",
        site: str | None = None,
        lang: str | None = None,
        filetype: str | None = None,
        facets: bool = False,
        explain: bool = False,
        correct: bool = False,
    ) -> SearchResults:
        """With `correct`, a query that finds nothing gives the results of its `suggestion`."""
        from silkline.search.request import Request

        defaults = self._installation.settings.search
        request = Request(
            query=query,
            rank=rank or defaults.rank,
            match=match,
            limit=defaults.results if limit is None else limit,
            offset=offset,
            sort=sort,
            site=site,
            lang=lang,
            filetype=filetype,
            facets=facets,
            explain=explain,
            correct=correct,
        )
        searcher = self._installation.searcher
        return self._installation.database.reading(
            lambda cursor: searcher.search(cursor, _generations(cursor, project), request)
        )

    def suggest(self, text: str, *, project: str = DEFAULT_PROJECT) -> list[str]:
        """Completions for a half-typed query."""
        searcher = self._installation.searcher
        return self._installation.database.reading(
            lambda cursor: searcher.suggest(cursor, _generations(cursor, project), text)
        )

    def import_file(self, path: str | os.PathLike[str], *, project: str = DEFAULT_PROJECT) -> "ImportReport":
        """Indexes the documents in a CSV or JSON Lines file, and returns once they are searchable."""
        from silkline.corpus.records import read_rows
        from silkline.engine import importing

        return importing.import_rows(
            read_rows(Path(path)), lambda batch: importing.store(self._installation, project, batch)
        )

    def status(self, project: str = DEFAULT_PROJECT) -> "Status":
        from silkline.engine.status import status_of

        with self._installation.database.snapshot() as cursor:
            return status_of(cursor, project, existing_project(cursor, project))

    def why(self, url: str, *, project: str = DEFAULT_PROJECT) -> "Explanation":
        """Why a page is or is not in the index."""
        from silkline.engine.pages import explain

        return explain(self._installation, url, project)

    def remove(self, url: str, *, project: str = DEFAULT_PROJECT, undo: bool = False) -> bool:
        """Takes a page and its cached copy out, and keeps it out. Says whether it was in the index."""
        from silkline.engine.pages import remove

        return bool(remove(self._installation, url, project, undo)["removed"])


def _generations(cursor: Cursor, project: str) -> tuple[tuple[int, int], ...]:
    found = projects.with_generation(cursor, project)
    if not found:
        existing_project(cursor, project)
    return found
