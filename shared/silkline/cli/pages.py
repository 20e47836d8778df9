"""why, remove, undo, reindex and worker."""

import time
from contextlib import suppress
from typing import Any

import click

from silkline.cli.common import Session, counted, plain, project_option, remote_option, say, with_session
from silkline.worker.pool import WorkerPool
from silkline.worker.running import run_all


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


@click.command()
@project_option
@remote_option
@with_session
def undo(session: Session, project: str) -> None:
    """Bring back the pages as they were before the last crawl. Again: what an earlier one removed, within 30 days."""
    done = session.call("undo", name=project)
    text = f"Undid run {done['run']}: {counted(done['restored'], 'page')} restored, {done['removed']:,} taken out."
    session.output(done, lambda: f"{text} The next crawl goes by the site and the rules as they are now.")
    if done["made_private"]:
        say(f"{project} is private again, since the restored pages may have needed credentials.")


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
    with WorkerPool(installation.settings) as pool:
        while session.call("backlog", project=project):
            if not session.remote:
                pool.start(installation.database, crawl_id=0)  # no crawl has that id, so it fetches nothing
            time.sleep(1 if session.remote else 0.1)


@click.command()
@with_session
def worker(session: Session) -> None:
    """Join running crawls and start due ones, from any machine that reaches the database. Safe to kill."""
    from silkline.engine.runs import attend_in_thread

    database = session.installation.database
    attend_in_thread(session.installation)
    say("Working until you press Ctrl-C.")
    with suppress(KeyboardInterrupt):
        run_all(database, session.installation.settings, always=True)
    session.output({"stopped": True}, lambda: "Stopped.")
