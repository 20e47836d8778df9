"""From a caller's request to a started crawl, and from a finished crawl to its report."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from silkline.crawl.report import CrawlReport, report_of, start_problem
from silkline.crawl.skipping import ads
from silkline.crawl.start import start
from silkline.db import Cursor, patiently
from silkline.engine import alerting, history, logins, rule_notes, searchable
from silkline.engine.installation import Installation, existing_project
from silkline.engine.request import CrawlRequest, default_rules
from silkline.engine.unread import with_steps
from silkline.errors import SilklineError, UsageError
from silkline.frontier import crawls, entries, lock_frontier, signals, tasks
from silkline.indexing.cluster import placing
from silkline.projects import credentials, site_sessions
from silkline.projects import sources as stored_sources
from silkline.projects import store as projects
from silkline.util.urls import origin
from silkline.worker.pool import WorkerPool
from silkline.worker.running import run_crawl


class CrawlError(SilklineError):
    """A start URL could not be crawled, or the crawl was ended from elsewhere. `report` says what was done."""

    def __init__(self, message: str, report: CrawlReport) -> None:
        super().__init__(message)
        self.report = report


class BrakeError(CrawlError):
    """The crawl ran to its end, but the brake holds much of what it would have changed."""


class NothingToCrawlError(UsageError):
    """Neither the request, the settings nor the project names a start URL."""


@dataclass(frozen=True)
class Ticket:
    """What a caller needs to follow a crawl that has been queued."""

    crawl_id: int
    named: list[str]  # the start URLs whose failure fails the command
    notice: str | None = None  # what starting it did that its caller should hear of


def check_credentials(cursor: Cursor, installation: Installation, project_id: int, starts: Iterable[str]) -> None:
    """Raises if a start URL's credentials cannot be used, so that it is never crawled without them."""
    credentials.encrypt_clear_text(cursor, installation.settings.storage)
    credentials.carried(cursor, installation.settings.storage, project_id).check(map(origin, starts))


def begin(installation: Installation, request: CrawlRequest, *, detached: bool) -> Ticket:
    """Saves the request's sources and queues the crawl. It fetches nothing, except to try a new login."""
    settings = installation.settings
    sources = request.named_sources(settings)
    named = [source.url for source in sources]
    verified = logins.verify(settings, request.given_credentials(settings))
    ads.refresh_list(installation.database, settings)
    with installation.database.transaction() as cursor:
        lock_frontier(cursor)
        project_id = projects.ensure(cursor, request.project)
        project_settings = projects.lock(cursor, project_id).settings
        placing.place(cursor, settings, project_id)
        saved = stored_sources.of(cursor, project_id)
        if not request.urls:
            others = (source for source in saved if source.url not in named)
            sources += [replace(source, rules=replace(source.rules, **request.changes)) for source in others]
        if not sources:
            raise NothingToCrawlError("there is nothing to crawl: give a URL, or set [crawler] start_url in config.ini")
        if request.facets:
            facets = (*project_settings.facets, *request.facets)
            projects.save_settings(cursor, project_id, project_settings.changed({"facets": facets}))
        notes = rule_notes.of_changes(saved, sources, default_rules(settings))
        stored_sources.save(cursor, project_id, sources)
        sources = [
            replace(source, rules=replace(project_settings.over(source.rules), **request.changes)) for source in sources
        ]
        went_private = credentials.give_to_project(
            cursor, settings.storage, project_id, verified.credentials, share_with_owner=request.share_with_owner
        )
        check_credentials(cursor, installation, project_id, (source.url for source in sources))
        crawl_id = start(
            cursor,
            project_id,
            sources,
            max_pages=request.max_pages,
            default_max_pages=settings.crawler.max_pages,
            detached=detached,
            cache_seconds=settings.crawler.cache_age,
            allow_removals=request.allow_removals,
        )
        site_sessions.begin(cursor, settings.storage, project_id, crawl_id, verified.sessions)
        crawls.add_notes(cursor, crawl_id, notes)
        new_urls = sorted({source.url for source in sources} - {source.url for source in saved})
        done = [f"added the source{'s' * (len(new_urls) > 1)} {history.some(new_urls)}"] * bool(new_urls)
        done += [logins.given_text(site, own) for site, own in verified.credentials.items()]
        done += ["made it private"] * went_private
        done.append("crawled it" + ", allowing removals" * request.allow_removals)
        history.log(cursor, project_id, "; ".join([*done, *notes]))
    installation.wake()
    notice = f"{request.project} is private, since it has new credentials. `silkline project set --publish` opens it."
    return Ticket(crawl_id, named, notice if went_private else None)


