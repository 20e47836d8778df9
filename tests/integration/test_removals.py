"""Removal needs evidence: sites that misbehave between crawls, and the brake."""

import gzip

import pytest

from silkline.engine import crawling
from silkline.engine.request import CrawlRequest
from tests.support.site import essay, html, redirect, reply, with_etag

LOGIN = html("Please sign in <input type=password>", title="Sign in")
MAINTENANCE = html("Down for maintenance")


def page(path, links=(), version=""):
    return html(f"everywhere {essay(path + version, 40)}", links, path)


def flat(count):
    paths = [f"/p{number}" for number in range(count)]
    return {"/": page("/", paths)} | {path: page(path, ["/"]) for path in paths}


def sitemap(site, paths):
    return "<urlset>" + "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in paths) + "</urlset>"


def feed(site, paths):
    items = "".join(f"<item><link>{site.url(path)}</link></item>" for path in paths)
    return reply(f"<rss><channel>{items}</channel></rss>", Content_Type="application/rss+xml")


def contents(silk):
    return {row["url"]: row["text"] for row in silk.rows("default")}


@pytest.fixture
def crawled(silk, serve):
    def crawl(routes):
        site = serve(routes)
        silk.crawl(site.url())
        return site

    return crawl


def everything(site, route):
    site.routes = dict.fromkeys(site.routes, route)


def leaves(site, route):
    site.routes |= {path: route(path) for path in site.routes if path != "/"}


OUTAGES = {
    "the site asks for a login": lambda site: (
        everything(site, redirect("/login", 302)),
        site.routes.update({"/login": LOGIN}),
    ),
    "asks for a login at": lambda site: everything(site, LOGIN),
    "asks for a login at http": lambda site: (
        leaves(site, lambda path: redirect(f"/gate?next={path}", 302)),
        setattr(site, "fallback", lambda path: LOGIN if path.startswith("/gate") else None),
    ),
    "asks for a login at https://sso.invalid": lambda site: leaves(site, lambda _: redirect("https://sso.invalid/")),
    "like a maintenance page": lambda site: site.routes.update({"/": MAINTENANCE}),
    "has lost its text and links": lambda site: everything(site, html(head="<meta name=robots content=noindex>")),
    "leads nowhere": lambda site: site.routes.update({"/": redirect("/sorry", 302), "/sorry": MAINTENANCE}),
    "which fails": lambda site: site.routes.update({"/": redirect("/sorry", 302), "/sorry": reply("", 403)}),
    "URLs now redirect to": lambda site: leaves(site, lambda _: redirect("/")),
    "one and the same text": lambda site: leaves(site, lambda _: page("/sorry", ["/"])),
}


@pytest.mark.parametrize("size", [5, 20])
@pytest.mark.parametrize("cause", OUTAGES)
def test_an_outage_changes_nothing_and_is_reported(silk, crawled, cause, size):
    site = crawled(flat(size))
    before, routes = contents(silk), dict(site.routes)
    OUTAGES[cause](site)
    report = silk.crawl(site.url())
    assert contents(silk) == before
    assert (report.added, report.changed, report.removed) == (0, 0, 0)
    assert cause in report.warnings[0]
    assert silk.holds()[0].fails_crawl
    site.routes = routes
    assert (silk.crawl(site.url()).held, silk.holds(), contents(silk)) == (0, [], before)


LOSSES = {
    "20 gone": lambda site: leaves(site, lambda _: reply("", 404)),
    "(20 gone)": lambda site: leaves(site, lambda path: html(path, head="<meta name=robots content=noindex>")),
    "20 no longer reached": lambda site: site.routes.update({"/": page("/")}),
    "20 nearly blank": lambda site: leaves(site, lambda path: html(f"Loading {path}", ["/"])),
    "1 gone": lambda site: site.routes.update({"/robots.txt": "User-agent: *\nDisallow: /"}),
}


