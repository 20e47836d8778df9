"""A project whose upkeep keeps failing is set aside, and harms no other."""

import json
from contextlib import suppress

import pytest

from silkline.crawl import finish
from silkline.engine.maintenance import check, repair
from silkline.engine.pages import reindex
from silkline.errors import DatabaseUnavailableError, SilklineError
from silkline.index import merging, queue
from silkline.indexing.isolation import ReopenedError
from silkline.projects.setbacks import MAX_FAILURES
from silkline.worker import demand, tasks
from tests.support.site import graph_routes


@pytest.fixture
def site(serve):
    return serve(graph_routes({"/": ["/a"], "/a": []}))


def hurry(silk):
    silk.sql("UPDATE setbacks SET due_at = now(); UPDATE tasks SET due_at = now()")


def insist(silk, step):
    for _ in range(2 * MAX_FAILURES):
        step()
        hurry(silk)


def test_a_corrupt_block_ends_its_own_crawl_with_the_reason_and_repair_brings_it_back(silk, cli, site):
    for number in range(merging.MERGE_FACTOR):
        silk.index({f"http://old.test/{number}": ("", "everywhere")}, "broken")
    silk.sql("UPDATE segment_parts SET data = 'junk' WHERE number = 0")
    done = cli("crawl", site.url(), "--project", "broken", "--delay", "0")
    assert done.returncode == 1
    assert "set aside" in done.stderr and "(the index is damaged): `silkline check --repair`" in done.stderr
    assert "Set aside, since closing a crawl kept failing" in cli("status", "--project", "broken").stdout
    assert (silk.crawl(site.url()).state, silk.paths()) == ("done", ["/", "/a"])

    assert cli("check", "--repair").returncode == 0
    silk.catch_up()
    status = silk.engine.status("broken")
    assert (status.set_aside, status.crawl.state, status.documents) == (None, "done", merging.MERGE_FACTOR + 2)


def test_a_search_of_all_projects_leaves_out_a_damaged_one(silk):
    silk.index({"a": ("", "wolf")}, "broken")
    silk.sql("UPDATE segment_parts SET data = 'junk' WHERE number = 0")
    silk.index({"b": ("", "wolf")})
    assert silk.urls("wolf", project="*") == ["b"]
    assert silk.engine.suggest("wol", project="*") == ["wolf"]
    with pytest.raises(SilklineError, match="damaged"):
        silk.urls("wolf", project="broken,default")


def test_a_corrupt_queue_row_holds_up_no_other_project(silk):
    silk.index({"a": ("", "fox")}, "broken")
    silk.put({"a": ("", "wolf")}, "broken")
    silk.sql("UPDATE index_queue SET words = 'junk'")
    assert "queued words" in check(silk.installation).problems[0]
    silk.index({"b": ("", "wolf")})
    assert (silk.urls("wolf"), silk.engine.status("broken").set_aside) == (["b"], None)
    insist(silk, silk.catch_up)
    assert silk.engine.status("broken").set_aside.startswith("indexing kept failing (the index is damaged)")
    with silk.database.snapshot() as cursor:
        assert not demand.is_needed(cursor)

    repair(silk.installation, "broken")
    silk.catch_up()
    assert (silk.urls("wolf", project="broken"), check(silk.installation).problems) == (["a"], [])
    assert silk.sql("SELECT count(*) FROM pages") == [(2,)]


def test_a_closing_step_that_keeps_failing_is_reported_by_check(silk, site, monkeypatch):
    monkeypatch.setattr(finish, "rebuild_anchor_text", lambda *_: 1 / 0)
    silk.crawl(site.url())
    insist(silk, silk.catch_up)
    assert check(silk.installation).problems == [
        "default: it is set aside, since closing a crawl kept failing (ZeroDivisionError: division by zero)"
    ]


def failing(error, calls):
    def fail(*_):
        calls.append(error)
        raise error

    return fail


@pytest.mark.parametrize(("error", "reason"), [(ValueError("odd"), "ValueError: odd"), (SystemExit(), "process died")])
def test_on_lambda_a_step_that_fails_or_dies_gets_bounded_attempts(silk, cloud, monkeypatch, capsys, error, reason):
    def call():
        with suppress(SystemExit):
            cloud.call("index")

    silk.put({"a": ("", "wolf")})
    monkeypatch.setattr(queue, "apply_oldest", failing(error, calls := []))
    insist(silk, call)
    assert len(calls) == MAX_FAILURES
    assert reason in cloud.call("admin", {"operation": "status"})["result"]["set_aside"]
    cloud.started.clear()
    cloud.call("sweep")
    metrics = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert (metrics["ProjectsSetAside"], cloud.started) == (1, [])


@pytest.mark.parametrize("fault", ["dropped connection", "restart", "reopened"])
def test_on_lambda_what_is_no_fault_of_the_step_does_not_count(silk, cloud, monkeypatch, fault):
    def interrupt(cursor, _project_id):
        if fault == "dropped connection":
            cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")
        raise ReopenedError if fault == "reopened" else SystemExit

    def call():
        with suppress(DatabaseUnavailableError, SystemExit):
            cloud.call("index")
        if fault == "restart":
            silk.sql("UPDATE setbacks SET server_started_at = server_started_at - interval '1 hour'")

    silk.put({"a": ("", "wolf")})
    with monkeypatch.context() as patch:
        patch.setattr(queue, "apply_oldest", interrupt)
        insist(silk, call)
    cloud.call("index")
    assert (silk.urls("wolf"), silk.sql("SELECT * FROM setbacks")) == (["a"], [])


def test_an_outage_uses_up_none_of_a_tasks_attempts(silk):
    def step():
        with pytest.raises(DatabaseUnavailableError):
            tasks.task_step(silk.database, silk.installation.settings, handlers)

    silk.index({"a": ("", "wolf")})
    reindex(silk.installation, "default")
    handlers = {"reindex": lambda cursor, *_: cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")}
    insist(silk, step)
    assert silk.sql("SELECT attempts FROM tasks") == [(0,)]
