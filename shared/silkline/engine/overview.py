"""What the console's page of a project needs besides its details."""

from dataclasses import dataclass

from silkline.accounts.users import User
from silkline.engine import rights, runs, searchable, status, undo
from silkline.engine.installation import Installation
from silkline.frontier import log
from silkline.projects import sources


@dataclass(frozen=True, kw_only=True)
class Overview:
    is_owner: bool
    run_button: str
    run_to_undo: int | None
    source_to_restore: str | None  # the one that this user has just removed
    keeps_history: bool
    kept_runs: set[int]  # the earlier runs as of which it can be exported
    unembedded: int
    embedding_problem: str | None
    index_notes: list[str]


def of(installation: Installation, user: User, name: str) -> Overview:
    with installation.database.snapshot() as cursor:
        project = rights.managed(cursor, user, name)
        unembedded, problem = status.unembedded(cursor, installation.settings, project.id)
        return Overview(
            is_owner=rights.owns(user, project),
            run_button=runs.button_label(cursor, project),
            run_to_undo=undo.next_run(cursor, project.id),
            source_to_restore=sources.last_removed(cursor, project.id, user.id),
            keeps_history=project.keeps_history,
            kept_runs=log.archived_runs(cursor, project.id),
            unembedded=unembedded,
            embedding_problem=problem if unembedded else None,
            index_notes=searchable.notes(cursor, project.id),
        )