@pytest.mark.parametrize("cause", LOSSES)
def test_a_large_loss_is_held_until_a_day_later(silk, crawled, cause):
    site = crawled(flat(20))
    before = contents(silk)
    LOSSES[cause](site)
    for hours in (0, 12, 11):
        silk.pass_time(hours=hours)
        report = silk.crawl(site.url())
        assert (contents(silk), report.removed, report.held >= 20) == (before, 0, True)
    assert cause in report.warnings[0]
    assert "held" in silk.engine.why(site.url("/p1")).reason
    silk.pass_time(hours=1)
    assert (silk.crawl(site.url()).held, silk.holds()) == (0, [])
    assert set(silk.paths()) <= {"/"}


@pytest.mark.parametrize(
    ("size", "gone", "is_held"), [(20, 10, False), (20, 11, True), (39, 12, False), (39, 13, True)]
)
def test_the_brake_needs_both_a_share_and_a_number(silk, crawled, size, gone, is_held):
    site = crawled(flat(size))
    for number in range(gone):
        del site.routes[f"/p{number}"]
    report = silk.crawl(site.url())
    assert (report.held, report.removed) == ((gone, 0) if is_held else (0, gone))


def test_a_day_confirms_only_the_same_finding_and_never_a_login(silk, crawled):
    site = crawled(flat(20))
    leaves(site, lambda _: reply("", 404))
    silk.crawl(site.url())
    for route in (MAINTENANCE, LOGIN, LOGIN):
        leaves(site, lambda _: route)  # noqa: B023
        silk.pass_time(days=2)
        assert (silk.crawl(site.url()).held, len(silk.paths())) == (20, 21)


def test_a_site_that_has_moved_converges(silk, crawled, serve):
    old, new = crawled(flat(20)), serve(flat(20), address="127.0.0.2")
    old.routes = {path: redirect(new.url(path)) for path in old.routes}
    for _ in range(2):  # the new host is private, so it is no successor until it is allowed
        assert "which fails" in silk.crawl(old.url()).warnings[0]
        silk.pass_time(days=1)
    silk.set("crawler", allow_private=(new.host,))
    assert silk.crawl(old.url()).held == 21
    silk.pass_time(days=1)
    silk.crawl(old.url())
    assert sorted(contents(silk)) == sorted(map(new.url, new.routes))


def test_a_site_that_is_down_loses_nothing_however_long(silk, crawled):
    site = crawled(flat(3))
    everything(site, reply("", 403))
    for _ in range(3):
        silk.pass_time(days=2)
        silk.crawl(site.url())
    assert len(silk.paths()) == 4


def test_a_start_url_that_always_redirected_is_judged_too(silk, serve):
    site = serve(flat(3) | {"/start": redirect("/"), "/login": LOGIN})
    silk.crawl(site.url("/start"))
    site.routes["/start"] = redirect("/login")
    for _ in range(2):
        report = silk.crawl(site.url("/start"))
        assert ("asks for a login" in report.warnings[0], len(contents(silk))) == (True, 4)
        silk.pass_time(days=2)


def test_old_pages_are_served_while_the_crawl_runs(silk, crawled):
    site = crawled(flat(20))
    leaves(site, lambda _: MAINTENANCE)
    site.routes["/p0"] = site.routes["/"] = site.routes["/"].replace("everywhere", "everywhere edited")
    silk.begin(site.url())
    while batches := silk.lease():
        silk.visit(batches)
    silk.index_only()
    assert (len(silk.paths()), silk.paths("maintenance"), silk.paths("edited")) == (21, [], ["/"])


def test_a_held_version_is_not_confirmed_by_a_304(silk, crawled):
    site = crawled(flat(20))
    leaves(site, lambda _: with_etag(MAINTENANCE, '"down"'))
    assert [silk.crawl(site.url()).held for _ in range(2)] == [20, 20]
    silk.pass_time(days=1)
    assert silk.crawl(site.url()).changed == 20
    site.seen.clear()
    assert silk.crawl(site.url()).unchanged == 21
    assert sum("If-None-Match" in request.headers for request in site.seen) == 20


