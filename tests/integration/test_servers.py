"""Politeness, limits, and servers that misbehave."""

import email.utils
import gzip
import threading
import time

import pytest

from silkline.crawl.report import start_problem
from silkline.frontier import leases, lock_frontier
from silkline.frontier.leasing import lease
from silkline.indexing import parsing
from tests.support.postgres import free_port
from tests.support.site import endless, graph_routes, hang_up, html, in_turn, redirect, reply

STAR = {"/": [f"/{number}" for number in range(5)]} | {f"/{number}": [] for number in range(5)}
OK_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


def problem_of(silk, url):
    crawl_id = silk.begin(url)
    silk.finish(crawl_id)
    with silk.database.snapshot() as cursor:
        return start_problem(cursor, silk.get(crawl_id), url)


def test_the_pause_holds_across_workers_and_projects(silk, serve):
    site = serve(graph_routes(STAR))
    crawl_ids = [silk.begin(site.url(), project=name, delay=0.1) for name in ("one", "two")]
    workers = [threading.Thread(target=silk.finish, args=(crawl_id,)) for crawl_id in crawl_ids]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    silk.catch_up()
    assert len(silk.paths(project="one")) == len(silk.paths(project="two")) == 6
    assert min(site.pauses()) >= 0.1
    assert {seen.headers["User-Agent"].split("/")[0] for seen in site.seen} == {"Silkline"}


def test_robots_txt_is_obeyed_and_its_delay_outranks_ours(silk, serve):
    rules = "\ufeffUser-agent: Silkline\nDisallow: /1\nCrawl-delay: 0.15\n\nUser-agent: *\nDisallow: /"
    site = serve(graph_routes(STAR) | {"/robots.txt": redirect("/rules"), "/rules": rules})
    silk.crawl(site.url())
    assert silk.paths() == ["/", "/0", "/2", "/3", "/4"]
    assert (site.hits("/1"), site.hits("/rules")) == (0, 1)
    assert min(site.pauses()[1:]) >= 0.15


@pytest.mark.parametrize("robots", [reply("", 503), endless(OK_HEAD, b"#", 0.05)], ids=["503", "drip"])
def test_nothing_is_fetched_while_robots_txt_is_unavailable(silk, serve, robots):
    silk.set("limits", fetch_seconds=0.3)
    site = serve(graph_routes(STAR) | {"/robots.txt": robots})
    assert "robots.txt" in problem_of(silk, site.url())
    assert {seen.path for seen in site.seen} == {"/robots.txt"}


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
def test_retry_after_delays_the_host(silk, serve, status, as_date):
    def throttle(handler):
        wait = email.utils.formatdate(time.time() + 2.2, usegmt=True) if as_date else "1"
        reply("", status, Retry_After=wait)(handler)

    site = serve(graph_routes(STAR))
    site.routes["/1"] = in_turn(throttle, site.routes["/1"])
    assert silk.crawl(site.url(), delay=0.01).indexed == 6
    assert site.pauses()[[seen.path for seen in site.seen].index("/1")] >= 1


def test_passing_faults_are_retried_and_lasting_ones_recorded(silk, serve):
    site = serve(graph_routes(STAR))
    site.routes["/0"] = in_turn(reply("", 500), hang_up, site.routes["/0"])
    site.routes |= {"/1": reply("", 502), "/2": reply("", 403)}
    assert silk.crawl(site.url()).failed == 2
    assert silk.paths() == ["/", "/0", "/3", "/4"]
    assert (site.hits("/1"), site.hits("/2")) == (3, 1)
    assert sorted(failure.reason for failure in silk.engine.status().failures) == [
        "the server answered HTTP 403 Forbidden",
        "the server answered HTTP 502 Bad Gateway",
    ]


