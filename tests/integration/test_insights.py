"""What visitors search for and click, from the request to the report."""

import csv
import io
import json
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from silkline.accounts.users import OPERATOR
from silkline.cli.insights import insights as command
from silkline.cloud.installation import Deployment, deployment
from silkline.engine import insights, mending, recording
from silkline.engine.installation import Installation
from silkline.projects.insights import counting
from silkline.projects.insights.events import Event
from silkline.web.app import create_app
from tests.support import helpdesk
from tests.support.cloud import context
from tests.support.driving import wait_for

SITE = "http://a.test"
PAGES = {SITE + path: page for path, page in helpdesk.PAGES.items()}
TABLES = ("search_events", "search_days", "search_queries", "search_clicks")


@pytest.fixture
def silk(silk):
    silk.index(PAGES)
    return silk


def search(client, *queries, **params):
    for query in queries:
        assert client.get("api/search", params={"q": query, **params}).status_code == 200


def click(client, query, path, position=1, **params):
    sent = {"q": query, "url": SITE + path, "position": position, **params}
    return client.post("api/click", params=sent, data="PING", headers={"Content-Type": "text/ping"})


def report(silk, name="default", **options):
    silk.installation.recorder.flush()
    return insights.report(silk.installation, OPERATOR, name, **options)


def counts(rows):
    return {row.query: row.count for row in rows}


def settle(silk):
    silk.installation.recorder.flush()
    silk.sql("UPDATE search_events SET at = at - 40")
    counting.tidy(silk.database, silk.installation.settings.insights.days)


def sizes(silk):
    return [silk.sql(f"SELECT count(*) FROM {table}")[0][0] for table in TABLES]


def lambda_search(app, query):
    request = {"httpMethod": "GET", "resourcePath": "/api/search", "path": "/api/search"}
    event = {"requestContext": request, "headers": {}, "multiValueQueryStringParameters": {"q": [query]}}
    return app(event | dict.fromkeys(("pathParameters", "stageVariables", "body")), context())["statusCode"]


def test_searches_and_clicks_become_lists_and_files(silk, web, client_of, tmp_path, monkeypatch):
    hostile = '=cmd|"<script>zzz</script>'
    search(web, "w", "wa", "ware", "warehouse", "Shops", "shops", "SHOPS", "zebra", "zebra", hostile, "", "\0")
    search(web, "parcles", correct="true")
    search(web, "shops", offset=1)
    search(web, "shops", limit=0)
    silk.engine.search("shops")
    first = web.get("?q=leash")
    web.get("?q=leash&sort=date", headers={"Referer": first.url})
    assert click(web, "warehouse", "/refunds#top", 2).json() == {"done": True}
    wait_for(lambda: insights.report(silk.installation, OPERATOR, "default").clicks)  # with no flush

    fresh = report(silk)
    assert counts(fresh.top) == {"shops": 3, "zebra": 2, "warehouse": 1, "leash": 1, "parcles": 1, hostile: 1}
    assert counts(fresh.no_results) == {"zebra": 2, hostile: 1}
    assert counts(fresh.no_clicks) == {"shops": 3, "leash": 1, "parcles": 1}
    assert counts(fresh.inexact) == {"parcles": 1}
    assert [vars(own) for own in fresh.positions] == [{"position": 2, "count": 1}]
    assert (len(fresh.trend), fresh.searches, sum(day.no_results for day in fresh.trend)) == (90, 9, 3)
    settle(silk)
    assert (sizes(silk)[0], report(silk).top, report(silk).no_clicks) == (0, fresh.top, fresh.no_clicks)
    click(web, "Leash", "/pets")  # long after its search
    assert "leash" not in counts(report(silk).no_clicks)

    admin = client_of("admin")
    assert admin.get("api/projects/default/insights?limit=1").json()["top"] == [{"query": "shops", "count": 3}]
    assert [admin.get(f"api/projects/default/insights?{bad}").status_code for bad in ("days=0", "limit=5000")] == [
        400
    ] * 2
    sheet = admin.get("api/projects/default/searches.csv").content
    rows = list(csv.reader(io.StringIO(sheet.decode("utf-8-sig"))))
    assert (rows[1], rows[3][0]) == (["shops", "3", "0", "0", "0"], "'" + hostile)
    page = admin.get("projects/default/insights").page
    assert [own.text for own in page.select("#no_results .query")] == ["zebra", hostile]
    assert page.select_one("#top .query")["href"].endswith("projects/default/mending?q=shops")
    assert not page.select("main script")

    for name, value in silk.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    assert json.loads(CliRunner().invoke(command, "--json").stdout)["no_results"][0] == {"query": "zebra", "count": 2}
    assert "synonym: parcles => parcels" in CliRunner().invoke(command, "--proposals").stdout
    for option in ("--csv out.csv", "--eval-file clicks.jsonl"):
        assert CliRunner().invoke(command, option).exit_code == 0
    assert (tmp_path / "out.csv").read_bytes() == sheet
    assert (tmp_path / "clicks.jsonl").read_bytes() == admin.get("api/projects/default/clicks.jsonl").content
    scores = silk.engine.evaluate(tmp_path / "clicks.jsonl")
    assert (scores.queries, scores.misses) == (2, [])


