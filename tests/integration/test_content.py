"""Formats, copies and traps."""

import random

import numpy as np
import pytest

from silkline.index.doc_values import DocValues
from silkline.index.duplicates import group_duplicates
from tests.support.site import essay, graph_routes, html, pdf, redirect, reply

pytestmark = pytest.mark.both_backends


def test_pdf_and_plain_text_are_indexed(silk, serve):
    site = serve(
        {
            "/": html(links=["/a.pdf", "/notes", "/broken.pdf"]),
            "/a.pdf": pdf("first page", "spun silk", title="Report"),
            "/notes": reply("# Заметки\n\n<b>шёлк</b>".encode("cp1251"), Content_Type="text/plain; charset=cp1251"),
            "/broken.pdf": reply("%PDF-1.4 cut", Content_Type="application/pdf"),
        }
    )
    silk.crawl(site.url())
    (report,), (notes,) = (silk.engine.search(query).results for query in ("silk", "шелк"))
    assert (report.title, report.section_url) == ("Report", site.url("/a.pdf#page=2"))
    assert (notes.title, notes.snippet) == ("Заметки", "# Заметки <b>шёлк</b>")
    assert "damaged" in silk.reason(site.url("/broken.pdf"))


def test_duplicates_give_one_result_and_the_next_takes_over(silk, serve):
    text = f"shared {essay(1)}"
    pages = {
        "/index.html": html("home", title="Home"),
        "/story": html(text, title="Story"),
        "/story?print=1": html(f"{text} printed today", title="Story (print)"),
        "/s": html(f"{text} {essay(2, 150)}", title="Story", head="<link rel=canonical href=/story>"),
        "/other": html(f"shared {essay(3)}", title="Story"),
        "/sibling": html(f"{text} differs", title="Another name"),
        "/renamed": html(text, title="A third name"),
        "/misled": html(f"shared {essay(4)}", title="Story", head="<link rel=canonical href=/story>"),
    }
    site = serve(pages | {"/": html("home", pages, title="Home")})
    silk.crawl(site.url())
    assert (silk.paths("home"), silk.paths("shared")) == (["/"], ["/misled", "/other", "/sibling", "/story"])
    assert silk.engine.search("shared").total == 4
    assert silk.paths("printed") == ["/story?print=1"]
    assert silk.engine.why(site.url("/story?print=1")).duplicate_of == site.url("/story")
    silk.engine.remove(site.url("/story"))
    assert {"/story?print=1", "/renamed"} <= set(silk.paths("shared"))


def test_groups_of_duplicates_agree_with_comparing_every_pair():
    rng = random.Random(4)
    for _ in range(50):
        doc_values = DocValues.blank(size := rng.randint(0, 14))
        for n in range(size):
            doc_values["title_key"][n], doc_values["address_key"][n] = rng.randint(0, 4), rng.randint(0, 30)
            doc_values["text_key"][n] = rng.choice([0, 0, 0, 1, 2])
            doc_values["sketch"][0, n] = rng.choice([0, 15, 255, 2**60 - 1])
        live = np.array([rng.random() < 0.9 for _ in range(size)], bool)
        expected = [{n} for n in range(size)]
        for a in live.nonzero()[0]:
            for b in live.nonzero()[0]:
                bits = (int(doc_values["sketch"][0, a]) ^ int(doc_values["sketch"][0, b])).bit_count()
                near = bits <= (40 if doc_values["address_key"][a] == doc_values["address_key"][b] else 6)
                same_title, same_text = (
                    doc_values[key][a] == doc_values[key][b] != 0 for key in ("title_key", "text_key")
                )
                if same_text or (same_title and near):
                    merged = expected[a] | expected[b]
                    expected = [merged if n in merged else group for n, group in enumerate(expected)]
        groups = group_duplicates(doc_values, live)
        assert [set((groups == g).nonzero()[0]) if g >= 0 else {n} for n, g in enumerate(groups)] == expected


def test_a_canonical_that_redirects_back_is_indexed_once(silk, serve):
    site = serve(
        {"/a": html("everywhere", ["/a.html"], head="<link rel=canonical href=/a.html>"), "/a.html": redirect("/a")}
    )
    assert silk.crawl(site.url("/a")).indexed == 1
    assert silk.paths() == ["/a"]