def test_a_page_that_cannot_be_handled_costs_no_other(silk, serve):
    silk.set("limits", fetch_seconds=1.0, page_bytes=400_000, links=100)
    bad = {
        "/drip": (endless(OK_HEAD, b"x", 0.05), "fetch_seconds"),
        "/drip-headers": (endless(b"HTTP/1.1 200 OK\r\nX: ", b"x", 0.05), "fetch_seconds"),
        "/flood": (endless(OK_HEAD, b"x" * 65536), "page_bytes"),
        "/bomb": (reply(gzip.compress(b" " * 50_000_000), Content_Encoding="gzip"), "page_bytes"),
        "/not-gzip": (reply("plain", Content_Encoding="gzip"), "damaged"),
        "/video": (endless(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n", b"x" * 65536), "video/mp4"),
        "/not-http": (lambda handler: (handler.wfile.write(b"\x1b[2J\0hello\r\n"), hang_up(handler)), "no valid HTTP"),
        "/deep": ("<div>" * 50_000, "nesting"),
        "/farm": (html(links=range(200)), "[limits] links"),
        "/self": (redirect("/self"), "itself"),
        "/to-nowhere": (redirect("ftp://a.invalid/"), "HTTP 301"),
    }
    site = serve({path: route for path, (route, _) in bad.items()} | graph_routes({"/": [*bad, "/good"], "/good": []}))
    silk.crawl(site.url())
    assert silk.paths() == ["/", "/good"]
    assert {path: cause for path, (_, cause) in bad.items() if cause not in silk.reason(site.url(path))} == {}


def test_a_fault_in_our_own_code_fails_one_page(silk, serve, monkeypatch):
    parse = parsing.parse
    monkeypatch.setattr(
        parsing, "parse", lambda raw, url, **more: 1 / 0 if url.endswith("/1") else parse(raw, url=url, **more)
    )
    site = serve(graph_routes(STAR))
    assert silk.crawl(site.url()).indexed == 5
    assert "ZeroDivisionError" in silk.reason(site.url("/1"))


def test_the_guard_covers_links_redirects_sitemaps_and_robots_txt(silk, serve):
    private = serve(graph_routes({"/": []}))
    by_name = private.url().replace("127.0.0.1", "localhost")
    site = serve(graph_routes({"/": [private.url(), by_name, "/away"]}))
    site.routes |= {"/away": redirect(private.url("/x")), "/robots.txt": f"Sitemap: {private.url('/s.xml')}"}
    silk.crawl(private.url(), project="its own")
    private.seen.clear()
    silk.crawl(site.url(), scope="any")
    assert "private address" in silk.reason(by_name)
    assert "private address" in problem_of(silk, serve({"/robots.txt": redirect(private.url("/robots.txt"))}).url())
    assert not private.seen


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({}, "HTTP 404"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "robots.txt forbids"),
        ({"/": reply("{}", Content_Type="application/json")}, "application/json"),
        ({"/": redirect("/a"), "/a": redirect("/")}, "circle"),
        ({"/": redirect("/a")}, "redirects to"),
    ],
)
def test_a_start_url_that_cannot_be_crawled_is_explained(silk, serve, routes, cause):
    assert cause in problem_of(silk, serve(routes).url())


def test_a_closed_port_is_explained(silk):
    assert "Connection refused" in problem_of(silk, f"http://127.0.0.1:{free_port()}/")


def test_an_expired_lease_goes_to_another_worker_and_its_late_result_is_dropped(silk, serve):
    site = serve()

    def outlive_lease(handler):
        with silk.database.transaction() as cursor:  # one, or its holder could renew the lease in between
            lock_frontier(cursor)
            cursor.execute("UPDATE leases SET expires_at = now() - interval '1 second'")
            batches = lease(cursor, 1)
        silk.visit(batches)
        reply(html("late"))(handler)

    site.routes["/"] = in_turn(outlive_lease, html("prompt"))
    report = silk.crawl(site.url(), depth=1)
    assert (report.fetched, silk.paths("prompt"), silk.paths("late")) == (1, ["/"], [])


def test_a_url_that_keeps_killing_workers_fails_alone(silk, serve):
    site = serve(graph_routes(STAR))
    crawl_id = silk.begin(site.url(), depth=2)
    while batches := silk.lease():
        for batch in batches:
            if site.url("/3") in [leased.url for leased in batch.urls]:
                with silk.database.transaction() as cursor:
                    leases.claim(cursor, [batch.token])
                silk.sql("UPDATE leases SET expires_at = now() WHERE token = %s", batch.token)
            else:
                silk.visit([batch])
    assert silk.finish(crawl_id).failed == 1
    assert silk.paths() == ["/", "/0", "/1", "/2", "/4"]
