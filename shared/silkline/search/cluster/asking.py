"""One search's access to some live indexes: what PostgreSQL knows of them, and requests to the cluster."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext

from silkline.analysis.stemming import stemming_language
from silkline.analysis.variants import language_code
from silkline.cluster.client import Cluster, Json, RefusedError
from silkline.db import Cursor
from silkline.errors import ClusterUnavailableError, SearchTooCostlyError
from silkline.index import deadline
from silkline.index.cluster.documents import average_lengths
from silkline.index.cluster.indexes import ClusterIndex, Tally
from silkline.search.cluster.clauses import Clauses

# So much waiting does not count against a search's time, since a node that has just started is slow for any query.
_GRACE_SECONDS = 3.0
_PATIENCE_SECONDS = 8  # beyond the search's own time, before a silent cluster is given up
_SEARCHES_PER_REQUEST = 200
_TOO_MUCH = (
    "too_many_clauses",
    "too_many_nested_clauses",
    "too_complex",
    "too_many_buckets",
    "has exceeded",
    "expanded",
)


class View:
    def __init__(
        self, cursor: Cursor, cluster: Cluster, indexes: Sequence[ClusterIndex], key: object, seconds: float
    ) -> None:
        """`key` changes whenever their documents do. `seconds` is a search's time."""
        self.cursor, self.key, self._cluster, self._seconds = cursor, key, cluster, seconds
        self.indexes = {own.project_id: own for own in indexes}
        self.tally = Tally(sum((Counter(own.tally) for own in indexes), Counter()))
        self.size = sum(own.documents for own in indexes)
        self.languages = self.tally.of("language")
        stemmers = sorted({stemming_language(own) for own in self.languages}) or [""]
        self.clauses = Clauses(stemmers, average_lengths(self.tally))
        self._grace = _GRACE_SECONDS

    def preferred_locale(self, languages: Sequence[str]) -> int:
        """The first of these that the index has, or else its commonest. English wins a near tie."""
        pages = {int(code): count for code, count in self.tally.of("locale").items()}
        weights = {code: count * (2 if code == language_code("en") else bool(code)) for code, count in pages.items()}
        commonest = min(weights, key=lambda code: (-weights[code], code), default=0)
        return next((code for code in map(language_code, languages) if code in pages), commonest)

    def ask(self, searches: Sequence[Json]) -> list[Json]:
        """Their replies, each whole: what only some of the shards answer is an error."""
        replies: list[Json] = []
        for first in range(0, len(searches), _SEARCHES_PER_REQUEST):
            deadline.check()
            began = time.monotonic()
            with deadline.paused() if self._grace > 0 else nullcontext():
                replies += map(self._checked, self._send(searches[first : first + _SEARCHES_PER_REQUEST]))
            self._grace -= time.monotonic() - began
        return replies

    def _send(self, searches: Sequence[Json]) -> list[Json]:
        names = ",".join(self._cluster.name_of(own.key) for own in self.indexes.values())
        header = json.dumps({"index": names, "allow_partial_search_results": False}).encode()
        limit = {"timeout": f"{(self._seconds + max(self._grace, 0)) * 1000:.0f}ms"}
        lines = (line for own in searches for line in (header, json.dumps(own | limit).encode()))
        replies = self._cluster.send_lines("_msearch", lines, self._seconds + _PATIENCE_SECONDS).get("responses", ())
        if len(replies) != len(searches):
            raise ClusterUnavailableError("OpenSearch did not answer the search: check [opensearch] url")
        return list(replies)

    def _checked(self, reply: Json) -> Json:
        said = json.dumps(reply["error"]) if "error" in reply else ""
        if reply.get("timed_out") or "Time exceeded" in said:
            raise SearchTooCostlyError(
                f"the search took over {self._seconds:g} s ([limits] search_seconds): use fewer or rarer words"
            )
        if any(sign in said for sign in _TOO_MUCH):
            raise SearchTooCostlyError(
                "the query is more than OpenSearch takes: use fewer or shorter words and phrases"
            )
        if said:
            raise RefusedError(reply.get("status", 500), reply["error"])
        if reply["_shards"]["successful"] < reply["_shards"]["total"]:
            raise ClusterUnavailableError("a part of the index is not available in OpenSearch: check its nodes")
        return reply
