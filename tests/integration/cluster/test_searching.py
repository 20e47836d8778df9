"""Where a search meets the limits of the cluster."""

import pytest

from silkline.query.parsing import MAX_LENGTH
from silkline.search.cluster import candidates
from tests.support import helpdesk
from tests.support.cluster_cases import ANIMALS

pytestmark = pytest.mark.xdist_group("opensearch")


@pytest.mark.parametrize("shape", ["w{}", "w{0}-w{0}", '"w{} runs"', "title:w{}", "-w{}", "w{} OR", "site:a{}.test"])
def test_the_longest_queries_are_answered_or_refused_and_never_taken_for_an_outage(silk, web, shape):
    silk.index({"a": ("Runs", " runs ".join(f"w{number}" for number in range(1000)))})
    query = " ".join(["runs", *map(shape.format, range(500))])[:MAX_LENGTH].rpartition(" ")[0]
    for rank in ("auto", "tfidf"):
        reply = web.get("api/search", params={"q": query, "rank": rank})
        assert reply.status_code in (200, 422), reply.text


def test_results_go_on_past_the_window_of_the_cluster(silk, monkeypatch):
    silk.index({f"doc{number}": ("", "wolf " * (1 + number % 9) + "den") for number in range(150)})
    usual = silk.urls("wolf")
    monkeypatch.setattr(candidates, "WINDOW", 25)
    assert [url for offset in range(0, 150, 40) for url in silk.urls("wolf", limit=40, offset=offset)] == usual
    assert len(set(usual)) == 150


def test_one_search_covers_projects_on_both_back_ends(silk):
    silk.index(ANIMALS, "there")
    silk.set("search", backend="embedded")
    silk.index({"d": ("Seal", "the grey seal")}, "here")
    assert [silk.engine.status(name).backend for name in ("there", "here")] == ["opensearch", "embedded"]
    paged = [url for offset in range(4) for url in silk.urls("grey", project="*", limit=1, offset=offset)]
    assert paged == silk.urls("grey", project="*") and sorted(paged) == ["b", "c", "d"]
    found = silk.engine.search("grey seal", project="*", facets=True)
    assert (found.total, found.relaxed, found.facets["filetype"][0].count) == (1, False, 1)
    assert silk.engine.search("wolv", project="*").suggestion == "wolf"
    assert {"grey seal", "grey wolf"} & set(silk.engine.suggest("grey se", project="*")) == {"grey seal"}


def test_without_the_plugin_meaning_only_orders_and_says_so(silk, serve, model, command):
    silk.set("search", model=model)
    site = serve(helpdesk.routes())
    silk.crawl(site.url())
    silk.engine.embed()
    found = silk.engine.search("warehouse money back", rank="meaning", explain=True)
    assert found.notices == [
        "OpenSearch has no k-NN plugin, so meaning only orders the pages that have some of the words."
    ]
    assert (found.results[0].url, found.results[0].explanation[1].name) == (site.url("/refunds"), "by meaning")
    assert silk.engine.search("dog").total == 0
    assert "has no k-NN plugin" in command("status").output
