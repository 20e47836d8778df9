"""What is particular to OpenSearch, on a real node. The tests marked `both_backends` have the rest."""

from contextlib import closing
from dataclasses import replace

import pytest

from silkline.indexing.cluster import sending
from tests.support.cluster_fronts import Front
from tests.support.opensearch import ask


@pytest.fixture
def backend():
    return "opensearch"


@pytest.fixture
def front(opensearch):
    with closing(Front(opensearch)) as own:
        yield own


@pytest.fixture
def cluster(cluster, front):
    return replace(cluster, url=(front.origin,))


@pytest.fixture
def held(opensearch, cluster):
    """How many documents each of this test's indexes has, as the node itself says."""

    def counts():
        names = ask(opensearch, "GET", f"{cluster.prefix}*/_alias")
        return {name: ask(opensearch, "GET", f"{name}/_count")["count"] for name in names}

    return counts


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(sending, "_PAUSES", (0, 0, 0))
