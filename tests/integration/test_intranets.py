"""Credentials, private authorities, proxies, and who may see whose cached pages."""

import base64
import json
import os
import socket
import ssl
import threading

import pytest
import trustme

from silkline import UsageError
from silkline.engine.operations import perform
from silkline.fetching import guard
from silkline.indexing import storage
from tests.support.site import graph_routes, html, redirect, reply


def test_credentials_go_only_to_their_own_site_and_are_never_shown(silk, serve):
    other = serve(graph_routes({"/": [], "/x": []}))
    site = serve(graph_routes({"/": [other.url(), "/away"]}) | {"/away": redirect(other.url("/x"))})
    silk.set("crawler", allow_private=(other.host,))
    silk.crawl(
        site.url().replace("//", "//ann:s%40cret@"), scope="any", headers="X-Token: t0ken", cookies=["a=1", "b=2"]
    )
    silk.crawl()
    basic = "Basic " + base64.b64encode(b"ann:s@cret").decode()
    sent = [[seen.headers[name] for name in ("Authorization", "X-Token", "Cookie")] for seen in site.seen + other.seen]
    assert sent == [[basic, "t0ken", "a=1; b=2"]] * len(site.seen) + [[None] * 3] * len(other.seen)
    shown = json.dumps(
        [perform(silk.installation, "status", {}), perform(silk.installation, "search", {"query": "everywhere"})]
    )
    assert not any(secret in shown for secret in ("cret", "t0ken", basic))
    silk.crawl(site.url(), anonymous=True)
    assert site.seen[-1].headers["Authorization"] is None


def test_credentials_in_the_settings_are_for_their_start_url_alone(silk, serve):
    own, other = serve({"/": "x"}), serve({"/": "x"})
    silk.set("crawler", start_url=(own.url(),), cookies="id=1")
    silk.crawl(other.url())
    silk.crawl()
    assert ({seen.headers["Cookie"] for seen in own.seen}, {seen.headers["Cookie"] for seen in other.seen}) == (
        {"id=1"},
        {None},
    )


@pytest.mark.parametrize(
    "given", [{"headers": "X: a\r\nHost: b"}, {"headers": "Host: b"}, {"auth": "nocolon"}, {"keep": "a["}]
)
def test_what_cannot_be_used_is_refused(silk, given):
    with pytest.raises(UsageError):
        silk.begin("http://a.invalid/", **given)


def test_ignoring_robots_txt_stops_at_ones_own_site(silk, serve):
    closed = {"/robots.txt": "User-agent: *\nDisallow: /"}
    other = serve(graph_routes({"/": []}) | closed)
    site = serve(graph_routes({"/": [other.url()]}) | closed)
    silk.set("crawler", allow_private=(other.host,))
    silk.crawl(site.url(), scope="any", ignore_robots=True)
    assert silk.urls("everywhere") == [site.url()]


@pytest.fixture
def secure(serve, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return serve(graph_routes({"/": ["/a"], "/a": []}), tls=context), tmp_path / "ca.pem"


def test_a_private_authority(silk, secure):
    site, ca_file = secure
    silk.crawl(site.url())
    assert "no secure connection" in silk.reason(site.url())
    silk.set("crawler", ca_file=ca_file)
    silk.crawl(site.url())
    assert silk.paths() == ["/", "/a"]


def test_proxies_are_used_in_turn_and_the_guard_still_holds(silk, serve):
    site, private = serve(), serve()
    routes = {site.url(path): page for path, page in graph_routes({"/": ["/a", private.url()], "/a": []}).items()}
    first, second = serve(routes), serve(routes)
    silk.set("crawler", proxies=(first.origin, second.origin.replace("//", "//u:p@")))
    silk.crawl(site.url(), scope="any")
    assert (silk.paths(), bool(first.seen), site.seen) == (["/", "/a"], True, [])
    assert second.seen[0].headers["Proxy-Authorization"] == "Basic dTpw"
    assert "private address" in silk.reason(private.url())


def test_https_through_a_proxy(silk, serve, secure):
    site, ca_file = secure

    def pump(source, target):
        while data := source.recv(65536):
            target.sendall(data)

    def tunnel(handler):
        with socket.create_connection(("127.0.0.1", int(site.host.split(":")[1]))) as upstream:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=pump, args=(upstream, handler.connection), daemon=True).start()
            pump(handler.connection, upstream)

    proxy = serve({site.host: tunnel})
    silk.set("crawler", ca_file=ca_file, proxies=(proxy.origin,))
    silk.crawl(site.url())
    assert (silk.paths(), bool(proxy.seen)) == (["/", "/a"], True)


