"""Checks, repairs, backs up and restores an installation."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from silkline.accounts.users import OPERATOR
from silkline.db import backup
from silkline.db.locks import Lock, lock
from silkline.engine import rights
from silkline.engine.installation import Installation, existing_project
from silkline.index import queue, segments, vectors
from silkline.index.cluster import indexes
from silkline.indexing import checking
from silkline.indexing.anchor_text import rebuild_anchor_text
from silkline.indexing.cluster import moving, shipping
from silkline.pages import feed
from silkline.pages import store as pages
from silkline.projects import setbacks

_MAX_PROBLEMS = 100


@dataclass(frozen=True)
class CheckReport:
    ok: bool
    pages: int
    segments: int
    problems: list[str]  # the first
    damaged: list[str]  # the projects that have any


def check(installation: Installation, project: str | None = None) -> CheckReport:
    counts: Counter[str] = Counter()
    problems: list[str] = []
    damaged: dict[str, None] = {}
    with installation.database.snapshot() as cursor:
        chosen = [rights.readable(cursor, OPERATOR, project)] if project else [*rights.visible(cursor, OPERATOR)]
        for own in filter(None, chosen):
            for problem in checking.problems(cursor, installation.settings, own.id, counts):
                problems += [f"{own.name}: {problem}"][: _MAX_PROBLEMS - len(problems)]
                damaged[own.name] = None
    return CheckReport(not problems, counts["pages"], counts["segments"], problems, list(damaged))


def repair(installation: Installation, project: str) -> None:
    """Throws the index away and queues its rebuilding. Until that is done, searches find only part of the pages."""
    with installation.database.transaction() as cursor:
        if project_id := existing_project(cursor, project):
            lock(cursor, Lock.MERGE, project_id)
            segments.clear(cursor, project_id)
            indexes.drop_all(cursor, project_id)
            pages.discard(cursor, feed.record(cursor, project_id, [], queue.clear(cursor, project_id)))
            vectors.forget(cursor, project_id, vectors.damaged_urls(cursor, project_id))
            setbacks.clear(cursor, project_id)
            rebuild_anchor_text(cursor, project_id)
            moving.begin(cursor, installation.settings, project_id)
    installation.wake()


def back_up(installation: Installation, write: Callable[[bytes], object]) -> None:
    with installation.database.snapshot() as cursor:
        backup.write_backup(cursor, write)


def restore(installation: Installation, file: IO[bytes]) -> None:
    with installation.database.transaction() as cursor:
        backup.read_backup(cursor, file)
        indexes.disown(cursor)
    installation.wake()
    if not installation.has_jobs_function:
        shipping.catch_up(installation.database, installation.settings)
