"""What is particular to OpenSearch, on a real node. The tests marked `both_backends` have the rest."""

import io
import itertools
import json
import random
from contextlib import closing
from dataclasses import replace

import pytest

from silkline import SilklineError
from silkline.accounts.users import OPERATOR
from silkline.cloud import messages
from silkline.config.schema import OpenSearchSettings
from silkline.engine import alerting, maintenance, pages
from silkline.engine.proposals import propose
from silkline.indexing import indexer, reindexing
from silkline.indexing.cluster import sending, shipping
from silkline.indexing.storage import free_storage
from silkline.model.results import CATCHING_UP
from silkline.query.parsing import MAX_LENGTH
from silkline.search.cluster import candidates
from silkline.worker.deadlines import seconds_to_job
from silkline.worker.tasks import task_step
from tests.support import helpdesk
from tests.support.cloud import record
from tests.support.cluster_fronts import Front, answer, bulk_items, joined
from tests.support.driving import Driver
from tests.support.opensearch import ask
from tests.support.site import graph_routes, hang_up

pytestmark = pytest.mark.xdist_group("opensearch")

ANIMALS = {"a": ("Fox", "the red fox"), "b": ("Wolf", "the grey wolf"), "c": ("Owl", "the grey owl")}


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


def try_again(silk):
    silk.sql("UPDATE cluster_indexes SET retry_at = now()")
    silk.catch_up()


def is_bulk(request):
    return "/_bulk" in request.path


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


def test_an_alert_waits_for_the_cluster_and_misses_nothing(silk, front, serve):
    silk.index(ANIMALS)
    hook = serve({"/": "thanks"})
    silk.set("crawler", allow_private=(hook.host,))
    silk.engine.add_alert("seal", webhook=hook.url())

    def look():
        silk.sql("UPDATE alerts SET due_at = now()")
        alerting.attend_now(silk.installation, 1)
        return len(hook.seen), silk.sql("SELECT problem FROM alerts")[0][0]

    front.go_down()
    silk.index({"d": ("Seal", "the grey seal")})
    assert look() == (0, None)
    front.come_back()
    try_again(silk)
    front.go_down()
    assert look() == (0, "its search failed, and is tried again: OpenSearch is not answering")
    front.come_back()
    assert look() == (1, None)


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


def failing_items(front, errors):
    """`errors` gives, for a word, the statuses with which documents that have it fail in turn."""

    def meddle(request):
        if not is_bulk(request):
            return None
        items = []
        for name, target, document in bulk_items(request.body):
            turns = next((own for word, own in errors.items() if word in json.dumps(document)), iter(()))
            if status := next(turns, None):
                items.append({name: {"status": status, "error": {"type": "made_up", "reason": f"error {status}"}}})
            else:
                items += front.ask("POST", request.path, joined(filter(None, [{name: target}, document])))[0]["items"]
        return answer({"errors": True, "items": items})

    front.meddle = meddle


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


def test_a_request_that_is_too_large_is_split(silk, front):
    too_large = answer({"Message": "Request size exceeded"}, 413)
    front.meddle = lambda request: is_bulk(request) and len(request.body) > 3000 and too_large
    silk.index(ANIMALS | {"long": ("", "the " + " ".join(f"word{number}" for number in range(500)))})
    (refused,) = silk.engine.status().opensearch.refused
    assert (sorted(silk.urls("the")), refused.example) == (["a", "b", "c"], "long")


