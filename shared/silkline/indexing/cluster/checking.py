"""Verifies an index in OpenSearch: its rows against the stored pages, and the cluster's documents against its rows."""

import zlib
from collections.abc import Iterator

from silkline.analysis.document import Document
from silkline.cluster.client import Cluster, RefusedError, connect
from silkline.config.schema import OpenSearchSettings
from silkline.db import Cursor
from silkline.index.blocks import DamagedIndexError, reporting_damage
from silkline.index.cluster import backlog, documents, tokens
from silkline.index.cluster.indexes import ClusterIndex

_ROWS_PER_READ, _KEYS_PER_READ = 200, 5000
_LEAST_KEY = -(2**63)


def print_of(page: Document) -> int:
    """It depends on the terms and positions of a page's title and text."""
    return _print(tokens.analysed(page))


def _print(analysed: Document) -> int:
    return zlib.crc32(repr(documents.texts(analysed)).encode())


def read_prints(cursor: Cursor, index: ClusterIndex, prints: dict[int, int]) -> Iterator[str]:
    """Fills in `prints` by page id, and gives the problems."""
    after = _LEAST_KEY
    while True:
        cursor.execute(
            """SELECT url_key, page_id, words, links FROM cluster_pages
               WHERE index_id = %s AND url_key > %s AND words IS NOT NULL ORDER BY url_key LIMIT %s""",
            (index.id, after, _ROWS_PER_READ),
        )
        if not (found := cursor.fetchall()):
            return
        for _, page_id, words, links in found:
            try:
                with reporting_damage():
                    prints[page_id] = _print(tokens.with_links(words, links))
            except DamagedIndexError:
                yield f"the indexed words of page {page_id} are damaged"
        after = found[-1][0]


def in_cluster(cursor: Cursor, settings: OpenSearchSettings, index: ClusterIndex) -> Iterator[str]:
    """Raises if the cluster cannot be asked, which is no damage."""
    for refusal in backlog.refusals(cursor, index.id):
        yield f"OpenSearch refuses {backlog.described(refusal)}"
    if index.has_knn is None:
        return
    try:
        yield from _differences(cursor, connect(settings), index)
    except RefusedError as error:
        if not error.is_missing_index:
            raise
        yield "its index is missing from OpenSearch"


def _differences(cursor: Cursor, cluster: Cluster, index: ClusterIndex) -> Iterator[str]:
    cursor.execute("SELECT coalesce(max(id), 0) FROM pages")
    newest, after = cursor.fetchall()[0][0], _LEAST_KEY  # the cluster goes on changing while the snapshot stands
    while after < 2**63 - 1:
        search = {"query": {"range": {"key": {"gt": after}}}, "sort": ["key"], "size": _KEYS_PER_READ}
        search |= {"stored_fields": "_none_", "docvalue_fields": ["key", "page"], "track_total_hits": False}
        reply = cluster.ask(
            "POST", f"{cluster.name_of(index.key)}/_search", search, allow_partial_search_results="false"
        )
        held = {hit["fields"]["key"][0]: hit["fields"]["page"][0] for hit in reply["hits"]["hits"]}
        last = max(held) if len(held) == _KEYS_PER_READ else 2**63 - 1
        cursor.execute(
            """SELECT url_key, page_id, due IS NULL AND refusal IS NULL FROM cluster_pages
               WHERE index_id = %s AND url_key > %s AND url_key <= %s""",
            (index.id, after, last),
        )
        for key, page_id, is_sent in cursor.fetchall():
            if held.pop(key, 0) < (page_id or 0) and is_sent:
                yield f"page {page_id} is missing from OpenSearch, or is there in an older version"
        yield from (f"page {own} is in OpenSearch but is not stored" for own in held.values() if own <= newest)
        after = last
