"""Who may see and manage which project. What a user may not see does not exist for them."""

from collections.abc import Iterable

from silkline.accounts.users import User
from silkline.db import Cursor
from silkline.errors import ForbiddenError, NotFoundError
from silkline.model.options import DEFAULT_PROJECT, EVERY_PROJECT
from silkline.projects import store as projects
from silkline.projects.store import Project


def missing(name: str) -> NotFoundError:
    """The error for a project that does not exist, and for one that the user may not see."""
    return NotFoundError(f"there is no project {name[:80]!r}: check the name, or crawl into it first")


def may_manage(user: User | None, project: Project) -> bool:
    return user is not None and (user.is_admin or project.owner_id == user.id)


def readable(cursor: Cursor, user: User | None, name: str) -> Project | None:
    """None for the default project before its first crawl, which is empty and not missing."""
    project = projects.named(cursor, name)
    if project is not None and (project.published or may_manage(user, project)):
        return project
    if name != DEFAULT_PROJECT:
        raise missing(name)
    return None


def managed(cursor: Cursor, user: User, name: str) -> Project:
    """The project, if the user may change it. Otherwise it raises."""
    project = readable(cursor, user, name)
    if project is None:
        raise missing(name)
    if not may_manage(user, project):
        raise ForbiddenError(f"{name} belongs to someone else: you can search it, but not manage it")
    return project


def visible(cursor: Cursor, user: User | None) -> list[Project]:
    """The projects that the user may search."""
    return projects.visible(cursor, user.id if user else None, bool(user and user.is_admin))


def generations(cursor: Cursor, user: User | None, wanted: str | Iterable[str]) -> tuple[tuple[int, int], ...]:
    """`wanted` is names, which a comma may part, or * for all."""
    names = [name.strip() for name in wanted.split(",")] if isinstance(wanted, str) else list(wanted)
    found = projects.generations(cursor, names, user.id if user else None, bool(user and user.is_admin))
    for name in names:
        if name not in found and name not in (DEFAULT_PROJECT, EVERY_PROJECT):
            raise missing(name)
    return tuple(sorted(found.values()))