def test_each_project_has_its_own_and_strangers_plant_nothing(silk, web, client_of, monkeypatch):
    client_of("admin")
    ann = client_of("ann")
    ann.post("api/projects", json={"name": "mine"})
    silk.index({SITE + "/secret": ("", "wolf")}, "mine")
    search(ann, "w", "wolf", "zebra", project="*")
    search(web, "shops", "yeti", project="*")
    replies = [
        click(web, "wolf", "/secret", project="mine"),
        click(web, "wolf", "/secret", project="absent"),
        click(web, "shops", "/planted"),
        click(web, "shops", "/\0"),
        click(web, "never asked", "/pets"),
        click(web, "yeti", "/pets"),
        click(web, "shops", "/pets", 5000),
    ]
    assert {(reply.status_code, reply.text) for reply in replies} == {(200, '{"done": true}')}
    assert web.post("api/click?q=shops").status_code == 400
    settle(silk)
    assert counts(report(silk, "mine").top) == {"wolf": 1, "zebra": 1}
    assert counts(report(silk).top) == {"shops": 1, "yeti": 1, "zebra": 1}
    assert sizes(silk) == [0, 2, 5, 0]
    for path in ("insights", "proposals", "proposals?q=a", "searches.csv", "clicks.jsonl"):
        asked = ((ann, "mine"), (ann, "default"), (web, "default"))
        assert [who.get(f"api/projects/{name}/{path}").status_code for who, name in asked] == [200, 403, 401]

    monkeypatch.setattr(counting, "MAX_ROWS_A_DAY", 4)
    search(web, "aaa", "bbb", "ccc", "shops")
    settle(silk)
    assert (report(silk).searches, counts(report(silk).top)["shops"], len(report(silk).top)) == (7, 2, 4)
    silk.engine.delete_project("default")
    assert sizes(silk) == [0, 1, 2, 0]


def test_old_days_expire_and_0_keeps_nothing(silk, web):
    for query, age in (("shops", 90), ("leash", 89), ("parcels", 0)):
        search(web, query)
        click(web, query, "/pets")
        silk.installation.recorder.flush()
        silk.sql("UPDATE search_events SET at = at - %s", age * 86_400)
        counting.tidy(silk.database, 90)
    assert sizes(silk) == [2, 1, 1, 1]
    assert (list(counts(report(silk).top)), list(counts(report(silk, days=7).top))) == (
        ["leash", "parcels"],
        ["parcels"],
    )
    silk.set("insights", days=0)
    assert (report(silk).top, report(silk).notices) == ([], ["Nothing is recorded, since [insights] days is 0."])
    search(web, "shops")
    silk.installation.recorder.flush()
    assert sizes(silk) == [0, 0, 0, 0]


def test_searches_go_on_while_nothing_can_be_recorded(silk, web, monkeypatch, caplog):
    monkeypatch.setattr(recording, "MAX_WAITING", 2)
    monkeypatch.setattr(recording, "_RETRY_SECONDS", 0.05)
    with silk.database.transaction() as cursor:
        cursor.execute("LOCK search_events")
        search(web, "shops", "leash", "parcels")
        wait_for(lambda: "searches are not recorded for now" in caplog.text)
    wait_for(lambda: sizes(silk)[0])
    assert counts(report(silk).top) == {"shops": 1, "leash": 1}


def test_a_burst_across_processes_counts_once_and_outlasts_their_stop(silk, monkeypatch):
    monkeypatch.setattr(recording, "_GATHER_SECONDS", 60)
    with closing(Installation(silk.installation.settings)) as one, closing(Installation(one.settings)) as other:
        for at, text in enumerate(("s", "sh", "shop", "shops")):
            (one, other)[at % 2].recorder.add(recording.Note(Event(time.time() + at, "unknown", text), None, "default"))
        assert sizes(silk)[0] == 0
    assert counts(report(silk).top) == {"shops": 1}


