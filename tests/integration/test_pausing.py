"""A database that pauses: it is waited for, and the sweep wakes it only for work."""

import math
import time

import psycopg2
import pytest

from functions import sweep
from silkline.cloud import agenda, gateway, messages, names, waking
from silkline.cloud.installation import Deployment, deployment
from silkline.cloud.queue import Queue
from silkline.pages.changes import UNDO_DAYS
from silkline.web.app import create_app
from silkline.worker.deadlines import seconds_to_job, seconds_to_work
from tests.support.cloud import api_event, context, record

DAY = 86_400


@pytest.fixture
def sweeps(cloud, monkeypatch):
    """Lets time pass for the agenda, runs the sweep in a new function, and says whether it connected."""
    monkeypatch.setenv(names.PAUSES, "yes")
    ahead = [0]
    for module in (agenda, sweep):
        monkeypatch.setattr(module, "time", lambda: time.time() + ahead[0])

    def after(seconds=300):
        ahead[0] += seconds
        own, connections = Deployment(deployment().settings, "sweep"), []
        address = own._database.address
        own._database.address = lambda: connections.append(1) or address()
        with monkeypatch.context() as patch:
            patch.setattr(sweep, "begin", lambda _: (own, None))
            cloud.call("sweep")
        own.close()
        return bool(connections)

    return after


def test_the_sweep_follows_each_use_and_then_lets_the_database_sleep(cloud, sweeps, serve):
    assert [sweeps(), sweeps(), sweeps(3 * DAY)] == [True, False, False]
    api = create_app(Deployment(deployment().settings, "api"))
    assert api(api_event("/api/robots.txt", "/robots.txt"), context())["statusCode"] == 200
    assert not sweeps()

    cloud.call("seed", {"url": serve({"/": "everywhere"}).url()})
    assert cloud.take()  # and lost, with no function left to say so
    cloud.expire_leases()
    assert [sweeps(), sweeps()] == [True, True]
    cloud.run()
    cloud.silk.sql("DELETE FROM page_changes")
    # The second is for the use that the functions' last note may still have covered.
    assert [sweeps(1), sweeps(), sweeps(), sweeps(400 * DAY)] == [True, True, False, False]


@pytest.fixture
def delays(monkeypatch):
    """Of the wake-ups that are sent."""
    sent = []
    monkeypatch.setattr(Queue, "send_later", lambda _queue, _body, seconds: sent.append(seconds))
    return sent


@pytest.mark.parametrize(
    "due_in_a_day",
    [
        "UPDATE projects SET next_run_at = now() + interval '1 day'",
        "INSERT INTO tasks (kind, details, due_at) VALUES ('reset', '1', now() + interval '1 day')",
        """INSERT INTO alerts (project_id, query, filters, feed_token, mail_token, position)
           SELECT id, 'wolf', '{}', 'a', 'b', 1000 FROM projects;
           INSERT INTO alert_deliveries (id, alert_id, kind, pages, due_at)
           SELECT 'a', id, 'matches', 1, now() + interval '1 day' FROM alerts""",
    ],
    ids=["run", "mail", "alert"],
)
def test_what_falls_due_wakes_it_on_time_and_no_sooner(cloud, sweeps, delays, due_in_a_day):
    cloud.silk.engine.create_project("study")
    cloud.silk.sql(due_in_a_day)
    assert [sweeps(), sweeps(DAY - 500), cloud.started, delays] == [True, False, [], []]
    assert (sweeps(), delays) == (False, [pytest.approx(200, abs=60)])
    assert sweeps(), "in case that wake-up is lost"


def test_an_hourly_run_starts_on_time_between_sweeps(cloud, delays, serve):
    cloud.silk.crawl(serve({"/": "everywhere"}).url())
    cloud.call("admin", {"operation": "project_change", "arguments": {"name": "default", "every": "hour"}})
    cloud.deliver([record(messages.WAKE)])
    assert delays == [900], "one at a time, and each as late as SQS allows"
    cloud.silk.sql("UPDATE projects SET next_run_at = now() + interval '5 minutes'; UPDATE wakeups SET due_at = now()")
    cloud.deliver([record(messages.WAKE)])
    assert (delays[1:], cloud.started) == ([pytest.approx(300, abs=60)], [])
    cloud.silk.sql("UPDATE projects SET next_run_at = now()")
    cloud.deliver([record(messages.WAKE)])
    cloud.run_started()
    assert cloud.silk.engine.status().crawl.state == "running"


def test_all_that_expires_has_its_time(silk, serve):
    def days_to_work():
        with silk.database.snapshot() as cursor:
            seconds = seconds_to_work(cursor, silk.installation.settings)
        return seconds and math.ceil(seconds / DAY)

    assert days_to_work() is None
    site = serve({"/": "first"})
    silk.crawl(site.url())
    site.routes["/"] = "second"
    silk.crawl(site.url())
    assert days_to_work() == UNDO_DAYS
    silk.set("insights", days=3)
    silk.sql("INSERT INTO search_days SELECT id, (now() AT TIME ZONE 'UTC')::date, 1, 0, 0 FROM projects")
    assert days_to_work() == 3
    silk.sql("UPDATE projects SET next_run_at = now(), next_attempt_at = now() + interval '2 days'")
    assert days_to_work() == 2
    silk.crawl(site.url(), project="download")
    silk.sql("UPDATE projects SET home_id = (SELECT min(id) FROM projects) WHERE name = 'download'")
    assert days_to_work() == 1
    silk.sql("INSERT INTO tasks (kind, details) VALUES ('reset', '1')")
    with silk.database.snapshot() as cursor:
        assert (days_to_work(), seconds_to_job(cursor)) == (0, 0)


def test_no_table_has_a_due_time_that_the_agenda_overlooks(silk):
    """A new one needs its line in `worker.deadlines`, unless it only matters while other work keeps the sweep going."""
    found = silk.sql(
        """SELECT DISTINCT table_name FROM information_schema.columns
           WHERE table_schema = 'public' AND column_name ~ '^(due|retry|next_.*)_at$'"""
    )
    during_other_work = {"urls", "hosts", "crawl_origins", "wakeups", "setbacks"}
    in_deadlines = {"projects", "tasks", "alerts", "alert_deliveries", "vector_sets", "cluster_indexes"}
    assert {name for (name,) in found} - during_other_work == in_deadlines


@pytest.mark.parametrize(
    ("role", "wakes_after", "is_in_time"), [("api", 15, True), ("api", 35, False), ("jobs", 35, True)]
)
def test_a_function_waits_for_it_to_wake_but_a_request_ends_in_time(cloud, monkeypatch, role, wakes_after, is_in_time):
    clock, connect = [0.0], psycopg2.connect

    def asleep(**address):
        if clock[0] + address["connect_timeout"] > wakes_after:
            return connect(**address)
        clock[0] += address["connect_timeout"]
        raise psycopg2.OperationalError("timeout expired")

    monkeypatch.setattr(psycopg2, "connect", asleep)
    monkeypatch.setattr(waking, "monotonic", lambda: clock[0])
    monkeypatch.setattr(waking, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    own = Deployment(deployment().settings, role)
    if is_in_time:
        with own.database.snapshot() as cursor:
            cursor.execute("SHOW idle_session_timeout")
            assert cursor.fetchone() == ("1min",), "a frozen function's connection would keep it awake"
        return
    app = create_app(own)
    app.register_middleware(gateway.answer, "http")
    reply = app(api_event(), context())
    assert (reply["statusCode"], reply["headers"]["Refresh"], clock[0] < 24) == (503, "5", True)
