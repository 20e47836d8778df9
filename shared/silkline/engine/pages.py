"""What can be asked about one page, or done to a project's stored pages."""

from contextlib import suppress

from silkline.accounts.users import OPERATOR, User
from silkline.crawl.why import Explanation
from silkline.db import Cursor
from silkline.engine import history, why
from silkline.engine.installation import Installation, existing_project
from silkline.engine.rights import generations, managed
from silkline.engine.searchable import settle
from silkline.engine.why_steps import Audience
from silkline.errors import ClusterUnavailableError, SilklineError
from silkline.frontier import lock_frontier, tasks
from silkline.index import queue
from silkline.index.cluster import indexes
from silkline.index.cluster.backlog import described, refusals, waiting
from silkline.indexing import indexer
from silkline.indexing.cluster import moving
from silkline.indexing.removal import blank_page
from silkline.model import facets
from silkline.pages import versions
from silkline.projects import access, setbacks
from silkline.projects import store as projects
from silkline.util.urls import parse_typed


def stored_url(installation: Installation, project_id: int, typed: str) -> str:
    """An imported page may go by an id that is no URL."""
    with installation.database.snapshot() as cursor, suppress(ValueError):
        if versions.current(cursor, project_id, typed):
            return typed
    return parse_typed(typed)


def explain(
    installation: Installation, url: str, project: str, user: User = OPERATOR, audience: Audience = "command"
) -> Explanation:
    with installation.database.snapshot() as cursor:
        project_id = existing_project(cursor, project) or 0 if user is OPERATOR else managed(cursor, user, project).id
    url = stored_url(installation, project_id, url)
    with installation.database.snapshot() as cursor:
        page = versions.current(cursor, project_id, url)
        shown = page and installation.searcher.original_of(cursor, generations(cursor, OPERATOR, project), page.id)
        original = versions.select(cursor, "id = %s", shown)[0].url if shown else None
        return why.explanation(cursor, installation, project, url, original, audience)


def remove(installation: Installation, url: str, project: str, undo: bool = False) -> dict[str, object]:
    database = installation.database
    with database.transaction() as cursor:
        project_id = existing_project(cursor, project) or projects.ensure(cursor, project)
    url = stored_url(installation, project_id, url)
    with database.transaction() as cursor:
        lock_frontier(cursor)  # a commit under way has now either stored the page or will see the mark
        access.set_removed(cursor, project_id, url, not undo)
        history.log(cursor, project_id, f"let {url} in again" if undo else f"removed {url}", "removal")
        family = [project_id, *projects.downloads_of(cursor, project_id)]
    was_indexed = False
    indexer.index_all(database, project_id)  # so that no search still needs the versions that are about to go
    for member in () if undo else family:
        was_indexed |= database.retrying(lambda cursor: blank_page(cursor, member, url))  # noqa: B023
        settle(installation, member)
    return {"url": url, "removed": was_indexed}


def reindex(installation: Installation, project: str) -> dict[str, int]:
    """Into the back end that the settings name."""
    settings = installation.settings
    if settings.search.backend == "opensearch":
        from silkline.cluster.client import connect

        connect(settings.opensearch).check()  # before hours of work that it could not take
    with installation.database.transaction() as cursor:
        project_id = existing_project(cursor, project)
        pages = moving.begin(cursor, settings, project_id) if project_id else 0
    installation.wake()
    return {"pages": pages}


def _cluster_backlog(cursor: Cursor, project_id: int) -> int:
    """Raises for what would keep the caller waiting for ever. A move to the embedded index needs no cluster."""
    left, in_use = int(project_id in indexes.moving(cursor)), indexes.of(cursor, project_id)
    if left:
        setbacks.refuse_if_set_aside(cursor, project_id)
    for index in in_use[-1:] if in_use and not in_use[-1].is_leaving else ():
        if index.has_failed:
            raise ClusterUnavailableError(f"{index.problem}. Then run the command again, and it goes on from here")
        if not (unsent := waiting(cursor, index.id)) and left and (refused := refusals(cursor, index.id)):
            raise SilklineError(f"OpenSearch refuses {described(refused[0])}, so the project stays where it is")
        left += unsent
    return left + sum(own.role == "dropped" and not own.problem for own in indexes.behind(cursor, project_id))


def backlog(installation: Installation, project: str) -> int:
    """Tasks and pages that have yet to reach the index."""
    with installation.database.snapshot() as cursor:
        project_id = existing_project(cursor, project) or 0
        counts = [tasks.left(cursor, project_id, kind) for kind in ("reindex", facets.TASK)]
        left, given_up = (sum(column) for column in zip(*counts, strict=True))
        if given_up and not left:
            raise SilklineError(f"{given_up} parts of the work kept failing: see the workers' log, then run it again")
        left += queue.waiting(cursor, project_id) + tasks.left(cursor, project_id, facets.TASK)[0]
        left += _cluster_backlog(cursor, project_id)
    if not left:
        indexer.store_layout(installation.database, project_id)
    return left