def test_rewriting_every_page_is_no_loss(silk, crawled):
    site = crawled(flat(20))
    leaves(site, lambda path: page(path, ["/"], "again"))
    report = silk.crawl(site.url())
    assert (report.changed, report.held, report.warnings) == (20, 0, [])


def test_a_page_that_moves_to_an_address_like_a_login_is_not_one(silk, crawled):
    site = crawled(flat(2))
    site.routes |= {"/guide/sign-in": site.routes["/p0"], "/p0": redirect("/guide/sign-in")}
    assert (silk.crawl(site.url()).held, silk.paths()) == (0, ["/", "/guide/sign-in", "/p1"])


def test_one_blank_hub_keeps_the_pages_behind_it_and_fails_nothing(silk, crawled):
    site = crawled(flat(20) | {"/p0": page("/p0", ["/deep"]), "/deep": page("/deep")})
    site.routes |= {"/p0": reply(""), "/p1": reply("", 410)}
    report = silk.crawl(site.url())
    assert (report.held, report.removed, silk.holds()[0].fails_crawl) == (2, 1, False)
    assert {"/p0", "/deep"} <= set(silk.paths())


@pytest.mark.parametrize(
    "broken",
    [
        lambda whole: html("Internal error"),
        lambda whole: reply(""),
        lambda whole: "<urlset></urlset>",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: gzip.compress(whole.encode())[:-20],
        lambda whole: reply("", 404),
        lambda whole: redirect("/"),
    ],
    ids=["an error page", "empty", "no URLs", "cut short", "its gzip cut short", "missing", "redirected"],
)
def test_a_broken_sitemap_keeps_its_pages_for_a_day(silk, serve, broken):
    paths = [f"/p{number}" for number in range(4)]
    site = serve({path: page(path) for path in ["/", *paths]})
    site.routes["/sitemap.xml"] = whole = sitemap(site, paths)
    silk.crawl(site.url())
    site.routes["/sitemap.xml"] = broken(whole)
    for _ in range(2):
        report = silk.crawl(site.url())
        assert (silk.paths(), "sitemap.xml is missing, empty or cut short" in report.warnings[0]) == (
            ["/", *paths],
            True,
        )
    silk.pass_time(days=1)
    silk.crawl(site.url())
    assert "/p3" not in silk.paths()


def test_a_notice_with_a_few_links_to_which_all_redirect_is_not_added(silk, crawled):
    site = crawled(flat(20))
    before = contents(silk)
    everything(site, redirect("/sorry", 302))
    site.routes["/sorry"] = html("Back soon", ["/p0", "/p1", "/p2", "/p3"])
    assert ("5 URLs now redirect to" in silk.crawl(site.url()).warnings[0], contents(silk)) == (True, before)


def test_a_notice_that_cuts_nothing_off_is_one_changed_page(silk, serve):
    site = serve(flat(20))
    site.routes["/sitemap.xml"] = sitemap(site, list(site.routes))
    silk.crawl(site.url())
    before, home = contents(silk), site.routes["/"]
    site.routes["/"] = MAINTENANCE
    assert (silk.crawl(site.url()).held, contents(silk)) == (0, before | {site.url(): "Down for maintenance"})
    site.routes["/"] = home
    assert (silk.crawl(site.url()).changed, contents(silk)) == (1, before)


def test_a_notice_makes_the_crawl_unhealthy_though_nothing_was_last_reached_through_it(silk, crawled):
    site = crawled(flat(2) | {"/": page("/", ["/p0", "/p1"]), "/p0": page("/p0", ["/p1"])})
    site.routes |= {"/": page("/", ["/p0"]), "/p0": MAINTENANCE}
    report = silk.crawl(site.url())
    assert (report.removed, report.held, "/p0 has lost its text and links" in report.warnings[0]) == (0, 1, True)


