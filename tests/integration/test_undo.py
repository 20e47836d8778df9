"""`silkline undo`: the state before the last crawl, and what earlier ones removed."""

import json
import random

import pytest

from silkline import SilklineError
from silkline.accounts.users import OPERATOR
from silkline.engine import maintenance, undo
from silkline.indexing.storage import free_storage
from tests.support.site import essay, graph_routes, html, random_graph, redirect, reply

pytestmark = pytest.mark.both_backends


def state(silk):
    rows = {row["url"]: (row["title"], row["text"], row["date"], row["cited_links"]) for row in silk.rows("default")}
    return rows, {hit.url: round(hit.score, 4) for hit in silk.engine.search("everywhere", limit=1000).results}


@pytest.fixture
def site(silk, serve):
    site = serve(graph_routes({"/": ["/a", "/b"], "/a": ["/a1"], "/a1": [], "/b": []}))
    silk.crawl(site.url())
    return site


@pytest.mark.parametrize("seed", range(5))
def test_undo_brings_back_the_state_before_the_last_crawl(silk, serve, seed):
    rng = random.Random(seed)
    graph = random_graph(rng, 25)
    site = serve(graph_routes(graph))
    silk.crawl(site.url())
    for round in range(2):
        before = state(silk)
        for path in rng.sample(sorted(graph)[1:], 8):
            new = f"{path}-{round}"
            site.routes[new] = html("everywhere new")
            site.routes[path] = rng.choice(
                [
                    reply("", 404),
                    redirect(new),
                    html("everywhere", graph[path], head="<meta name=robots content=noindex>"),
                    html(f"everywhere {essay(new, 9)}", [*graph[path], new]),
                ]
            )
        site.routes["/"] = html(f"everywhere own0 round{round}", graph["/"])
        silk.crawl(site.url(), depth=rng.choice([None, 3]))
    after = state(silk)
    silk.engine.undo()
    assert state(silk) == before != after
    assert maintenance.check(silk.installation).problems == []
    assert silk.sql("SELECT count(*) FROM bodies WHERE hash NOT IN (SELECT body_hash FROM pages)") == [(0,)]


def test_the_next_crawl_finds_the_site_as_it_is(silk, site):
    del site.routes["/a"]
    assert silk.crawl(site.url()).removed == 2
    done = silk.engine.undo()
    assert (done.run, done.restored, done.removed, len(silk.paths())) == (2, 2, 0, 4)
    assert (silk.crawl(site.url()).removed, silk.paths()) == (2, ["/", "/b"])


def test_what_was_removed_can_come_back_for_thirty_days(silk, site):
    del site.routes["/b"]
    silk.crawl(site.url())
    for edit in ("once", "twice"):
        silk.pass_time(days=14)
        site.routes["/a1"] = html(f"everywhere own2 {edit}")
        silk.crawl(site.url())
    assert [silk.engine.undo().run for _ in range(2)] == [4, 2]
    assert (silk.paths(), silk.paths("once")) == (["/", "/a", "/a1", "/b"], ["/a1"])
    with pytest.raises(SilklineError, match="nothing to undo"):
        silk.engine.undo()


def test_after_thirty_days_nothing_is_left(silk, site):
    silk.crawl(site.url(), depth=1)
    silk.pass_time(days=30)
    with pytest.raises(SilklineError, match="nothing to undo"):
        silk.engine.undo()
    silk.crawl(site.url(), depth=1)
    assert silk.sql("SELECT count(*) FROM page_changes UNION ALL SELECT count(*) FROM urls") == [(0,), (1,)]


def test_remove_stays_final(silk, site):
    silk.crawl(site.url(), depth=1)
    silk.engine.remove(site.url("/a"))
    silk.engine.remove(site.url("/a"), undo=True)
    assert silk.sql("SELECT count(*) FROM page_changes WHERE url = %s", site.url("/a")) == [(0,)]
    silk.engine.undo()
    assert silk.paths() == ["/", "/a1", "/b"]


def test_a_page_imported_since_is_left_alone(silk, site):
    del site.routes["/b"]
    silk.crawl(site.url())
    silk.index({site.url("/b"): ("", "imported")})
    silk.engine.undo()
    assert silk.paths("imported") == ["/b"]


def test_a_running_crawl_is_not_undone(silk, site):
    silk.begin(site.url())
    with pytest.raises(SilklineError, match="is running"):
        silk.engine.undo()


def test_history_holds_each_version_once(silk, serve):
    site = serve({"/": html("wolf first")})
    silk.engine.create_project("study", urls=site.url(), query="wolf", scope="host", delay=0)
    silk.run("study")
    site.routes["/"] = html("wolf second")
    silk.run("study")
    silk.engine.undo("study")
    site.routes["/"] = html("wolf first")
    silk.run("study")
    texts = [[row["text"] for row in silk.rows("study", run=run)] for run in (1, 2, 3)]
    assert texts == [["wolf first"], ["wolf second"], ["wolf first"]]


@pytest.fixture
def shrunk(silk, site):
    del site.routes["/b"]
    silk.crawl(site.url())
    return site


def test_the_command(silk, cli, shrunk):
    assert json.loads(cli("undo", "--json").stdout) == {"run": 2, "restored": 1, "removed": 0, "made_private": False}
    assert silk.engine.why(shrunk.url("/b")).reason.endswith("since `silkline undo` brought it back")
    assert cli("undo").returncode == 1


def test_the_route_is_for_those_who_manage_the_project(silk, web, client_of, shrunk):
    admin, other, path = client_of("ann"), client_of("bob"), "api/projects/default/undo"
    refused = [web.post(path), other.post(path), admin.post(f"{path}?run=1")]
    assert [own.status_code for own in refused] == [401, 403, 400]
    assert admin.post(f"{path}?run=2").json()["restored"] == 1
    silk.catch_up()
    assert "/b" in silk.paths()
    silk.begin()
    assert admin.post(path).status_code == 400


def test_on_lambda_the_jobs_function_does_it(silk, shrunk, cloud):
    undo.begin(silk.installation, OPERATOR, "default")
    cloud.call("jobs")
    cloud.call("index")
    assert "/b" in silk.paths()


def test_old_changes_are_freed_with_no_crawl(silk, shrunk):
    for days, left in ((29, 1), (1, 0)):
        silk.pass_time(days=days)
        free_storage(silk.database, silk.installation.settings)
        assert silk.sql("SELECT count(*) FROM page_changes") == [(left,)]


def test_text_that_went_before_publishing_comes_back_private(silk, serve):
    site = serve(graph_routes({"/": ["/secret"], "/secret": []}))
    silk.crawl(site.url(), auth="ann:secret")
    silk.crawl(site.url(), exclude="*/secret")
    silk.engine.set_project("default", published=True)
    assert silk.engine.undo().made_private
    assert not silk.engine.project("default").published


def test_the_cache_serves_nothing_that_was_undone(silk, site):
    site.routes |= {"/b": html("everywhere own3 edited", ["/new"]), "/new": html("everywhere")}
    silk.crawl(site.url())
    silk.engine.undo()
    silk.sql("UPDATE urls SET shareable = true")
    silk.crawl(site.url(), project="other")
    assert (silk.paths("edited", project="other"), "/new" in silk.paths(project="other")) == (["/b"], True)
