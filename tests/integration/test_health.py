"""Site health: what it finds, that it follows a refresh, and who may see it."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from silkline.accounts.users import OPERATOR
from silkline.cli.main import silkline
from silkline.corpus import health_budget
from silkline.engine import health
from tests.support.site import html, redirect, reply

pytestmark = pytest.mark.both_backends

FORMULA = "=1+1 <b>sum</b>"


def page(name, *links, title=None, head=""):
    words = " ".join(f"{name}{number}" for number in range(40))
    return html(words, links, name if title is None else title, head)


def sitemap(site, *paths):
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in paths)
    return reply(f"<urlset>{entries}</urlset>", Content_Type="application/xml")


def ailing_site(serve):
    pages = "/a /b /copy /hidden /bare /headed /titled /moved /en/x /fr/x".split()
    links = "/gone /teapot /secret /private /to-gone /one /loop /self /logo.png http://elsewhere.test/".split()
    routes = {
        "/robots.txt": reply("User-agent: *\nDisallow: /private", Content_Type="text/plain"),
        "/": page("home", *pages, *links),
        "/a": page("a", "/gone", "/gone#part", title=FORMULA),
        "/b": page("b", title=FORMULA),
        "/copy": page("a", "/gone", title=FORMULA),
        "/hidden": page("hidden", "/gone", title=FORMULA, head="<meta name=robots content=noindex>"),
        "/bare": page("bare", title=""),
        "/headed": "<h1>Only a heading</h1> and some text",
        "/titled": "<title>Both</title><h1>Both</h1> and other words",
        "/en/x": page("english", title="Name").replace("<html>", "<html lang=en>"),
        "/fr/x": page("french", title="Name").replace("<html>", "<html lang=fr>"),
        "/teapot": reply("", 418),
        "/secret": reply("", 403),
        "/to-gone": redirect("/lost"),
        "/one": redirect("/two"),
        "/two": redirect("/three"),
        "/three": page("three"),
        "/loop": redirect("/pool"),
        "/pool": redirect("/loop"),
        "/self": redirect("/self"),
        "/moved": redirect("/new"),
        "/new": page("new"),
        "/orphan": page("orphan", "/orphan"),
        "/alias": redirect("/island"),
        "/island": page("island"),
    }
    site = serve(routes)
    site.routes["/sitemap.xml"] = sitemap(site, "/", "/a", "/new", "/three", "/orphan", "/alias", "/island", "/stale")
    return site


def short(site, found):
    """As JSON, with paths for URLs."""
    return json.loads(json.dumps(found, default=vars).replace(site.url("/"), "/"))


def test_it_finds_each_fault_and_forgets_what_is_mended(silk, serve):
    site = ailing_site(serve)
    silk.crawl(site.url(), sitemaps=True)
    found = short(site, health.check(silk.installation, OPERATOR, "default"))
    assert [(own["url"], own["kind"], own["found_on"]) for own in found["broken_links"]] == [
        ("/gone", "missing", ["/", "/a", "/copy", "/hidden"]),
        ("/loop", "redirect", ["/"]),
        ("/self", "redirect", ["/"]),
        ("/stale", "missing", ["/sitemap.xml"]),
        ("/teapot", "error", ["/"]),
        ("/to-gone", "missing", ["/"]),
    ]
    assert found["broken_links"][-1]["redirects_to"] == "/lost"
    assert [(own["url"], own["status"]) for own in found["unverified_links"]] == [("/secret", 403)]
    assert [(own["chain"], own["loops"]) for own in found["redirect_chains"]] == [
        (["/loop", "/pool", "/loop"], True),
        (["/one", "/two", "/three"], False),
        (["/self", "/self"], True),
    ]
    assert found["missing_titles"] == ["/bare", "/headed"]
    assert found["repeated_titles"] == [{"title": FORMULA, "urls": ["/a", "/b"], "count": 2}]
    assert (found["orphans"], found["complete"], found["notes"]) == (["/island", "/orphan"], True, [])

    site.routes["/gone"] = page("back")
    site.routes["/b"] = page("b", "/orphan", "/alias")
    site.routes["/one"] = redirect("/three")
    site.routes["/bare"] = reply("", 410)
    site.routes["/sitemap.xml"] = sitemap(site, "/", "/a", "/new", "/three", "/orphan", "/alias", "/island")
    crawl_id = silk.begin(site.url(), sitemaps=True)
    silk.visit(silk.lease())
    during = short(site, health.check(silk.installation, OPERATOR, "default"))
    assert (during["broken_links"], "not over" in during["notes"][0]) == (found["broken_links"], True)
    silk.finish(crawl_id)
    found = short(site, health.check(silk.installation, OPERATOR, "default"))
    assert [own["url"] for own in found["broken_links"]] == ["/bare", "/loop", "/self", "/teapot", "/to-gone"]
    assert [own["url"] for own in found["redirect_chains"]] == ["/loop", "/self"]
    assert (found["missing_titles"], found["repeated_titles"], found["orphans"]) == (["/headed"], [], [])

    # No answer counts as broken only when it lasts, and never if the crawler's own limit is the cause.
    no_answer = "UPDATE urls SET status = NULL, reason = %s, failed_before = %s WHERE url = %s"
    for reason, lasts, kind in (
        ("no connection", False, "unanswered"),
        ("no connection", True, "unreachable"),
        ("no full answer within 30 s ([limits] fetch_seconds)", True, "unanswered"),
    ):
        silk.sql(no_answer, reason, lasts, site.url("/teapot"))
        again = health.check(silk.installation, OPERATOR, "default")
        links = again.broken_links if kind == "unreachable" else again.unverified_links
        assert [own.kind for own in links if own.url == site.url("/teapot")] == [kind]


def test_every_way_in_gives_it_to_managers_and_says_when_it_is_cut(silk, serve, web, client_of, monkeypatch, tmp_path):
    site = ailing_site(serve)
    silk.crawl(site.url(), sitemaps=True)
    admin, other = client_of("ann"), client_of("bob")
    whole = admin.get("/api/projects/default/health").json()
    assert whole["counts"]["broken_links"] == len(whole["broken_links"]) == 6
    for path in ("/api/projects/default/health", "/api/projects/default/health.csv", "/projects/default/health"):
        assert other.get(path).status_code == 403
    assert web.get("/api/projects/default/health").status_code == 401

    shown = admin.get("/projects/default/health").text
    assert "=1+1 &lt;b&gt;sum" in shown and "HTTP 404" in shown and "<b>sum" not in shown
    file = admin.get("/projects/default/health.csv").content
    rows = list(csv.DictReader(io.StringIO(file.decode("utf-8-sig"))))
    assert [row["title"] for row in rows if row["problem"] == "repeated title"] == [f"'{FORMULA}"] * 2
    assert len([row for row in rows if row["url"] == site.url("/gone")]) == 4

    def run(*arguments):
        monkeypatch.setattr("silkline.cli.common.load_settings", lambda _: silk.installation.settings)
        return CliRunner().invoke(silkline, ["health", *arguments], catch_exceptions=False).stdout

    assert json.loads(run("--json", "--csv", str(tmp_path / "h.csv"))) == whole
    assert (tmp_path / "h.csv").read_bytes() == file
    assert "and on 1 other page" in run()

    late = health.check(silk.installation, OPERATOR, "default", seconds=0)
    assert (late.complete, late.orphans, len(late.notes)) == (False, [], 3)
    monkeypatch.setattr(silk.installation, "max_reply_bytes", 2500)
    cut = admin.get("/api/projects/default/health")
    assert (len(cut.content) <= 2500, cut.json()["complete"], cut.json()["counts"]) == (True, False, whole["counts"])
    assert cut.json()["broken_links"][0] == whole["broken_links"][0]
    monkeypatch.setattr(health_budget, "MAX_FINDINGS", 1)
    assert "Only the first 1 orphans were looked at." in health.check(silk.installation, OPERATOR, "default").notes
