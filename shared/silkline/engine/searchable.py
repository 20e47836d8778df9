"""Brings a project's index up to date for a caller who waits, and says what OpenSearch still lacks."""

from collections.abc import Callable
from functools import partial

from silkline.db import Cursor
from silkline.db.locks import Lock, lock
from silkline.engine.installation import Installation
from silkline.errors import ClusterBehindError
from silkline.index.cluster import backlog, indexes
from silkline.model.results import CATCHING_UP, SearchResults

_SECONDS_BEFORE_A_SEARCH = 15


def catch_up(installation: Installation, project_id: int) -> None:
    """Returns once what is stored now is searchable, or OpenSearch has failed to take it and will be sent it later."""
    from silkline.indexing import indexer
    from silkline.indexing.cluster import shipping

    indexer.index_all(installation.database, project_id)
    shipping.catch_up(installation.database, installation.settings, project_id)


def settle(installation: Installation, project_id: int) -> None:
    """After the last of a series of changes. It also brings up to date which pages are duplicates."""
    from silkline.indexing import indexer

    catch_up(installation, project_id)
    if installation.database.retrying(partial(_regroup, project_id)):
        catch_up(installation, project_id)
    indexer.store_layout(installation.database, project_id)


def _regroup(project_id: int, cursor: Cursor) -> bool:
    if not indexes.of(cursor, project_id):
        return False
    from silkline.indexing.cluster import grouping

    lock(cursor, Lock.MERGE, project_id)
    for index in indexes.of(cursor, project_id):
        grouping.settle(cursor, index, ())
    return True


def after_outage(installation: Installation, search: Callable[[], SearchResults]) -> SearchResults:
    """For a command or a script. There may be no server to send the cluster what it missed."""
    try:
        if CATCHING_UP not in (found := search()).notices:
            return found
    except ClusterBehindError:
        pass
    from silkline.indexing.cluster import shipping

    shipping.catch_up(installation.database, installation.settings, seconds=_SECONDS_BEFORE_A_SEARCH)
    return search()


def notes(cursor: Cursor, project_id: int) -> list[str]:
    """For a project's editors, to whom the cluster's addresses and reasons are not shown."""
    found = []
    for index in indexes.of(cursor, project_id):
        if index.role == "filling" or index.is_leaving:
            found.append("A new index is being built, and searches use the present one meanwhile.")
        if index.has_failed:
            found.append("OpenSearch is not taking the latest changes. They are stored, and become searchable later.")
        if refused := sum(count for count, *_ in backlog.refusals(cursor, index.id)):
            found.append(f"OpenSearch refuses {refused:,} of the pages: `silkline status` says why.")
    return list(dict.fromkeys(found))


def warnings(cursor: Cursor, project_id: int) -> list[str]:
    """For the operator, at the end of a crawl."""
    if not (live := indexes.live(cursor, project_id)):
        return []
    found = [f"The pages are stored, and become searchable later, since {live.problem}."] * live.has_failed
    return found + [
        f"OpenSearch refused {backlog.described(refusal)}. The next crawl tries again."
        for refusal in backlog.refusals(cursor, live.id)[:3]
    ]
