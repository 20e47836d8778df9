"""crawl, run and serve."""

import math
from typing import Any

import click

from silkline.cli.common import Session, counted, options, project_option, say, with_session
from silkline.cli.progress import showing_progress
from silkline.config import values
from silkline.crawl.report import CrawlReport
from silkline.crawl.running import run_all
from silkline.engine import crawling
from silkline.rules import SCOPES


def _depth(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else values.depth(text) or math.inf
    except ValueError:
        raise click.BadParameter("give a whole number from 1 (the start page alone), or `none`") from None


rule_options = options(
    click.option("--depth", metavar="N", callback=_depth, help="1 is the start page alone. Default: no limit."),
    click.option(
        "--scope",
        type=click.Choice(SCOPES, case_sensitive=False),
        help="Where links may lead. Default: host.",
    ),
    click.option("--include", multiple=True, metavar="GLOB", help="Follow only URLs that match. Repeatable."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Skip URLs that match. Repeatable."),
    click.option("--max-pages", type=int, metavar="N", help="Page budget. Default: 100,000."),
    click.option("--delay", type=float, metavar="SECONDS", help="Pause between requests to a host. Default: 0.25."),
    click.option(
        "--sitemaps/--no-sitemaps",
        default=None,
        help="Use sitemaps and feeds. Default: if depth has no limit.",
    ),
)
_crawl_options = options(click.argument("urls", nargs=-1, metavar="[URL]..."), project_option, rule_options)
_server_options = options(
    click.option("--host", help="Address to listen on. Default: 127.0.0.1."),
    click.option("--port", type=click.IntRange(0, 65535), help="Port to listen on; 0 takes a free one. Default: 8080."),
)


def _request(urls: tuple[str, ...], project: str, **flags: Any) -> crawling.CrawlRequest:
    return crawling.CrawlRequest.of(urls, project, **{name: value for name, value in flags.items() if value != ()})


@click.command()
@_crawl_options
@click.option("--detach", is_flag=True, help="Only queue the crawl, for a running serve or worker.")
@with_session
def crawl(session: Session, detach: bool, **given: Any) -> None:
    """Crawl and index. Resumes an unfinished crawl, else refreshes."""
    if detach:
        report = crawling.queue(session.installation, _request(**given))
        session.output(report, lambda: "Queued for a running `serve` or `worker`. `silkline status` follows it.")
    else:
        _crawl(session, _request(**given))


@click.command()
@_crawl_options
@_server_options
@with_session
def run(session: Session, host: str | None, port: int | None, **given: Any) -> None:
    """Crawl, and serve the search page from the first moment."""
    request = _request(**given)
    _serve(session, host, port, request.project, request)


@click.command()
@project_option
@_server_options
@with_session
def serve(session: Session, host: str | None, port: int | None, project: str) -> None:
    """Serve the search page and the API, and work on queued crawls."""
    _serve(session, host, port, project, None)


def _serve(
    session: Session, host: str | None, port: int | None, project: str, request: crawling.CrawlRequest | None
) -> None:
    from silkline.web.server import start_server

    installation = session.installation
    address = start_server(installation, host, port, project)
    if session.as_json and request:
        say(f"Search at {address}")
    else:
        session.output({"url": address}, lambda: f"Search at {address}")
    try:
        if request:
            try:
                _crawl(session, request)
            except crawling.NothingToCrawlError:
                say("Nothing to crawl yet: the search page says how to start.")
        say("Serving until you press Ctrl-C.")
        run_all(installation.database, installation.settings)
    except KeyboardInterrupt:
        say("Stopped.")


def _crawl(session: Session, request: crawling.CrawlRequest) -> None:
    try:
        with showing_progress() as progress:
            report = crawling.crawl(session.installation, request, progress)
    except KeyboardInterrupt:
        say("Nothing is lost: the same command resumes the crawl.")
        raise
    session.output(report, lambda: summary(report))
    if report.capped:
        say(
            f"WARNING: the page budget ended the crawl with {counted(report.pending, 'URL')} still to fetch. "
            "Raise it with --max-pages."
        )


def summary(report: CrawlReport) -> str:
    text = (
        f"Fetched {counted(report.fetched, 'page')} in {report.seconds:,.1f} s: {report.added:,} added, "
        f"{report.changed:,} changed, {report.unchanged:,} unchanged, {report.removed:,} removed."
    )
    return f"{text} {report.failed:,} failed: `silkline status` says why." if report.failed else text
