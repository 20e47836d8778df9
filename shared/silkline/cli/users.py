"""The `user` commands."""

import sys
from typing import Any

import click

from silkline.cli.common import Session, dotted, options, plain, remote_option, with_session

_name = click.argument("name")
_profile_options = options(
    click.option("--nickname", metavar="TEXT", help="The name that others see."),
    click.option("--email", metavar="ADDRESS", help="Where a link to reset the password goes."),
)


@click.group()
def user() -> None:
    """Manage accounts. A password is asked for, or read from standard input."""


def _password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


@user.command()
@_name
@_profile_options
@click.option("--admin", is_flag=True, help="The first account is an admin anyway.")
@remote_option
@with_session
def add(session: Session, **given: Any) -> None:
    """Make an account."""
    made = session.call("user_add", password=_password(), **_given(given))
    session.output(made, lambda: f"Added {'the admin ' * made['is_admin']}{made['name']}.")


@user.command("set")
@_name
@_profile_options
@click.option("--password", is_flag=True, help="Reset the password, which ends its sessions and API tokens.")
@click.option("--admin/--no-admin", "is_admin", default=None, help="Whether it manages every project.")
@click.option(
    "--quota", "page_quota", type=click.IntRange(1, 2**31 - 1), metavar="PAGES", help="In place of the setting."
)
@remote_option
@with_session
def change(session: Session, password: bool, **given: Any) -> None:
    """Change an account."""
    changed = session.call("user_change", password=_password() if password else None, **_given(given))
    session.output(changed, lambda: f"Changed {changed['name']}.")


@user.command("list")
@remote_option
@with_session
def list_all(session: Session) -> None:
    """List the accounts."""
    found = session.call("user_everyone")
    lines = [f"{own.name:24} {'admin' * own.is_admin:6} {own.nickname}  {own.email}" for own in dotted(found)]
    session.output(found, lambda: plain("\n".join(lines)) or "There is no account yet.")


@user.command()
@_name
@click.option("--label", default="", metavar="TEXT", help="What it is for.")
@remote_option
@with_session
def token(session: Session, **given: Any) -> None:
    """Print a new API token. The account's page can revoke it."""
    secret = session.call("user_issue_token", **given)
    session.output({"token": secret}, lambda: secret)


@user.command()
@_name
@remote_option
@with_session
def favourites(session: Session, name: str) -> None:
    """List an account's favourites."""
    found = session.call("user_favourites_of", name=name)
    session.output(
        found, lambda: plain("\n".join(f"{own.url}  [{', '.join(own.folders)}]  {own.note}" for own in dotted(found)))
    )


@user.command()
@_name
@remote_option
@with_session
def remove(session: Session, name: str) -> None:
    """Delete an account and its favourites. Its projects stay, for the admins."""
    session.call("user_remove", name=name)
    session.output({"removed": name}, lambda: plain(f"Removed {name}."))
