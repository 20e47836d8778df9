"""From a caller's request to a started crawl, and from a finished crawl to its report."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from silkline import urls
from silkline.config import Settings
from silkline.crawl.crew import Crew
from silkline.crawl.report import CrawlReport, report_of, start_problem
from silkline.crawl.running import run_crawl
from silkline.crawl.start import Started, start
from silkline.engine.installation import Installation
from silkline.errors import SilklineError, UsageError
from silkline.frontier import crawls
from silkline.projects import store as projects
from silkline.rules import Rules, Source


class CrawlError(SilklineError):
    """A start URL could not be crawled, or the crawl was ended from elsewhere. `report` says what was done."""

    def __init__(self, message: str, report: CrawlReport) -> None:
        super().__init__(message)
        self.report = report


class NothingToCrawlError(UsageError):
    pass


@dataclass(frozen=True, kw_only=True)
class CrawlRequest:
    urls: tuple[str, ...]
    project: str
    changes: dict[str, Any]  # the fields of Rules that the caller gave
    max_pages: int | None = None

    @classmethod
    def of(cls, typed_urls: Iterable[str], project: str, max_pages: int | None = None, **rules: Any) -> "CrawlRequest":
        """Checks everything before the database is started."""
        projects.check_name(project)
        if max_pages is not None and (type(max_pages) is not int or max_pages < 1):
            raise UsageError(f"max_pages is {max_pages!r}: give a whole number from 1")
        changes = {name: value for name, value in rules.items() if value is not None}
        for name in changes.keys() & {"include", "exclude"}:
            changes[name] = (changes[name],) if isinstance(changes[name], str) else tuple(changes[name])
        if changes.get("depth") == math.inf:
            changes["depth"] = None
        Rules(**changes)
        parsed = tuple(dict.fromkeys(map(urls.parse_typed, typed_urls)))
        return cls(urls=parsed, project=project, changes=changes, max_pages=max_pages)


def _named_sources(request: CrawlRequest, settings: Settings) -> list[Source]:
    given = settings.crawler
    rules = Rules(given.depth, given.scope, given.include, given.exclude, delay=given.delay)
    return [Source(url, replace(rules, **request.changes)) for url in request.urls or dict.fromkeys(given.start_url)]


def begin(installation: Installation, request: CrawlRequest, *, detached: bool) -> tuple[Started, list[Source]]:
    settings = installation.settings
    sources = _named_sources(request, settings)
    with installation.database.transaction() as cursor:
        project_id = projects.ensure(cursor, request.project)
        if not request.urls:
            named = {source.url for source in sources}
            others = (source for source in projects.sources(cursor, project_id) if source.url not in named)
            sources += [Source(source.url, replace(source.rules, **request.changes)) for source in others]
        if not sources:
            raise NothingToCrawlError("there is nothing to crawl: give a URL, or set [crawler] start_url in config.ini")
        started = start(
            cursor,
            project_id,
            sources,
            max_pages=request.max_pages,
            default_max_pages=settings.crawler.max_pages,
            detached=detached,
        )
    return started, sources


def queue(installation: Installation, request: CrawlRequest) -> CrawlReport:
    started, _ = begin(installation, request, detached=True)
    with installation.database.snapshot() as cursor:
        queued = crawls.get(cursor, started.crawl_id)
    assert queued is not None
    return report_of(queued)


def crawl(
    installation: Installation, request: CrawlRequest, progress: Callable[[CrawlReport], None] | None
) -> CrawlReport:
    began = time.monotonic()

    def observe(crawl: crawls.Crawl) -> None:
        if progress is not None:
            progress(report_of(crawl, time.monotonic() - began))

    with Crew(installation.settings) as crew:
        crew.assemble()
        started, sources = begin(installation, request, detached=False)
        database = installation.database
        try:
            ended = run_crawl(database, crew, started.crawl_id, observe)
        except KeyboardInterrupt:
            from silkline.crawl.upkeep import index_step

            crew.dismiss()
            index_step(database)  # so that what was fetched can be found
            raise
    report = report_of(ended, time.monotonic() - began)
    if ended.state != "done":
        raise CrawlError("another command stopped this crawl or changed its rules: run it again to go on", report)
    # An old source that is down fails no refresh, unless all are.
    named = _named_sources(request, installation.settings)
    with database.snapshot() as cursor:
        problems = [problem for source in named or sources if (problem := start_problem(cursor, ended, source.url))]
    if problems and (named or len(problems) == len(sources)):
        more = f" ({len(problems) - 1} more failed too)" if len(problems) > 1 else ""
        raise CrawlError(problems[0] + more, report)
    return report