def test_a_stub_may_forward_by_a_refresh_header(silk, serve):
    pages = {
        "/self": reply(html("everywhere live"), Refresh="1; url=/self#top"),
        "/late": reply(html("everywhere late"), Refresh="900; url=/a"),
        "/long": reply(html("everywhere " * 40), Refresh="0; url=/a"),
        "/later": html("everywhere until it moves"),
    }
    stubs = {
        "/empty": reply("", Refresh="0;url=/a", Content_Type=None),
        "/moved": reply(html("everywhere moved"), Refresh="3; URL='/café'".encode().decode("latin-1")),
    }
    targets = {path: html(f"everywhere {path}") for path in ("/a", "/caf%C3%A9")}
    site = serve({"/": html("", [*pages, *stubs]), **pages, **stubs, **targets})
    silk.crawl(site.url(), depth=2)
    assert silk.paths() == sorted([*pages, *targets])
    site.routes["/later"] = reply(pages.pop("/later"), Refresh="0; /a")
    silk.crawl()
    assert silk.paths() == sorted([*pages, *targets])


def test_a_page_that_first_wants_its_cookie_back(silk, serve):
    greet = reply("", 302, Location="/;jsessionid=1", Set_Cookie="seen=1; Path=/")
    site = serve({"/": greet, "/;jsessionid=1": lambda h: reply(html(f"everywhere {h.headers['Cookie']}"))(h)})
    silk.crawl(site.url())
    assert silk.paths("seen") == ["/"]


def calendar(path):
    year, month = map(int, path.split("=")[1].split("-"))
    days = [divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1)]
    return html(f"No events in month {'abcdefghijkl'[month - 1]} of {year}", [f"?m={y}-{m + 1:02}" for y, m in days])


@pytest.mark.parametrize(
    ("entrance", "trap"),
    [
        ("/cal?m=2026-01", calendar),
        ("/loop/", lambda path: html(f"You are at {path}", ["again/"])),
        ("/loop/x.html", lambda path: html("Not found", ["a/x.html", "b/x.html", "c/x.html"])),
        ("/loop/", lambda path: html(essay(path, 20), ["again/"])),
        ("/n/1", lambda path: html(f"Item {path}", [str(int(path[3:]) + 1)])),
        ("/r1", lambda path: redirect(f"/r{int(path[2:]) + 1}")),
    ],
    ids=["calendar", "repeating path", "branching path", "path with fresh text", "counter", "redirects"],
)
def test_a_trap_ends_and_the_real_pages_are_in(silk, serve, entrance, trap):
    site = serve(graph_routes({"/": [entrance, "/real"], "/real": []}) | {"/robots.txt": "#"}, trap)
    report = silk.crawl(site.url(), sitemaps=False, max_pages=300)
    assert (report.capped, silk.paths()) == (False, ["/", "/real"])


def test_a_long_series_of_real_pages_is_no_trap(silk, serve):
    site = serve({f"/2020/01/{n}": html(essay(n, 20), [n + 1]) for n in range(40)})
    assert silk.crawl(site.url("/2020/01/0"), sitemaps=False).indexed == 40


def test_a_sitemap_that_redirects_neither_takes_a_page_nor_widens_the_scope(silk, serve):
    other = serve(graph_routes({"/x": []}))
    other.routes["/map"] = f"<urlset><url><loc>{other.url('/x')}</loc></url></urlset>"
    site = serve(graph_routes({"/": ["/a"], "/a": ["/b"], "/b": ["/c"], "/c": []}))
    site.routes |= {"/1.xml": redirect("/b"), "/2.xml": redirect(other.url("/map"))}
    site.routes["/robots.txt"] = "Sitemap: /1.xml\nSitemap: /2.xml"
    silk.set("crawler", allow_private=(other.host,))
    silk.crawl(site.url(), depth=3, sitemaps=True)
    assert (silk.paths(), other.seen) == (["/", "/a", "/b"], [])


def test_pages_that_look_like_something_else(silk, serve, web):
    pages = {
        "/xhtml": reply(f"<?xml version='1.0'?>{html('everywhere')}", Content_Type="application/xml"),
        "/app": html(
            "everywhere", title="a", head="<noscript><meta http-equiv=refresh content='0;url=/no'></noscript>"
        ),
        "/posts": f"<title>b</title><article>{essay(1)}</article><article>A short post, everywhere it goes.</article>",
        "/odd": "<title>c</title><![foo]>everywhere",
    }
    site = serve(pages | {"/": html(links=[*pages, "/a%20b%"]), "/a%20b%25": html("everywhere", title="d")})
    silk.crawl(site.url())
    assert silk.paths() == sorted([*pages, "/a%20b%"])
    assert web.get("/cached", params={"url": site.url("/odd")}).ok