def test_on_lambda_a_search_is_stored_before_its_reply(cloud, monkeypatch):
    monkeypatch.setattr(recording, "_REPLY_WAIT_SECONDS", 60)
    monkeypatch.setattr(recording, "_EVENTS_PER_WAKEUP", 3)
    silk, settings = cloud.silk, deployment().settings
    with closing(Deployment(settings, "api")) as api:
        app = create_app(api)
        for stored, query in enumerate(("s", "sho", "shops"), 1):
            assert (lambda_search(app, query), sizes(silk)[0]) == (200, stored)
        assert cloud.started == ["jobs"]
        silk.sql("UPDATE search_events SET at = at - 40")
        cloud.run_started()
        assert sizes(silk) == [0, 1, 1, 0]
        with silk.database.transaction() as cursor:
            cursor.execute("LOCK search_events")
            assert lambda_search(app, "leash") == 200
        lambda_search(app, "parcels")
    silk.sql("UPDATE search_days SET day = day - 91; UPDATE search_queries SET day = day - 91")
    cloud.call("sweep")
    assert (sizes(silk), counts(report(silk).top)) == ([2, 0, 0, 0], {"leash": 1, "parcels": 1})


@pytest.mark.both_backends
def test_proposals_without_a_model_mend_in_one_click(silk, web, client_of):
    search(web, "warehose", "couriership", "zebra", "-")
    found = report(silk, proposals=True)
    assert {own.query: (own.by, own.synonym) for own in found.proposals} == {
        "warehose": ("spelling", ["warehose", "warehouse"]),
        "couriership": ("words", None),
        "zebra": (None, None),
        "-": (None, None),
    }
    assert found.notices == ["Proposals go by spelling and shared words alone, since [search] model is none."]
    assert "There was time for 1 of 4 proposals." in report(silk, proposals=True, seconds=-1).notices

    client_of("admin")
    web.sign_in("admin")
    page = web.get("projects/default/insights").page
    for action, mended in (("synonym", "it has a synonym"), ("pin", "a page is pinned")):
        form = page.select_one(f"form:has([value={action}])")
        sent = {field["name"]: field["value"] for field in form.select("input")}
        page = web.post("projects/default/mending", data=sent).page
        assert mended in page.select_one("#no_results").text
    assert len(page.select("#no_results form")) < 2
    assert (silk.engine.search("warehose").total, silk.paths("couriership")) == (2, ["/shipping"])


def test_half_a_word_or_a_typo_is_judged_as_its_visitor_saw_it(silk, web, tmp_path):
    search(web, "ware", typing="true")
    search(web, "parcles", correct="true", typing="false")
    assert {own.query: own.position for own in report(silk, proposals=True).proposals} == {"ware": 1, "parcles": 1}
    shown = mending.preview(silk.installation, OPERATOR, "default", "ware").after
    assert (shown.total, "unfinished" in shown.notices[-1]) == (2, True)
    click(web, "ware", shown.results[0].url.removeprefix(SITE))
    click(web, "parcles", silk.urls("parcels")[0].removeprefix(SITE))
    settle(silk)
    rows = insights.clicked_queries(silk.installation, OPERATOR, "default")
    (tmp_path / "clicks.jsonl").write_text("\n".join(json.dumps(vars(row)) for row in rows))
    assert silk.engine.evaluate(tmp_path / "clicks.jsonl").mrr_by_kind == {"typing": 1, "finished": 1}


@pytest.mark.both_backends
def test_proposals_by_meaning(silk, model, web):
    silk.set("search", model=model)
    silk.engine.embed()
    search(web, "dog", "package", "money back", "xqzzyv", rank="bm25")
    search(web, "kitty")
    found = report(silk, proposals=True)
    assert (counts(found.inexact), len(found.no_results), found.notices) == ({"kitty": 1}, 4, [])
    proposed = {own.query: own for own in found.proposals}
    assert {query: own.url and own.url.removeprefix(SITE) for query, own in proposed.items()} == {
        "dog": "/pets",
        "kitty": "/pets",
        "package": "/shipping",
        "money back": "/refunds",
        "xqzzyv": None,
    }
    assert (proposed["kitty"].synonym, proposed["money back"].synonym) == (
        ["kitty", "kittens"],
        ["money back", "refunds"],
    )
