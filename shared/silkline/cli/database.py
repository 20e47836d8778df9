"""db stop."""

import click

from silkline.cli.common import Session, with_session
from silkline.db.embedded import EmbeddedDatabase


@click.group()
def db() -> None:
    """Manage the embedded database."""


@db.command()
@with_session
def stop(session: Session) -> None:
    """Stop an embedded server that a killed command left behind."""
    stopped = EmbeddedDatabase(session.installation.settings.storage.folder).stop()
    session.output({"stopped": stopped}, lambda: "Stopped." if stopped else "The embedded database is not running.")
