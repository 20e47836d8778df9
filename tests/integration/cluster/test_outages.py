"""While the cluster is down, and once it is back."""

import json

import pytest

from silkline import SilklineError
from silkline.accounts.users import OPERATOR
from silkline.cloud import messages
from silkline.engine import alerting, maintenance
from silkline.engine.proposals import propose
from silkline.indexing.storage import free_storage
from silkline.model.results import CATCHING_UP
from silkline.worker.deadlines import seconds_to_job
from tests.support.cloud import record
from tests.support.cluster_cases import ANIMALS, try_again
from tests.support.site import graph_routes

pytestmark = pytest.mark.xdist_group("opensearch")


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