def test_a_crawl_goes_on_while_the_cluster_is_down_and_searches_get_a_503(silk, front, serve, web, client_of, cli):
    admin, site = client_of("ada"), serve(graph_routes({"/": ["/a"], "/a": []}))
    silk.crawl(site.url())
    site.routes |= graph_routes({"/": ["/a", "/b"], "/a": [], "/b": []})
    front.go_down()
    crawl = cli("crawl", site.url(), "--delay", "0", "--json")
    report = json.loads(crawl.stdout)
    assert (crawl.returncode, report["added"]) == (0, 1)
    assert "become searchable later, since cannot reach OpenSearch" in report["warnings"][-1]

    for path in ("api/search?q=everywhere", "api/suggest?q=every", "api/passages?q=everywhere", "?q=everywhere"):
        reply = web.get(path)
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5"), path
        assert "OpenSearch is not answering" in reply.text and front.host not in reply.text
    call = {"name": "search", "arguments": {"query": "everywhere"}}
    told = web.post("mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).json()["result"]
    assert (told["isError"], told["content"][0]["text"]) == (True, "OpenSearch is unavailable: try again in a moment")
    with pytest.raises(SilklineError, match=f"cannot reach OpenSearch at {front.host}"):
        silk.engine.search("everywhere")
    assert "OpenSearch is not taking the latest changes" in admin.get("projects/default").text
    assert 'silkline_opensearch_failing{project="default"} 1' in admin.get("metrics").text
    proposed = propose(silk.installation, OPERATOR, "default", ["a word"], 10)
    assert "OpenSearch is not answering" in " ".join(proposed.notices)
    assert admin.get("api/page", params={"url": site.url("/b")}).status_code == web.get("healthz").status_code == 200

    front.come_back()
    stale = web.get("api/search?q=everywhere").json()
    assert (stale["total"], stale["notices"]) == (2, [CATCHING_UP])
    assert silk.paths() == ["/", "/a", "/b"], "a command needs no server to catch up"
    assert web.get("api/search?q=everywhere").json()["notices"] == []
    assert maintenance.check(silk.installation).ok


def test_a_project_of_which_the_cluster_has_nothing_yet_is_not_taken_for_empty(silk, front, web):
    front.go_down()
    silk.index(ANIMALS)
    front.come_back()
    assert web.get("api/search?q=fox").status_code == 503
    try_again(silk)
    assert web.get("api/search?q=fox").json()["total"] == 1


def test_a_page_that_was_removed_during_an_outage_is_never_shown(silk, front, web, held):
    silk.index({f"https://a.test/{name}": page for name, page in ANIMALS.items()})
    front.go_down()
    assert silk.engine.remove("https://a.test/b")
    front.come_back()
    found = web.get("api/search?q=grey").json()
    assert ([hit["url"] for hit in found["results"]], found["total"]) == (["https://a.test/c"], 1)
    assert "Wolf" not in web.get("api/suggest?q=wol").json()["suggestions"]
    try_again(silk)
    assert list(held().values()) == [2]


def test_a_deleted_project_takes_its_index_along_even_after_an_outage(silk, front, held):
    for name in ("first", "second", "third"):
        silk.index(ANIMALS, name)
    silk.engine.delete_project("first")
    assert len(held()) == 2
    front.go_down()
    silk.engine.delete_project("second")
    assert silk.sql("SELECT count(*) FROM cluster_pages") == [(3,)]
    front.come_back()
    free_storage(silk.database, silk.installation.settings)
    try_again(silk)
    assert list(held()) == [f"{silk.engine.status('third').opensearch.index}-0"]
    assert silk.sql("SELECT count(*) FROM cluster_indexes") == [(1,)]


@pytest.mark.parametrize("change", [{"a": ("Fox", "the white fox")}, {"a": None}], ids=["a page", "a removal"])
def test_a_lost_index_is_named_and_the_next_change_sends_it_all_again(silk, opensearch, web, held, change):
    silk.index(ANIMALS)
    ask(opensearch, "DELETE", *held())
    assert web.get("api/search?q=owl").status_code == 503
    with pytest.raises(SilklineError, match="`silkline reindex` builds it again"):
        silk.engine.search("wolf")
    assert maintenance.check(silk.installation).problems == ["default: its index is missing from OpenSearch"]
    silk.index(change)
    assert (sorted(silk.urls("grey")), *held().values()) == (["b", "c"], 2 + bool(change["a"]))
    assert maintenance.check(silk.installation).ok


def test_check_finds_what_differs_in_the_cluster_and_repairs_it(silk, opensearch, held):
    silk.index(ANIMALS)
    index = silk.engine.status().opensearch.index
    ((page_id,),) = silk.sql("SELECT id FROM pages WHERE url = 'b'")
    ask(opensearch, "POST", f"{index}/_delete_by_query?refresh=true", {"query": {"term": {"page": page_id}}})
    ask(opensearch, "PUT", f"{index}/_doc/stray?refresh=true", {"key": 1, "page": 0})
    silk.sql("UPDATE cluster_pages SET words = 'junk' WHERE page_id = %s", page_id - 1)
    problems = " ".join(maintenance.check(silk.installation).problems)
    assert f"page {page_id} is missing from OpenSearch" in problems and "page 0 is in OpenSearch but is not" in problems
    assert f"the indexed words of page {page_id - 1} are damaged" in problems
    maintenance.repair(silk.installation, "default")
    silk.catch_up()
    assert (maintenance.check(silk.installation).ok, len(silk.urls("the")), *held().values()) == (True, 3, 3)


def restored_copy(silk, database, **settings):
    file = io.BytesIO()
    maintenance.back_up(silk.installation, file.write)
    copy = Driver(replace(silk.installation.settings, database=database, **settings))
    maintenance.restore(copy.installation, io.BytesIO(file.getvalue()))
    return copy


def test_a_restored_copy_gets_indexes_of_its_own(silk, new_database, held):
    silk.index(ANIMALS)
    silk.index({"a": ("", "gone")}, "emptied")
    silk.index({"a": None}, "emptied")
    original, copy = held(), restored_copy(silk, new_database())
    with copy.engine:
        assert sorted(copy.urls("grey")) == ["b", "c"]
        assert copy.urls("gone", project="emptied") == []
        copy.index({"b": None, "d": ("", "grey seal")})
        assert (sorted(copy.urls("grey")), sorted(silk.urls("grey"))) == (["c", "d"], ["b", "c"])
        assert original.items() < held().items()
        silk.engine.delete_project("default")
        assert (sorted(copy.urls("grey")), maintenance.check(copy.installation).ok) == (["c", "d"], True)


def test_a_backup_opens_where_there_is_no_cluster(silk, new_database, held):
    silk.index(ANIMALS)
    search = replace(silk.installation.settings.search, backend="embedded")
    copy = restored_copy(silk, new_database(), search=search, opensearch=OpenSearchSettings())
    with copy.engine:
        with pytest.raises(SilklineError, match="move it to the embedded index with `silkline reindex`"):
            copy.urls("grey")
        pages.reindex(copy.installation, "default")
        copy.catch_up()
        try_again(copy)
        assert (sorted(copy.urls("grey")), pages.backlog(copy.installation, "default")) == (["b", "c"], 0)
    assert list(held().values()) == [3]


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


def test_the_functions_catch_up_by_the_clock_and_end_a_move(silk, front, cloud, serve, held):
    def run_when_due():
        with silk.database.snapshot() as cursor:
            assert seconds_to_job(cursor) is not None
        assert silk.sql("DELETE FROM wakeups WHERE name = 'clock' RETURNING true"), "a wake-up is on its way"
        silk.sql("UPDATE cluster_indexes SET retry_at = now()")
        cloud.deliver([record(messages.WAKE)])
        cloud.run_started()

    front.go_down()
    cloud.call("seed", {"url": serve(graph_routes({"/": ["/a"], "/a": []})).url()})
    cloud.run()
    front.come_back()
    run_when_due()
    assert list(held().values()) == [2]
    before = held()
    cloud.call("admin", {"operation": "reindex", "arguments": {"project": "default"}})
    cloud.run_started()
    silk.sql("UPDATE cluster_indexes SET retry_at = now()")
    cloud.deliver([record(messages.WAKE)])
    cloud.run_started()
    assert (silk.paths(), list(held().values())) == (["/", "/a"], [2]) and held() != before
    with silk.database.snapshot() as cursor:
        assert seconds_to_job(cursor) is None, "or a database that pauses would never sleep"
