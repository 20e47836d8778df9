"""Servers on loopback that stand before a real OpenSearch node, and add what a test needs to it."""

import json

import numpy as np
import urllib3

from tests.support.site import Site, hang_up, reply


def answer(body, status=200):
    return reply(json.dumps(body), status, Content_Type="application/json")


def lines_of(body):
    return [json.loads(line) for line in body.splitlines()]


def joined(lines):
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def bulk_items(body):
    """Each action's name, its target, and its document or None."""
    lines = iter(lines_of(body))
    return [(name, target, next(lines) if name == "index" else None) for own in lines for name, target in own.items()]


class Front(Site):
    """It passes requests on, unless `meddle(request)` gives a route to answer with."""

    def __init__(self, node, tls=None):
        super().__init__(fallback=lambda _: self._route, tls=tls)
        self._node, self._pool = node, urllib3.PoolManager(maxsize=8)
        self.meddle = lambda request: None

    def go_down(self):
        self.meddle = lambda request: hang_up

    def come_back(self):
        self.meddle = lambda request: None

    def _route(self, request):
        (self.meddle(request) or self.passed_on(request))(request)

    def ask(self, method, path, body, kind="application/json"):
        response = self._pool.request(method, self._node + path, body=body or None, headers={"Content-Type": kind})
        return response.json(), response.status

    def passed_on(self, request, body=None):
        return answer(*self.ask(request.command, request.path, body or request.body, request.headers["Content-Type"]))


class KnnFront(Front):
    """Stands in for the k-NN plugin, by an exact search. It takes only the forms in the plugin's documentation."""

    def __init__(self, node):
        super().__init__(node)
        self._dimensions, self._vectors = {}, {}

    def passed_on(self, request, body=None):
        index, _, action = request.path.partition("?")[0][1:].partition("/")
        if request.command == "PUT" and not action:
            definition = json.loads(request.body)
            assert definition["settings"]["index"].pop("knn") is True
            body = json.dumps(definition)
        elif action == "_mapping":
            body = json.dumps(self._mapping(index, json.loads(request.body)))
        elif action == "_bulk":
            for _, target, document in bulk_items(request.body):
                self._keep(index, int(target["_id"]), document or {})
        elif index == "_msearch":
            lines = lines_of(request.body)
            for header, search in zip(lines[::2], lines[1::2], strict=True):
                if "nested" in search["query"]:
                    search["query"] = self._nearest(header["index"], **search["query"]["nested"])
            body = joined(lines)
        return super().passed_on(request, body)

    def _mapping(self, index, mapping):
        ((field, nested),) = mapping["properties"].items()
        vector = nested["properties"]["vector"]
        self._dimensions[index, field] = vector.pop("dimension")
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
        assert vector == {"type": "knn_vector", "data_type": "byte", "method": method}
        nested["properties"]["vector"] = {"type": "byte", "index": False, "doc_values": False}
        return mapping

    def _keep(self, index, key, document):
        for (own, field), dimensions in self._dimensions.items():
            if own == index:
                vectors = [_checked(passage["vector"], dimensions) for passage in document.get(field, ())]
                self._vectors[index, field, key] = vectors

    def _nearest(self, indexes, path, query, score_mode, ignore_unmapped):
        wanted = query["knn"][f"{path}.vector"]
        assert (score_mode, ignore_unmapped) == ("max", True)
        assert wanted.keys() <= {"vector", "k", "filter"} and 1 <= wanted["k"] <= 10_000
        listing = {"query": wanted.get("filter", {"match_all": {}}), "size": 10_000, "docvalue_fields": ["page"]}
        found = []
        for index in (own for own in indexes.split(",") if (own, path) in self._dimensions):
            asked, scores = _checked(wanted["vector"], self._dimensions[index, path]), {}
            for hit in self.ask("POST", f"/{index}/_search", json.dumps(listing))[0]["hits"]["hits"]:
                if vectors := self._vectors.get((index, path, int(hit["_id"]))):
                    scores[hit["fields"]["page"][0]] = (1 + float(max(own @ asked for own in vectors))) / 2
            found += sorted(scores.items(), key=lambda item: -item[1])[: wanted["k"]]
        parts = [{"constant_score": {"filter": {"term": {"page": page}}, "boost": score}} for page, score in found]
        return {"bool": {"should": parts}} if parts else {"match_none": {}}


def _checked(vector, dimensions):
    assert len(vector) == dimensions and any(vector)
    assert all(type(own) is int and -128 <= own <= 127 for own in vector)
    return np.array(vector) / np.linalg.norm(vector)
