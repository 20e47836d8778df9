"""check, backup, restore and db stop."""

from pathlib import Path

import click

from silkline.cli.common import Invocation, counted, plain, remote_option, say, with_session
from silkline.cli.pages import await_backlog
from silkline.db.embedded import EmbeddedDatabase
from silkline.errors import SilklineError
from silkline.util.files import replacing


@click.group()
def db() -> None:
    """Manage the embedded database."""


@db.command()
@with_session
def stop(invocation: Invocation) -> None:
    """Stop an embedded server that a killed command left behind."""
    stopped = EmbeddedDatabase(invocation.installation.settings.storage.folder).stop()
    invocation.output({"stopped": stopped}, lambda: "Stopped." if stopped else "The embedded database is not running.")


@click.command()
@click.option("--project", metavar="NAME", help="Default: all of them.")
@click.option("--repair", is_flag=True, help="Rebuild a faulty index from the stored pages.")
@remote_option
@with_session
def check(invocation: Invocation, project: str | None, repair: bool) -> None:
    """Verify the index against the stored pages. Exits with 1 if they disagree."""
    found = invocation.call("check", project=project)
    if repair and not found["ok"]:
        for name in found["damaged"]:
            say(f"Rebuilding the index of {name}.")
            invocation.call("repair", project=name)
            await_backlog(invocation, name)
        found = invocation.call("check", project=project)
    advice = "All is in order." if found["ok"] else "`silkline check --repair` rebuilds a faulty index."
    lines = [*found["problems"], f"Checked {counted(found['pages'], 'page')}. {advice}"]
    invocation.output(found, lambda: plain("\n".join(lines)))
    if not found["ok"]:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("file", type=Path)
@remote_option
@with_session
def backup(invocation: Invocation, file: Path) -> None:
    """Write the whole installation to one file, while it runs. The file holds logins, so guard it."""
    from silkline.cli.client import fetch
    from silkline.engine.maintenance import back_up

    with replacing(file, 0o600) as out:
        if invocation.remote:
            out.writelines(fetch(invocation.call("backup")))
        else:
            back_up(invocation.installation, out.write)
    invocation.output({"file": str(file)}, lambda: plain(f"Wrote {file}."))


@click.command()
@click.argument("file", type=Path)
@remote_option
@with_session
def restore(invocation: Invocation, file: Path) -> None:
    """Load a backup into an empty installation, embedded or not."""
    from silkline.cli.client import put
    from silkline.engine import maintenance

    try:
        with file.open("rb") as source:
            if invocation.remote:
                place = invocation.call("upload_place")
                put(place["url"], source)
                invocation.call("restore", key=place["key"])
            else:
                maintenance.restore(invocation.installation, source)
    except OSError as error:
        raise SilklineError(f"cannot read {file} ({error.strerror}): check the path") from error
    invocation.output({"restored": str(file)}, lambda: plain(f"Restored {file}."))
