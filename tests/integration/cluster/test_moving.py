"""Moving a project between back ends."""

import itertools
import random

import pytest

from silkline import SilklineError
from silkline.engine import maintenance, pages
from silkline.indexing import indexer, reindexing
from silkline.indexing.cluster import shipping
from silkline.worker.tasks import task_step
from tests.support import helpdesk
from tests.support.cluster_cases import ANIMALS, failing_items, try_again

pytestmark = pytest.mark.xdist_group("opensearch")


@pytest.mark.parametrize(
    ("source", "target"), [("embedded", "opensearch"), ("opensearch", "embedded"), ("opensearch", "opensearch")]
)
def test_every_search_during_a_move_has_every_page_and_change(silk, held, monkeypatch, source, target):
    monkeypatch.setattr(reindexing, "_PAGES_PER_TASK", 4)
    monkeypatch.setattr(shipping, "_ROWS_PER_BATCH", 7)
    rng, versions, settings = random.Random(3), itertools.count(), lambda: silk.installation.settings
    truth = {f"doc{number}": "first" for number in range(20)}
    silk.set("search", backend=source)
    silk.index({url: ("", f"everywhere {word}") for url, word in truth.items()})
    silk.set("search", backend=target)
    assert pages.reindex(silk.installation, "default") == {"pages": 20}
    steps = 0
    while (status := silk.engine.status()).moving_to:
        assert (status.backend, status.moving_to) == (source, target)
        url, word = f"doc{rng.randrange(25)}", rng.choice([None, f"later{next(versions)}"])
        truth[url] = word
        silk.put({url: word and ("", f"everywhere {word}")})
        assert (steps := steps + 1) < 50, "the move does not end"
        for step in (silk.index_only, lambda: task_step(silk.database, settings())):
            step()
            assert sorted(silk.urls("everywhere")) == sorted(filter(truth.get, truth))
            assert not word or silk.urls(word) == [url]
    try_again(silk)
    assert steps > 5 and silk.engine.status().backend == target
    assert sorted(silk.urls("first")) == sorted(url for url, word in truth.items() if word == "first")
    assert list(held().values()) == [len(list(filter(None, truth.values())))] * (target == "opensearch")
    assert bool(silk.sql("SELECT id FROM segments")) == (target == "embedded")
    assert maintenance.check(silk.installation).ok


@pytest.mark.parametrize("changes", [1, 7])
def test_a_move_waits_for_what_changed_while_its_pages_were_being_sent(silk, monkeypatch, changes):
    monkeypatch.setattr(shipping, "_ROWS_PER_BATCH", 2)
    silk.set("search", backend="embedded")
    silk.index({f"doc{number}": ("", "everywhere early") for number in range(4 + changes)})
    silk.set("search", backend="opensearch")
    pages.reindex(silk.installation, "default")
    settings = silk.installation.settings
    while task_step(silk.database, settings):
        pass
    silk.put({f"doc{number}": ("", "everywhere late") for number in range(changes)})
    indexer.index_step(silk.database)
    while silk.engine.status().moving_to:
        assert task_step(silk.database, settings) or shipping.ship_step(silk.database, settings)
        assert (len(silk.urls("early")), len(silk.urls("late"))) == (4, changes)


def test_the_command_moves_a_crawled_project_there_and_back_with_the_same_results(silk, cli, serve, held):
    def results():
        found = silk.engine.search("warehouse order", match="any", facets=True)
        return found.facets, [(hit.url, hit.snippet, round(hit.score, 3)) for hit in found.results]

    silk.set("search", backend="embedded")
    silk.crawl(serve(helpdesk.routes()).url())
    before = results()
    for backend, indexes in (("opensearch", 1), ("embedded", 0)):
        assert cli("reindex", SILKLINE_SEARCH_BACKEND=backend).returncode == 0
        assert (silk.engine.status().backend, len(held()), results()) == (backend, indexes, before)


def test_a_move_outlasts_an_outage_and_can_be_called_off(silk, front, held):
    silk.set("search", backend="embedded")
    silk.index(ANIMALS)
    silk.set("search", backend="opensearch")
    front.go_down()
    with pytest.raises(SilklineError, match="cannot reach OpenSearch"):
        pages.reindex(silk.installation, "default")
    for ending in ("embedded", "opensearch"):
        front.come_back()
        silk.set("search", backend="opensearch")
        pages.reindex(silk.installation, "default")
        front.go_down()
        silk.catch_up()
        with pytest.raises(SilklineError, match="run the command again"):
            pages.backlog(silk.installation, "default")
        assert sorted(silk.urls("grey")) == ["b", "c"]
        front.come_back()
        silk.set("search", backend=ending)
        pages.reindex(silk.installation, "default")
        assert bool(silk.sql("SELECT id FROM tasks")) == (ending == "embedded"), "no page is read a second time"
        try_again(silk)
        assert (silk.engine.status().backend, sorted(silk.urls("grey"))) == (ending, ["b", "c"])
    assert list(held().values()) == [3]


def test_a_move_does_not_end_while_the_cluster_refuses_a_page(silk, front):
    silk.set("search", backend="embedded")
    silk.index(ANIMALS)
    silk.set("search", backend="opensearch")
    failing_items(front, {"wolf": iter([400])})
    pages.reindex(silk.installation, "default")
    silk.catch_up()
    with pytest.raises(SilklineError, match=r"refuses b .* stays where it is"):
        pages.backlog(silk.installation, "default")
    assert (silk.engine.status().backend, silk.urls("wolf")) == ("embedded", ["b"])
    pages.reindex(silk.installation, "default")
    silk.catch_up()
    assert (silk.engine.status().backend, silk.urls("wolf")) == ("opensearch", ["b"])
