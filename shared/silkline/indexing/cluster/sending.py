"""Sends one batch of due rows to the cluster, and looks at what became of each."""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import msgspec

from silkline.cluster.client import Cluster, RefusedError, reason_of
from silkline.config.schema import OpenSearchSettings
from silkline.db import Cursor
from silkline.errors import ClusterUnavailableError
from silkline.index import vector_sets, vectors
from silkline.index.blocks import DamagedIndexError, reporting_damage
from silkline.index.cluster import documents
from silkline.index.cluster.backlog import Due
from silkline.index.cluster.indexes import ClusterIndex, Tally
from silkline.pages import facets

_REQUEST_BYTES, _REQUESTS_AT_ONCE = 2 << 20, 4  # the smallest instances of Amazon's service take 10 MiB in one
_PAUSES = (0, 0.1, 0.3, 1.0)  # before each try of the items that are left
Item = tuple[int, bytes]  # a URL's key, and its lines of a bulk request


class Failure(NamedTuple):
    reason: str
    is_final: bool  # the document itself is at fault


def create_index(cluster: Cluster, settings: OpenSearchSettings, key: str) -> bool:
    """Says whether it takes vectors. Writes go through an alias, which the cluster never makes up by itself."""
    name = cluster.name_of(key)
    for knn in (True, False):
        try:
            cluster.ask("PUT", f"{name}-0", documents.definition(name, settings.shards, settings.replicas, knn=knn))
        except RefusedError as error:
            if "resource_already_exists" in error.reason:
                return "knn" in cluster.ask("GET", f"{name}-0/_settings")[f"{name}-0"]["settings"]["index"]
            if not (knn and "index.knn" in error.reason):
                raise
        else:
            break
    return knn


def delete_index(cluster: Cluster, key: str) -> None:
    cluster.ask("DELETE", f"{cluster.name_of(key)}-0", ignore_unavailable="true")


def send(cursor: Cursor, cluster: Cluster, index: ClusterIndex, due: Sequence[Due]) -> tuple[dict[int, Failure], bool]:
    """Gives the failures by URL key, and whether any page has facets. The rest is searchable when it returns."""
    name, page_ids = cluster.name_of(index.key), [row.page_id for row in due if row.page_id]
    # Before the work of writing documents. Removals alone would also make the cluster create an index that it has lost.
    cluster.ask("GET", f"{name}/_alias")
    labels = {page_id: [*own.extracted, *own.imported] for page_id, own in facets.of(cursor, page_ids).items()}
    passages = _passages(cursor, cluster, index, page_ids) if index.has_knn else {}
    averages = documents.average_lengths(Tally(index.tally))
    failures: dict[int, Failure] = {}

    def written() -> Iterator[Item]:
        for row in due:
            target = {"_id": str(row.url_key), "version": row.due, "version_type": "external"}
            if row.page_id is None:
                yield row.url_key, msgspec.json.encode({"delete": target})
                continue
            try:
                with reporting_damage():
                    document = documents.document_of(index.project_id, row, labels[row.page_id], averages)
            except DamagedIndexError:
                failures[row.url_key] = Failure("its stored words are damaged", is_final=True)
            else:
                lines = [{"index": target}, document | passages.get(row.page_id, {})]
                yield row.url_key, b"\n".join(map(msgspec.json.encode, lines))

    items: Iterable[Item] = written()
    failed: dict[Item, Failure] = {}
    for pause in _PAUSES:
        time.sleep(pause)
        failed = _deliver(cluster, name, items)
        failures |= {key: own for (key, _), own in failed.items() if own.is_final}
        if not (items := [item for item, own in failed.items() if not own.is_final]):
            break
    cluster.ask("POST", f"{name}/_refresh")
    return failures | {key: own for (key, _), own in failed.items()}, any(labels.values())


def _deliver(cluster: Cluster, name: str, items: Iterable[Item]) -> dict[Item, Failure]:
    """The cluster works on some requests while the next are being written."""
    senders = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        replies = [senders.submit(list, _bulk(cluster, name, request)) for request in _requests(items)]
        return dict(pair for reply in replies for pair in reply.result())
    finally:
        senders.shutdown(cancel_futures=True)


def _passages(
    cursor: Cursor, cluster: Cluster, index: ClusterIndex, page_ids: list[int]
) -> dict[int, dict[str, object]]:
    model = vector_sets.get(cursor, index.project_id).model
    found = {}
    with suppress(DamagedIndexError):  # `silkline check` names them
        found = {
            page: own.components for page, own in vectors.of_pages(cursor, page_ids, model).items() if len(own.passages)
        }
    if found:
        dimensions = next(iter(found.values())).shape[1]
        cluster.ask("PUT", f"{cluster.name_of(index.key)}/_mapping", documents.passages_mapping(model, dimensions))
    field = documents.passages_field(model)
    return {page: {field: [{"vector": vector} for vector in own.tolist()]} for page, own in found.items()}


def _requests(items: Iterable[Item]) -> Iterator[list[Item]]:
    request: list[Item] = []
    size = 0
    for key, lines in items:
        if request and size + len(lines) > _REQUEST_BYTES:
            yield request
            request, size = [], 0
        request.append((key, lines))
        size += len(lines)
    if request:
        yield request


def _bulk(cluster: Cluster, name: str, request: list[Item]) -> Iterator[tuple[Item, Failure]]:
    try:
        reply = cluster.send_lines(
            f"{name}/_bulk", (lines for _, lines in request), require_alias="true", timeout="20s"
        )
    except RefusedError as error:
        if error.status == 413 and request[1:]:
            for half in (request[: len(request) // 2], request[len(request) // 2 :]):
                yield from _bulk(cluster, name, half)
        elif error.status in (413, 429):
            reason = "it is larger than the cluster takes in one request" if error.status == 413 else error.reason
            yield from ((item, Failure(reason, error.status == 413)) for item in request)
        else:
            raise
        return
    if len(outcomes := reply.get("items", ())) != len(request):
        raise ClusterUnavailableError("OpenSearch did not answer for each document: check [opensearch] url")
    for item, outcome in zip(request, outcomes, strict=True):
        (said,) = outcome.values()
        status, reason = said.get("status"), reason_of(said.get("error"))
        if "index_not_found_exception" in reason:
            raise RefusedError(404, said["error"])
        # A conflict is with this very version or a later one. Deleting what is not there is no error.
        if "error" in said and status != 409:
            yield item, Failure(reason, is_final=status == 400)