def retry(installation: Installation, project: str, *, detached: bool) -> Ticket:
    """Takes up the latest crawl again, for the URLs that failed in it."""
    with installation.database.transaction() as cursor:
        lock_frontier(cursor)
        latest = crawls.latest(cursor, existing_project(cursor, project) or 0)
        if latest is None or latest.state == "stopped":
            raise NothingToCrawlError("there is no crawl to retry: start one with `silkline crawl`")
        check_credentials(cursor, installation, latest.project_id, crawls.starts(cursor, latest.id))
        crawls.reopen(cursor, latest.id, detached=detached)
        entries.requeue_failed(cursor, latest.project_id, latest.id)
        signals.forget_dead_letters(cursor)
    installation.wake()
    return Ticket(latest.id, [])


def look(installation: Installation, ticket: Ticket) -> tuple[CrawlReport, str | None]:
    """How the crawl stands and, once it has ended, why it failed if it did."""
    with installation.database.snapshot() as cursor:
        crawl = crawls.get(cursor, ticket.crawl_id)
        if crawl is None:
            raise SilklineError("the project was deleted during its crawl")
        if crawl.state == "paused":
            for refusal in credentials.carried(
                cursor, installation.settings.storage, crawl.project_id
            ).refused.values():
                return report_of(crawl), str(refusal)
        if crawl.state in ("paused", "stopped"):
            return report_of(crawl), "another command stopped this crawl or changed its rules: run it again to go on"
        report = with_steps(cursor, installation.settings, crawl.project_id, report_of(crawl))
        if crawl.is_over:
            report = replace(report, warnings=[*report.warnings, *searchable.warnings(cursor, crawl.project_id)])
        if crawl.is_over and crawl.alarms:
            return report, crawl.alarms[0]
        starts = ticket.named or list(crawls.starts(cursor, crawl.id)) if crawl.is_over else []
        problems = [problem for url in starts if (problem := start_problem(cursor, crawl, url))]
    # An old source that is down fails no refresh, unless all are.
    if not problems or (not ticket.named and len(problems) < len(starts)):
        return report, None
    return report, problems[0] + (f" ({len(problems) - 1} more failed too)" if problems[1:] else "")


def run(
    installation: Installation,
    queue: Callable[..., Ticket],
    detach: bool,
    progress: Callable[[CrawlReport], None] | None,
) -> CrawlReport:
    """Queues a crawl by calling `queue`, and unless `detach` works on it to its end."""
    if detach:
        return look(installation, queue(detached=True))[0]
    return work_on(installation, lambda: queue(detached=False), progress)


def work_on(
    installation: Installation, queue: Callable[[], Ticket], progress: Callable[[CrawlReport], None] | None
) -> CrawlReport:
    """Runs a worker pool on this machine until the crawl that `queue` starts is over."""
    began = time.monotonic()

    def observe(crawl: crawls.Crawl) -> None:
        if progress is not None:
            progress(report_of(crawl, time.monotonic() - began))

    with WorkerPool(installation.settings) as pool:
        pool.spawn()
        ticket = queue()
        try:
            run_crawl(installation.database, pool, ticket.crawl_id, observe)
        except KeyboardInterrupt:
            from silkline.indexing.cluster.shipping import ship_step
            from silkline.indexing.indexer import index_step

            pool.stop()
            index_step(installation.database)  # so that what was fetched can be found
            ship_step(installation.database, installation.settings)
            raise
    patiently(lambda: send_notifications(installation))
    patiently(lambda: alerting.attend_after_crawl(installation, ticket.crawl_id))
    return conclude(*patiently(lambda: look(installation, ticket)), began)


def work_on_all(installation: Installation, tickets: list[Ticket]) -> None:
    """Runs each queued crawl to its end, and then sends the mail that is due."""
    for ticket in tickets:
        with WorkerPool(installation.settings) as pool:
            run_crawl(installation.database, pool, ticket.crawl_id, lambda _: None)
    send_notifications(installation)
    alerting.attend(installation)


def send_notifications(installation: Installation) -> None:
    """The worker pool has gone by the time that a report is to be mailed."""
    with installation.database.snapshot() as cursor:
        is_needed = tasks.left(cursor)[0]
    if is_needed:
        from silkline.worker.tasks import NOTIFICATIONS, task_step

        while task_step(installation.database, installation.settings, NOTIFICATIONS):
            pass


def is_brake(report: CrawlReport, problem: str | None) -> bool:
    """Whether the problem is that the brake held changes."""
    return problem in report.warnings


def conclude(report: CrawlReport, problem: str | None, began: float) -> CrawlReport:
    """Gives the final report, or raises it with its problem."""
    report = replace(report, seconds=round(time.monotonic() - began, 3))
    if problem:
        raise (BrakeError if is_brake(report, problem) else CrawlError)(problem, report)
    return report