def test_a_sitemap_that_drops_a_page_removes_it(silk, serve):
    site = serve({path: page(path) for path in ("/", "/a", "/b")})
    for listed in (["/a", "/b"], ["/a"]):
        site.routes["/sitemap.xml"] = sitemap(site, listed)
        silk.crawl(site.url())
    assert silk.paths() == ["/", "/a"]


def test_an_item_that_rolls_off_a_feed_stays_until_its_own_url_says_otherwise(silk, serve):
    site = serve({path: page(path) for path in ("/1", "/2", "/3")})
    site.routes["/"] = html("everywhere", head='<link rel=alternate type="application/rss+xml" href="/feed">')
    for listed in (["/1"], ["/2"], [], ["/3"]):
        site.routes["/feed"] = feed(site, listed)
        silk.pass_time(days=2)
        assert silk.crawl(site.url()).held == 0
    assert silk.paths() == ["/", "/1", "/2", "/3"]
    del site.routes["/1"]
    silk.crawl(site.url())
    site.routes["/feed"] = feed(site, ["/2"])
    site.seen.clear()
    silk.crawl(site.url())
    assert (silk.paths(), site.hits("/1")) == (["/", "/2", "/3"], 0)


@pytest.mark.parametrize("rules", [{"depth": 1}, {"exclude": "*/hub"}, {"include": "*/other"}, {"drop": "p"}])
def test_changed_rules_are_never_braked(silk, crawled, rules):
    routes = flat(20)
    site = crawled(routes | {"/hub": routes["/"], "/": page("home", ["/hub"])})
    report = silk.crawl(site.url(), **rules)
    assert (report.held, set(silk.paths()) <= {"/"}) == (0, True)


def test_a_removed_source_goes_though_another_on_its_host_is_failing(silk, serve):
    site = serve({"/a": page("/a", ["/a1"]), "/a1": page("/a1"), "/b": page("/b", list(flat(20))[1:])})
    site.routes |= {path: page(path) for path in list(flat(20))[1:]}
    silk.crawl(site.url("/a"), site.url("/b"))
    silk.engine.set_project("default", remove_urls=site.url("/b"))
    site.routes["/a1"] = reply("", 500)
    assert (silk.crawl().removed, silk.paths()) == (21, ["/a", "/a1"])
    assert "its source has been removed" in silk.engine.why(site.url("/p1")).reason


def test_a_small_cap_on_one_source_leaves_another_alone(silk, crawled, serve):
    silk.engine.create_project("default", max_pages=100)
    first, second = crawled(flat(19)), serve(flat(9))
    silk.crawl(second.url(), max_pages=3)
    assert [sum(url.startswith(site.origin) for url in contents(silk)) for site in (first, second)] == [20, 3]


@pytest.mark.parametrize("order", [1, -1], ids=["it joins", "it is joined"])
def test_allowing_removals_covers_only_the_commands_own_sources(silk, crawled, order):
    braked, allowed = crawled(flat(20)), crawled(flat(20))
    for site in (braked, allowed):
        leaves(site, lambda _: reply("", 404))
    requests = [
        CrawlRequest.of([site.url()], "default", allow_removals=site is allowed, delay=0) for site in (braked, allowed)
    ]
    (crawl_id,) = {crawling.begin(silk.installation, own, detached=True).crawl_id for own in requests[::order]}
    assert silk.finish(crawl_id).removed == 20
    assert [(hold.source, hold.pages) for hold in silk.holds()] == [(braked.url(), 20)]


def test_a_hold_outlasts_crawls_of_other_sources_and_a_retry(silk, crawled, serve):
    site = crawled(flat(3))
    site.routes["/"] = MAINTENANCE
    silk.crawl(site.url())
    silk.retry()
    assert silk.crawl(serve(flat(1)).url()).held == 0
    assert [(hold.source, hold.pages) for hold in silk.holds()] == [(site.url(), 4)]
    assert len(contents(silk)) == 6