@pytest.mark.parametrize(
    ("is_public", "options", "is_shared"),
    [(True, {}, True), (False, {}, False), (True, {"cookies": "id=1"}, False), (True, {"ignore_robots": True}, False)],
)
def test_only_anonymous_public_polite_fetches_are_shared(silk, serve, monkeypatch, is_public, options, is_shared):
    monkeypatch.setattr(guard, "is_public", lambda address: is_public)
    site = serve(graph_routes({"/": ["/old", "/gone"], "/a": []}) | {"/old": redirect("/a")})
    silk.crawl(site.url(), project="first", depth=2, **options)
    site.seen.clear()
    silk.crawl(site.url(), project="second", depth=2)
    assert (silk.paths(project="second"), site.seen == []) == (["/", "/a"], is_shared)
    site.seen.clear()
    silk.crawl(site.url(), project="second", depth=2)
    assert site.hits("/a") == 1  # a refresh always asks


def test_old_downloads_are_freed(silk, serve):
    site = serve(graph_routes({"/": []}))
    silk.finish(
        perform(silk.installation, "download", {"urls": [site.url()], "detached": False, "delay": 0})["crawl_id"]
    )
    tables = "SELECT (SELECT count(*) FROM bodies), (SELECT count(*) FROM urls), (SELECT count(*) FROM projects)"
    storage.free_storage(silk.database, silk.installation.settings)
    assert (silk.sql(tables), silk.paths()) == ([(1, 1, 2)], [])
    silk.sql("UPDATE crawls SET finished_at = now() - interval '2 days'")
    storage.free_storage(silk.database, silk.installation.settings)
    assert silk.sql(tables) == [(0, 0, 1)]


def test_the_cached_copy_cannot_run(silk, serve, web):
    markup = "<meta charset=cp1251><script>x()</script><p onclick='x()'>привет <a href=/next>n</a>"
    site = serve({"/": reply(markup.encode("cp1251"), Content_Type="text/html"), "/next": html()})
    silk.crawl(site.url(), depth=1)
    copy = web.get(web.get("/?q=привет").page.find("a", string="Cached")["href"])
    assert copy.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert ("привет" in copy.text, "x()" in copy.text) == (True, False)
    assert copy.page.find("a", string="n")["href"] == site.url("/next")


def test_a_cached_answer_is_not_used_under_other_credentials(silk, serve):
    site = serve({"/": lambda h: reply(html(f"for {h.headers['Cookie']}"))(h)})
    for cookie in ("id=ann", "id=ann", "id=bob"):
        given = {"urls": [site.url()], "detached": False, "delay": 0, "cookies": cookie}
        silk.finish(perform(silk.installation, "download", given)["crawl_id"])
    assert [seen.headers["Cookie"] for seen in site.seen if seen.path == "/"] == ["id=ann", "id=bob"]


def test_a_page_that_breaks_tls_fails_alone(silk, secure):
    site, ca_file = secure
    silk.set("crawler", ca_file=ca_file)
    site.routes["/"] = html("everywhere", ["/bad", "/a"])
    site.routes["/bad"] = lambda handler: os.write(handler.connection.fileno(), b"no TLS record" * 9)
    assert silk.crawl(site.url()).failed == 1
    assert silk.paths() == ["/", "/a"]
