"""The commands as a user runs them, on a database that they do not manage."""

import json
import random
import signal
import socket
import threading

import psutil
import pytest

from tests.support.driving import wait_for
from tests.support.postgres import free_port
from tests.support.site import breadth_first, graph_routes, held, html, random_graph
from tests.support.web import Browser


def test_crawl_search_and_status(cli, serve):
    site = serve(
        {"/": html("hello \x1b[2J world", ["/a", "/missing"], "Home"), "/a": html("hello", ["/b"]), "/b": "deep"}
    )
    (cli.folder / "config.ini").write_text(f"[crawler]\nstart_url = {site.url()}\ndepth = 2\ndelay = 0")
    report = json.loads(cli("crawl", "--json").stdout)
    assert (report["fetched"], report["indexed"], report["failed"]) == (2, 2, 1)
    assert [hit["url"] for hit in json.loads(cli("search", "hello", "world", "--json").stdout)["results"]] == [
        site.url()
    ]
    shown = cli("search", "world").stdout
    assert "1. Home" in shown
    assert "\x1b" not in shown
    nothing = cli("search", "deep")
    assert (nothing.returncode, nothing.stdout) == (0, "No page matches 'deep'.\n")
    status = json.loads(cli("status", "--json").stdout)
    assert (status["documents"], status["pending"], status["workers"]) == (2, 0, [])
    assert "page budget" in cli("crawl", "--depth", 3, "--max-pages", 1).stderr


def test_each_mistake_gets_one_line(cli, serve):
    (cli.folder / "bad.ini").write_text("[crawler]\ndepth = deep")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        cases = [
            (cli("status", "--config", "bad.ini"), 2, "depth is 'deep'"),
            (cli("crawl"), 2, "nothing to crawl"),
            (cli("crawl", "ftp://a.invalid/"), 2, "not a web address"),
            (cli("crawl", "--depth", "0"), 2, "--depth"),
            (cli("search", "x", "--project", "absent"), 1, "no project"),
            (cli("serve", "--port", busy.getsockname()[1]), 1, "is in use: choose another with --port"),
            (cli("status", SILKLINE_DATABASE_PORT=str(free_port())), 1, "cannot use PostgreSQL"),
            (cli("status", SILKLINE_DATABASE_NAME="absent"), 1, '"absent" does not exist'),
            (cli("crawl", serve().url()), 1, "HTTP 404"),
        ]
    for result, status, cause in cases:
        (line,) = (line for line in result.stderr.splitlines() if " to go, " not in line)
        assert (result.returncode, cause in line) == (status, True), line


def test_run_answers_while_it_crawls(cli, serve):
    gate = threading.Event()
    site = serve({"/": html("early", ["/slow"]), "/slow": held(html("late"), gate)})
    process = cli.start("run", site.url(), "--port", 0, "--delay", 0)
    web = Browser(process.stdout.readline().split()[-1])
    wait_for(lambda: web.get("/api/search?q=early").json()["total"])
    assert "A crawl is under way" in web.get("/").text
    gate.set()
    assert "Fetched 2 pages" in process.stdout.readline()
    assert web.get("/api/search?q=late").json()["total"] == 1
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0


def test_serve_works_on_a_detached_crawl(cli, silk, serve):
    site = serve(graph_routes({"/": ["/a"], "/a": []}))
    assert cli("crawl", site.url(), "--delay", 0, "--detach").returncode == 0
    assert (site.seen, silk.engine.status().pending) == ([], 1)
    cli.start("serve", "--port", 0)
    wait_for(lambda: silk.engine.status().crawl.state == "done")
    assert silk.paths() == ["/", "/a"]


@pytest.mark.parametrize("ending", ["Ctrl-C", "kill -9", "kill -9 of every process"])
def test_an_interrupted_crawl_resumes_and_loses_nothing(cli, silk, serve, ending):
    graph = random_graph(random.Random(5), 150)
    expected = breadth_first(graph, "/")
    site, gate = serve(graph_routes(graph)), threading.Event()
    stuck = min(expected - breadth_first(graph, "/", 5))
    site.routes[stuck] = held(site.routes[stuck], gate)
    process = cli.start("crawl", site.url(), "--delay", 0)
    wait_for(lambda: site.hits(stuck))
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT if ending == "Ctrl-C" else signal.SIGKILL)
    for member in workers if "every" in ending else ():
        member.kill()
    process.wait(30)
    wait_for(lambda: not silk.engine.status().workers)
    gate.set()
    # Only a lease's expiry could free the URLs if the death of its holder did not.
    silk.sql("UPDATE leases SET expires_at = 'infinity'")

    report = json.loads(cli("crawl", site.url(), "--delay", 0, "--json").stdout)
    assert silk.paths() == sorted(expected)
    assert (report["added"], site.hits("/")) == (len(expected), 1)
