"""why, remove, undo, reindex and worker."""

import time
from contextlib import suppress
from typing import Any

import click

from silkline.cli.common import Invocation, counted, plain, project_option, remote_option, say, with_session
from silkline.worker.pool import WorkerPool
from silkline.worker.running import run_all


@click.command()
@click.argument("url")
@project_option
@remote_option
@with_session
def why(invocation: Invocation, url: str, project: str) -> None:
    """Say why a page is or is not in the index, what to do next, and through which links it was found."""
    found = invocation.call("why", url=url, project=project)
    lines = [f"{found['url']} is {'' if found['indexed'] else 'not '}in the index: {found['reason']}."]
    lines += [f"{'Or' if place else 'Next'}: {step}." for place, step in enumerate(found.get("steps", ()))]
    if found["path"][1:]:
        lines += ["Found through:", *(f"  {step}" for step in found["path"][:-1])]
    invocation.output(found, lambda: plain("\n".join(lines)))


@click.command()
@click.argument("url")
@click.option("--undo", is_flag=True, help="Let the next crawl bring it back.")
@project_option
@remote_option
@with_session
def remove(invocation: Invocation, **given: Any) -> None:
    """Take a page and its cached copy out at once, and keep it out."""
    done = invocation.call("remove", **given)
    text = "is removed and will stay out" if done["removed"] else "was not in the index, and will stay out"
    invocation.output(done, lambda: plain(f"{done['url']} {'may be crawled again' if given['undo'] else text}."))


@click.command()
@project_option
@remote_option
@with_session
def undo(invocation: Invocation, project: str) -> None:
    """Bring back the pages as they were before the last crawl. Again: what an earlier one removed, within 30 days."""
    done = invocation.call("undo", name=project)
    text = f"Undid run {done['run']}: {counted(done['restored'], 'page')} restored, {done['removed']:,} taken out."
    invocation.output(done, lambda: f"{text} The next crawl goes by the site and the rules as they are now.")
    if done["made_private"]:
        say(f"{project} is private again, since the restored pages may have needed credentials.")


@click.command()
@project_option
@remote_option
@with_session
def reindex(invocation: Invocation, project: str) -> None:
    """Rebuild the index from the stored pages, with no fetch. Search keeps answering.

    The new index is in the back end that [search] backend names, so this also moves a project to OpenSearch and back.
    """
    began = time.monotonic()
    done = invocation.call("reindex", project=project)
    await_backlog(invocation, project)
    done["seconds"] = round(time.monotonic() - began, 3)
    invocation.output(done, lambda: f"Reindexed {counted(done['pages'], 'page')} in {done['seconds']:,.1f} s.")


def await_backlog(invocation: Invocation, project: str) -> None:
    installation = invocation.installation
    with WorkerPool(installation.settings) as pool:
        while left := invocation.call("backlog", project=project):
            if not invocation.remote:
                pool.start(installation.database, crawl_id=0)  # no crawl has that id, so it fetches nothing
            # A long backlog is dear to count, and far from its end.
            time.sleep(max(1 if invocation.remote else 0.1, min(left / 10_000, 5)))


@click.command()
@with_session
def worker(invocation: Invocation) -> None:
    """Join running crawls and start due ones, from any machine that reaches the database. Safe to kill."""
    from silkline.engine.runs import attend_in_thread
    from silkline.worker.embedding import embedding_behind

    database = invocation.installation.database
    attend_in_thread(invocation.installation)
    say("Working until you press Ctrl-C.")
    with suppress(KeyboardInterrupt), embedding_behind(database, invocation.installation.settings, say):
        run_all(database, invocation.installation.settings, always=True)
    invocation.output({"stopped": True}, lambda: "Stopped.")
