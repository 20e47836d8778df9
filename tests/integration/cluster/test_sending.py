"""Bulk requests, and their failed items."""

import itertools

import pytest

from silkline.engine import maintenance, pages
from silkline.indexing.cluster import sending
from tests.support.cluster_cases import ANIMALS, failing_items, is_bulk, try_again
from tests.support.cluster_fronts import answer, bulk_items
from tests.support.site import hang_up

pytestmark = pytest.mark.xdist_group("opensearch")


def test_pages_go_in_bulk_and_a_repeated_or_late_request_changes_nothing(silk, front, held):
    sent = []
    front.meddle = lambda request: sent.append((request.path, request.body)) if is_bulk(request) else None
    silk.index({f"doc{number}": ("", "early") for number in range(50)})
    assert [len(bulk_items(body)) for _, body in sent] == [50]
    silk.index({"doc0": ("", "late"), "doc1": None})
    for path, body in sent[::-1]:
        front.ask("POST", f"{path}&refresh=true", body)
    assert (silk.urls("late"), len(silk.urls("early")), *held().values()) == (["doc0"], 48, 49)
    assert maintenance.check(silk.installation).ok


def test_a_request_whose_answer_is_lost_is_sent_again(silk, front, held):
    front.meddle = lambda request: is_bulk(request) and front.passed_on(request) and hang_up
    silk.index(ANIMALS)
    assert silk.engine.status().opensearch.waiting == 3
    front.come_back()
    try_again(silk)
    status = silk.engine.status()
    assert (status.documents, status.indexing, status.opensearch.problem, *held().values()) == (3, 0, None, 3)


@pytest.mark.parametrize("request_bytes", [1, 10**6], ids=["several requests at once", "one request"])
def test_each_item_that_fails_is_tried_again_or_reported_and_holds_up_no_other(
    silk, front, command, monkeypatch, request_bytes
):
    monkeypatch.setattr(sending, "_REQUEST_BYTES", request_bytes)
    failing_items(front, {"fox": iter([429, 503]), "wolf": itertools.repeat(400), "owl": itertools.repeat(429)})
    silk.index(ANIMALS | {"d": ("Cat", "the black cat")})
    assert sorted(silk.urls("the")) == ["a", "d"]
    said = command("status").output
    assert "1 change yet to reach OpenSearch, since OpenSearch takes no documents (made_up, error 429)" in said
    assert "1 × refused by OpenSearch (made_up, error 400), such as b" in said
    assert maintenance.check(silk.installation).problems == ["default: OpenSearch refuses b (made_up, error 400)"]
    front.come_back()
    try_again(silk)
    assert sorted(silk.urls("the")) == ["a", "c", "d"]
    pages.reindex(silk.installation, "default")
    silk.catch_up()
    assert (len(silk.urls("the")), silk.engine.status().opensearch.refused) == (4, [])


def test_a_request_that_is_too_large_is_split(silk, front):
    too_large = answer({"Message": "Request size exceeded"}, 413)
    front.meddle = lambda request: is_bulk(request) and len(request.body) > 3000 and too_large
    silk.index(ANIMALS | {"long": ("", "the " + " ".join(f"word{number}" for number in range(500)))})
    (refused,) = silk.engine.status().opensearch.refused
    assert (sorted(silk.urls("the")), refused.example) == (["a", "b", "c"], "long")
