"""`Engine`, the Python API.

Each method imports its workflow when called, so that a command loads only what it uses.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from silkline.accounts.users import OPERATOR, User
from silkline.config import load_settings
from silkline.db import Cursor
from silkline.engine import rights, searchable
from silkline.engine.api_admin import AdminMethods
from silkline.engine.api_alerts import AlertMethods
from silkline.engine.api_reading import ReadingMethods
from silkline.engine.api_tuning import TuningMethods
from silkline.engine.arguments import checks_arguments
from silkline.engine.installation import Installation
from silkline.engine.request import CrawlRequest, Strings, as_tuple, cookies_in
from silkline.model.language_tags import preferred_tags
from silkline.model.options import DEFAULT_PROJECT, EVERY_PROJECT, Match, Rank, Sort
from silkline.model.project_settings import ProjectSettings
from silkline.model.results import SearchResults
from silkline.model.rules import Render, Scope
from silkline.projects.shares import Role

if TYPE_CHECKING:
    from silkline.corpus.evaluation import Evaluation
    from silkline.corpus.reports import Report
    from silkline.crawl.report import CrawlReport
    from silkline.crawl.why import Explanation
    from silkline.engine.embedding import EmbedReport
    from silkline.engine.import_report import ImportReport
    from silkline.engine.projects import ProjectDetails, ProjectSummary
    from silkline.engine.sharing import Sharing
    from silkline.engine.status import Status
    from silkline.engine.undo import UndoReport
    from silkline.index.reading import Generations


T = TypeVar("T")
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True, kw_only=True)
class _ProjectKeywords(ProjectSettings):
    published: bool | None = None
    owner: str | None = None


ProjectSetting = Annotated[Any, _ProjectKeywords]


@checks_arguments
class Engine(AdminMethods, AlertMethods, ReadingMethods, TuningMethods):
    """Crawls and searches one installation. One engine may be shared between threads."""

    def __init__(self, config: str | os.PathLike[str] | Installation | None = None) -> None:
        """`config` names a settings file, in place of SILKLINE_CONFIG and ./config.ini."""
        self._installation = config if isinstance(config, Installation) else Installation(load_settings(config))
        self._user: User | None = OPERATOR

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
        keep: Strings | None = None,
        drop: Strings | None = None,
        facets: Strings | Mapping[str, str] | None = None,
        ignore_robots: bool | None = None,
        render: Render | None = None,
        auth: str | None = None,
        headers: Mapping[str, str] | None = None,
        cookies: Mapping[str, str] | None = None,
        login: str | None = None,
        login_fields: Mapping[str, str] | None = None,
        cookies_from: str | os.PathLike[str] | None = None,
        share_with_owner: bool = False,
        allow_removals: bool = False,
        detach: bool = False,
        progress: Callable[["CrawlReport"], None] | None = None,
    ) -> "CrawlReport":
        """Crawls from `urls`, and returns once every page is searchable.

        With no URL it takes the settings' start URL and refreshes the project's other sources.
        An option left out takes its setting; `depth=math.inf` lifts a limit set there.
        `login` is the page whose form takes `login_fields`, and `cookies_from` a browser's cookies.txt.
        Credentials for an ordinary account's project need `share_with_owner`.
        If the brake holds much of a source it raises, unless `allow_removals` lets the changes through.
        `facets` are added to the project's, each as NAME=meta:KEY, NAME=css:SELECTOR or NAME=url:REGEX.
        """
        from silkline.engine import crawling

        starts = [url for given in urls for url in ([given] if isinstance(given, str) else given)]
        request = CrawlRequest.of(
            starts,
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
            facets=[f"{name}={own}" for name, own in facets.items()] if isinstance(facets, Mapping) else facets,
            ignore_robots=ignore_robots,
            render=render,
            auth=auth,
            share_with_owner=share_with_owner,
            allow_removals=allow_removals,
            headers=[f"{name}: {value}" for name, value in (headers or {}).items()],
            cookies=[f"{name}={value}" for name, value in (cookies or {}).items()],
            login=login,
            login_fields=login_fields,
            browser_cookies=cookies_in(Path(cookies_from), starts) if cookies_from else (),
        )
        return crawling.run(self._installation, partial(crawling.begin, self._installation, request), detach, progress)

    def search(
        self,
        query: str,
        *,
        project: Strings = DEFAULT_PROJECT,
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
        prefer_lang: str | None = None,
        filters: Mapping[str, str] | None = None,
        typing: bool = False,
        sections: int = 0,
    ) -> SearchResults:
        """`project` may be several, or * for all.

        With `correct`, a query that finds nothing gives the results of its `suggestion`.
        `prefer_lang` chooses among a page's translations. It is written like Accept-Language: "de, en;q=0.5".
        `filters` names values of the project's own facets. With `typing`, the last word may be unfinished.
        """
        from silkline.search.request import Request

        defaults = self._installation.settings.search
        chosen = {str(name).strip().lower(): str(own) for name, own in (filters or {}).items() if own is not None}
        request = Request(
            query=query,
            rank=rank or defaults.rank,
            match=match,
            limit=defaults.results if limit is None else limit,
            offset=offset,
            sort=sort,
            site=chosen.pop("site", site),
            lang=chosen.pop("lang", lang),
            filetype=chosen.pop("filetype", filetype),
            facets=facets,
            explain=explain,
            correct=correct,
            languages=preferred_tags(prefer_lang or ""),
            own_filters=tuple(chosen.items()),
            typing=typing,
            sections=sections,
        )
        searcher = self._installation.searcher
        search = partial(self._searching, project, lambda cursor, own: searcher.search(cursor, own, request))
        return searchable.after_outage(self._installation, search) if self._user is OPERATOR else search()

    def suggest(self, text: str, *, project: Strings = DEFAULT_PROJECT) -> list[str]:
        """Completions for a half-typed query."""
        searcher = self._installation.searcher
        return self._searching(project, lambda cursor, generations: searcher.suggest(cursor, generations, text))

    def _searching(self, project: Strings, work: "Callable[[Cursor, Generations], T]") -> T:
        from silkline.search.sparing import without_damaged

        def run(cursor: Cursor) -> T:
            generations = rights.generations(cursor, self._user, project)
            # Whoever names a project should hear that it is damaged.
            if EVERY_PROJECT in as_tuple(project):
                return without_damaged(partial(work, cursor), generations)
            return work(cursor, generations)

        return self._installation.searching(run)

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        project: str = DEFAULT_PROJECT,
        base_url: str | None = None,
        allow_removals: bool = False,
        undo: bool = False,
    ) -> "ImportReport":
        """Indexes a folder, a document, or the rows of a CSV or JSON Lines file, and returns once they are searchable.

        `base_url` is where the folder is served. If the brake holds removals it raises, unless `allow_removals`.
        `undo` takes the pages of a folder or document out again.
        """
        from silkline.engine import importing
        from silkline.engine.import_paths import import_path

        send = partial(importing.store, self._installation)
        return import_path(Path(path), send, project, base_url=base_url, allow_removals=allow_removals, undo=undo)

    def status(self, project: str = DEFAULT_PROJECT) -> "Status":
        """How much is indexed and pending, and how the latest crawl went."""
        from silkline.engine.status import status_of

        with self._installation.database.snapshot() as cursor:
            found = rights.readable(cursor, self._user, project)
            return status_of(cursor, self._installation.settings, project, found.id if found else None)

    def embed(
        self, project: Strings = EVERY_PROJECT, *, progress: Callable[["EmbedReport"], None] | None = None
    ) -> "EmbedReport":
        """Gives every page its vectors, for search by meaning. The first call fetches the model."""
        from silkline.engine import embedding

        return embedding.run(partial(embedding.step, self._installation, ",".join(as_tuple(project))), progress)

    def evaluate(
        self,
        path: str | os.PathLike[str],
        *,
        project: Strings = DEFAULT_PROJECT,
        rank: Rank | None = None,
        match: Match = "auto",
    ) -> "Evaluation":
        """Measures the ranking on a JSON Lines or CSV file of queries and their right pages."""
        from silkline.corpus import evaluation
        from silkline.engine.visitors import urls_shown

        search = partial(self.search, project=as_tuple(project), rank=rank, match=match, limit=evaluation.DEPTH)
        queries = evaluation.read_queries(Path(path))
        kinds = {own.query: own.kind for own in queries}
        return evaluation.evaluate(queries, lambda query: urls_shown(partial(search, query), kinds[query]))

    def why(self, url: str, *, project: str = DEFAULT_PROJECT) -> "Explanation":
        """Why a page is or is not in the index."""
        from silkline.engine.pages import explain

        return explain(self._installation, url, project)

    def remove(self, url: str, *, project: str = DEFAULT_PROJECT, undo: bool = False) -> bool:
        """Takes a page and its cached copy out, and keeps it out. Says whether it was in the index."""
        from silkline.engine.pages import remove

        return bool(remove(self._installation, url, project, undo)["removed"])

    def undo(self, project: str = DEFAULT_PROJECT) -> "UndoReport":
        """Brings back the pages as they were before the last crawl, and returns once searches show them."""
        from silkline.engine import undo

        return undo.run(self._installation, OPERATOR, project)

    def create_project(
        self, name: str, *, urls: Strings = (), files: Paths = (), **settings: ProjectSetting
    ) -> "ProjectDetails":
        """A private project. docs/projects.md lists the settings."""
        from silkline.engine import projects

        return projects.create(self._installation, OPERATOR, name, **_sources(urls, files), **settings)

    def set_project(
        self, name: str, *, urls: Strings = (), files: Paths = (), remove_urls: Strings = (), **settings: ProjectSetting
    ) -> "ProjectDetails":
        """Adds and removes sources, and changes the settings given. None brings back a default."""
        from silkline.engine import projects

        sources = _sources(urls, files)
        details = projects.change(
            self._installation, OPERATOR, name, remove_urls=as_tuple(remove_urls), **sources, **settings
        )
        if "facets" in settings:
            from silkline.engine import facets

            facets.renew(self._installation, name)
        return details

    def project(self, name: str) -> "ProjectDetails":
        """Its settings, sources, runs and history."""
        from silkline.engine import projects

        return projects.show(self._installation, OPERATOR, name)

    def share_project(
        self,
        name: str,
        *,
        user: str | None = None,
        group: str | None = None,
        signed_in: bool = False,
        role: Role = "reader",
        undo: bool = False,
    ) -> "Sharing":
        """With an account, a group, or everyone who is signed in. With none of these, it only lists the shares."""
        from silkline.engine import sharing

        if user is None and group is None and not signed_in:
            return sharing.show(self._installation, OPERATOR, name)
        share: dict[str, object] = {"user": user, "group": group, "signed_in": signed_in, "role": role, "undo": undo}
        return sharing.change(self._installation, OPERATOR, name, share)

    def projects(self) -> "list[ProjectSummary]":
        from silkline.engine import projects

        return projects.managed_by(self._installation, OPERATOR)

    def start_project(
        self,
        name: str,
        *,
        allow_removals: bool = False,
        detach: bool = False,
        progress: Callable[["CrawlReport"], None] | None = None,
    ) -> "CrawlReport":
        """Resumes its unfinished run, else starts one, and returns at the end."""
        from silkline.engine import crawling, runs

        begin = partial(runs.begin, self._installation, OPERATOR, name, allow_removals=allow_removals is True)
        return crawling.run(self._installation, begin, detach, progress)

    def stop_project(self, name: str) -> None:
        """Pauses its run and its schedule."""
        from silkline.engine import runs

        runs.stop(self._installation, OPERATOR, name)

    def delete_project(self, name: str) -> None:
        """Deletes it, with all its pages and history."""
        from silkline.engine import projects
        from silkline.indexing.storage import free_storage

        projects.delete(self._installation, OPERATOR, name)
        free_storage(self._installation.database, self._installation.settings)

    def report(self, project: str = DEFAULT_PROJECT, *, run: int | None = None) -> "Report":
        """The report saved with a run, or one of the project as it is."""
        from silkline.engine.unread import project_report

        return project_report(self._installation, OPERATOR, project, run)


def engine_for(installation: Installation, user: User | None) -> Engine:
    """One whose `search`, `suggest` and `status` see only what that user may."""
    engine = Engine(installation)
    engine._user = user
    return engine


def _sources(urls: Strings, files: Paths) -> dict[str, Any]:
    from silkline.corpus.seed_files import read_seed_file

    paths = [files] if isinstance(files, str | os.PathLike) else files
    read = {Path(path).name: read_seed_file(Path(path)) for path in paths}
    for name, seeds in read.items():
        for problem in seeds.problems:
            warnings.warn(f"{name}, {problem}", stacklevel=4)  # the caller of the checked method
    return {"urls": as_tuple(urls), "files": {name: seeds.urls for name, seeds in read.items()}}
