"""Keeps the cluster up with `cluster_pages`. While it cannot, that is noted, and nothing else waits for it."""

import logging
import math
import time
from functools import partial

from silkline.config import Settings
from silkline.config.schema import OpenSearchSettings
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, lock, try_lock
from silkline.errors import ClusterUnavailableError
from silkline.index import manifests
from silkline.index.cluster import backlog, indexes, rows
from silkline.index.cluster.indexes import ClusterIndex, Tally

log = logging.getLogger(__name__)

_ROWS_PER_BATCH, _BYTES_PER_BATCH = 4000, 3 << 20
_LAST_BATCHES = 3
_ROWS_PER_DELETION = 5000
_RETRY_SECONDS, _DELETION_RETRY_SECONDS, _POLL_SECONDS = 3, 600, 0.05


def ship_step(database: Database, settings: Settings) -> bool:
    """One batch for each index that is due. Says whether it got anywhere."""
    with database.snapshot() as cursor:
        due = indexes.behind(cursor, due_now=True)
    return any([database.retrying(partial(_advance, settings.opensearch, own.id)) for own in due])  # noqa: C419


def catch_up(database: Database, settings: Settings, project_id: int | None = None, seconds: float = math.inf) -> None:
    """Returns once the cluster has what is due now, or has failed to take it, or after so long."""
    ends_at = time.monotonic() + seconds
    with database.transaction() as cursor:
        behind = indexes.behind(cursor, project_id)
        last = backlog.last_change(cursor) if behind else 0
    for index in behind:
        while time.monotonic() < ends_at:
            has_worked = database.retrying(partial(_advance, settings.opensearch, index.id))
            with database.snapshot() as cursor:
                now = indexes.get(cursor, index.id)
                if not now or has_worked is False:
                    break
                if now.key != index.key:  # all its pages have become due
                    index, last = now, 2**63 - 1
                if now.role != "dropped" and not backlog.is_due(cursor, now.id, last):
                    break
            time.sleep(0 if has_worked else _POLL_SECONDS)


def ship_rest(cursor: Cursor, settings: OpenSearchSettings, index: ClusterIndex) -> bool:
    """Whether the cluster has every change. If few are left it sends them, and no more come until the commit."""
    lock(cursor, Lock.SHIPPING, index.id)
    if backlog.waiting(cursor, index.id) > _ROWS_PER_BATCH:
        return False
    lock(cursor, Lock.MANIFEST, index.project_id)
    for _ in range(_LAST_BATCHES):
        if not _advance(settings, index.id, cursor):
            break
    return not (backlog.waiting(cursor, index.id) or backlog.refusals(cursor, index.id))


def _advance(settings: OpenSearchSettings, index_id: int, cursor: Cursor) -> bool | None:
    """None if another process has the index."""
    if not try_lock(cursor, Lock.SHIPPING, index_id):
        return None
    if not (index := indexes.get(cursor, index_id)):
        return False
    try:
        return _delete(cursor, settings, index) if index.role == "dropped" else _ship(cursor, settings, index)
    except ClusterUnavailableError as error:
        _note_problem(cursor, index, str(error))
        return False


def _note_problem(cursor: Cursor, index: ClusterIndex, problem: str) -> None:
    is_dropped = index.role == "dropped"
    if index.problem != problem:
        log.warning(
            "%s, since %s",
            "an old index stays in OpenSearch for now" if is_dropped else "the index catches up later",
            problem,
        )
        manifests.touch(cursor, index.project_id)
    indexes.change(
        cursor, index.id, problem=problem, wait_seconds=_DELETION_RETRY_SECONDS if is_dropped else _RETRY_SECONDS
    )


def _delete(cursor: Cursor, settings: OpenSearchSettings, index: ClusterIndex) -> bool:
    """Its rows go first, since they can whether or not the cluster answers."""
    if rows.delete_some(cursor, index.id, _ROWS_PER_DELETION):
        return True
    if settings.url or index.has_knn is not None:
        from silkline.cluster.client import connect
        from silkline.indexing.cluster import sending

        sending.delete_index(connect(settings), index.key)
    indexes.forget(cursor, index.id)
    return True


def _ship(cursor: Cursor, settings: OpenSearchSettings, index: ClusterIndex) -> bool:
    from silkline.cluster.client import RefusedError, connect
    from silkline.indexing.cluster import sending

    cluster = connect(settings)
    if index.has_knn is None:
        has_knn = sending.create_index(cluster, settings, index.key)
        lock(cursor, Lock.MANIFEST, index.project_id)
        indexes.change(cursor, index.id, has_knn=has_knn, wait_seconds=0)
        return True
    if not (due := backlog.oldest_due(cursor, index.id, _ROWS_PER_BATCH, _BYTES_PER_BATCH)):
        return False
    try:
        failures, has_facets = sending.send(cursor, cluster, index, due)
    except RefusedError as error:
        if not error.is_missing_index:
            raise
        log.warning("the cluster lacks the index of project %d, so all its pages are sent again", index.project_id)
        manifests.touch(cursor, index.project_id)
        indexes.start_again(cursor, index.id)
        return True
    manifests.touch(cursor, index.project_id)
    growth = backlog.note_sent(cursor, index.id, [row for row in due if row.url_key not in failures])
    indexes.add_up(cursor, index.id, Tally(faceted=has_facets), growth)
    put_off = []
    for row in due:
        if failure := failures.get(row.url_key):
            is_refused = failure.is_final and row.page_id is not None  # a removal is never given up
            backlog.note_failed(cursor, index.id, row, failure.reason if is_refused else None)
            if is_refused:
                log.warning("OpenSearch refuses %s (%s)", row.url, failure.reason)
            else:
                put_off.append(failure.reason)
    if len(put_off) == len(due):
        _note_problem(cursor, index, f"OpenSearch takes no documents ({put_off[0]}): see its log")
        return False
    indexes.change(cursor, index.id, problem=None, wait_seconds=0)
    return True
