"""why, remove, download, reindex and worker."""

import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from silkline.cli.common import Session, counted, plain, project_option, remote_option, say, with_session
from silkline.cli.crawling import checked, depth_option, rule_options
from silkline.cli.following import finish, warn_if_capped
from silkline.config import values
from silkline.corpus import folder
from silkline.crawl.crew import Crew
from silkline.crawl.running import run_all
from silkline.errors import SilklineError


@click.command()
@click.argument("url")
@project_option
@remote_option
@with_session
def why(session: Session, url: str, project: str) -> None:
    """Say why a page is or is not in the index, and through which links it was found."""
    found = session.call("why", url=url, project=project)
    lines = [f"{found['url']} is {'' if found['indexed'] else 'not '}in the index: {found['reason']}."]
    if found["path"][1:]:
        lines += ["Found through:", *(f"  {step}" for step in found["path"][:-1])]
    session.output(found, lambda: plain("\n".join(lines)))


@click.command()
@click.argument("url")
@click.option("--undo", is_flag=True, help="Let the next crawl bring it back.")
@project_option
@remote_option
@with_session
def remove(session: Session, **given: Any) -> None:
    """Take a page and its cached copy out at once, and keep it out."""
    done = session.call("remove", **given)
    text = "is removed and will stay out" if done["removed"] else "was not in the index, and will stay out"
    session.output(done, lambda: plain(f"{done['url']} {'may be crawled again' if given['undo'] else text}."))


def _age(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else values.duration(text)
    except ValueError as expected:
        raise click.BadParameter(f"give {expected}") from None


@click.command()
@click.argument("url")
@depth_option("1")
@click.option("--out", type=Path, metavar="DIR", help="Folder to write. Default: url0, url1 and so on.")
@click.option("--browsable", is_flag=True, help="Rewrite links to work offline. Otherwise bytes are as served.")
@click.option("--max-age", metavar="AGE", callback=_age, help="Oldest cached copy to use, like 90s or 2h. Default: 1d.")
@click.option("--refresh", is_flag=True, help="Use no cached copy.")
@project_option
@rule_options
@remote_option
@with_session
def download(
    session: Session, url: str, out: Path | None, browsable: bool, refresh: bool, max_age: float | None, **flags: Any
) -> None:
    """Save the HTML of a page and those below it into a folder, with a manifest."""
    from silkline.engine.downloading import pages_of

    arguments = checked({"urls": [url], **flags}) | {"max_age": 0 if refresh else max_age}
    if out is not None:
        folder.make_folder(out)  # before the crawl, so that a mistake costs nothing
    ticket, report = finish(session, "download", arguments)
    target = folder.make_folder(out)
    redirects: dict[str, str] = {}
    pages = pages_of(lambda after: session.call("download_part", crawl_id=ticket.crawl_id, after=after), redirects)
    saved = folder.save(target, pages, redirects, browsable=browsable)
    if not saved:
        raise SilklineError(f"{url} gave no HTML page, and download saves no other kind: check the address")
    result = {"folder": str(target), "pages": saved, "failed": report.failed, "seconds": report.seconds}
    failures = f" {report.failed:,} failed." if report.failed else ""
    session.output(result, lambda: plain(f"Saved {counted(saved, 'page')} in {target}.{failures}"))
    warn_if_capped(report)


@click.command()
@project_option
@remote_option
@with_session
def reindex(session: Session, project: str) -> None:
    """Rebuild the index from the stored pages, with no fetch. Search keeps answering."""
    began = time.monotonic()
    done = session.call("reindex", project=project)
    await_backlog(session, project)
    done["seconds"] = round(time.monotonic() - began, 3)
    session.output(done, lambda: f"Reindexed {counted(done['pages'], 'page')} in {done['seconds']:,.1f} s.")


def await_backlog(session: Session, project: str) -> None:
    installation = session.installation
    with Crew(installation.settings) as crew:
        while session.call("backlog", project=project):
            if not session.remote:
                crew.muster(installation.database, crawl_id=0)  # no crawl has that id, so it fetches nothing
            time.sleep(1 if session.remote else 0.1)


@click.command("import")
@click.argument("file", type=Path)
@project_option
@remote_option
@with_session
def import_file(session: Session, file: Path, project: str) -> None:
    """Index the documents in a CSV or JSON Lines file, which may be gzipped. Importing again updates."""
    from silkline.corpus.records import read_rows
    from silkline.engine.importing import import_rows

    report = import_rows(read_rows(file), lambda batch: session.call("import", project=project, documents=batch))
    for problem in report.problems:
        say(f"Row {problem['row']}: {problem['reason']}.")
    if not report.imported:
        raise SilklineError(f"{file} gave no document: {'mend the rows above' if report.failed else 'it has no rows'}")
    failures = f" {counted(report.failed, 'row')} left out." if report.failed else ""
    session.output(
        asdict(report),
        lambda: f"Imported {counted(report.imported, 'document')}, {report.updated:,} of them updates.{failures}",
    )


@click.command()
@with_session
def worker(session: Session) -> None:
    """Join the running crawls, from any machine that reaches the database. May be killed at any time."""
    database = session.installation.database
    say("Working until you press Ctrl-C.")
    with suppress(KeyboardInterrupt):
        run_all(database, session.installation.settings, always=True)
    session.output({"stopped": True}, lambda: "Stopped.")
