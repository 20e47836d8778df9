import pytest

from silkline.model.rendering import Lessons
from tests.unit.test_extraction import PROSE, extract, targets

BUNDLE = "<script type=module src=/assets/index-4f2a.js></script>"
NOTICE = "<body><noscript>JavaScript is disabled on your browser.</noscript>"
TRACKER = """<script async src="https://www.googletagmanager.com/gtag/js?id=G-1"></script>
<script>(function(d){d.head.appendChild(d.createElement('script')).src='//a.test/matomo.js'})(document)</script>
<noscript><iframe src="https://www.googletagmanager.com/ns.html"></iframe></noscript>"""


@pytest.mark.parametrize(
    "markup",
    [
        f"{BUNDLE}<div id=root></div>",
        f"<noscript>You need to enable JavaScript to run this app.</noscript><h1>Wiki</h1>{BUNDLE}",
        f"<h1>Wiki</h1><app-root> </app-root>{BUNDLE}{TRACKER}",
        f"<nav><a href=/a>A</a></nav><div id=__next><main>Loading…</main></div>{BUNDLE}",
        "<div id=app>Please wait...</div><script>window.$docsify = {}</script><script src=docsify.min.js></script>",
        "<div id=app>{{ message }}</div><script src=vue.js></script>",
        "<h1>Staff</h1><ul id=staff></ul><script>fetch('/s').then(r => staff.innerHTML = r)</script>",
        f"<noscript><meta http-equiv=refresh content='0;url=/no-js'></noscript><div id=app></div>{BUNDLE}",
        f"<link rel=canonical href=/><div id=app></div>{BUNDLE}",
        f"<main><div><h1>Staff</h1></div>Our people, by floor.<ul id=staff></ul></main>{BUNDLE}",
        f"<div><div><div><h1>Portal</h1></div></div></div><div id=view></div>{BUNDLE}",
        f"{NOTICE}<main><div><h1>Portal</h1>Welcome.</div></main><div id=view></div>{BUNDLE}",
        "<p id=p>This needs JavaScript.<script>p.innerHTML = 'Hello' + name; b.innerHTML = 'show';</script>",
        "<p id=p>This needs JavaScript.<script>p.innerHTML = 'We open at six';</script>",
        "<div id=app></div><script>app.innerHTML = 'Hello';</script>",
    ],
)
def test_a_shell(markup):
    content = extract(markup)
    assert (content.is_shell, content.forwards_to) == (True, None)


@pytest.mark.parametrize(
    "markup",
    [
        "<h1>Contact</h1>Ring 555 0100.",
        "<div id=root></div>",
        f"<main><div><h1>Constant E</h1></div>Euler's number.</main><div id=theme-vars></div>{BUNDLE}",
        f"{NOTICE}<main><h1>Package net</h1>Nothing uses it.</main>{BUNDLE}",
        "<h1>Loading bay</h1>Open from six.<script src=jquery.js></script>",
        f"<img src=plan.png>{TRACKER}",
        f"<div id=root>{PROSE}</div>{BUNDLE}",
        '<div id=app></div><script type=application/ld+json>{"import": 1}</script>',
        f"<script>location.replace('/b')</script>{BUNDLE}",
        "Our map needs JavaScript.<script>function fold(b) { b.innerHTML = 'show'; b.textContent = 'hide' }</script>",
    ],
)
def test_no_shell(markup):
    assert not extract(markup).is_shell


@pytest.mark.parametrize(
    ("path", "holder", "is_shell"),
    [
        ("/docs/search.html", "results", False),
        ("/search/", "results", False),
        ("/search.html?q=wolf", "results", True),
        ("/wiki?next=/search/", "results", True),
        ("/#/search/", "results", True),
        ("/research.html", "results", True),
        ("/search/", "app", True),
    ],
)
def test_a_search_page_without_a_query_is_no_shell(path, holder, is_shell):
    markup = f"<h1>Search</h1>Please enable JavaScript.<div id={holder}></div>{BUNDLE}"
    assert extract(markup, url=f"http://a.test{path}").is_shell == is_shell


@pytest.mark.parametrize("page", ["", "index.html", "home", "?from=a/b.html", "settings.html", "settings.htm?tab=2"])
def test_a_named_file_is_no_app_whose_routes_the_dead_links_might_be(page):
    learnt = Lessons().after(url := f"http://a.test/{page}", "kind", was_filled=True)
    assert learnt.app_of("http://a.test/lost") == (None if page.startswith("settings") else url)
    assert learnt.after("http://a.test/index.htm", "kind", was_filled=True).app_of("http://a.test/lost")


@pytest.mark.parametrize(
    "markup",
    [
        "<script>window.location.href = '/b';</script>Redirecting…",
        '<script>\n<!--\n// location = "/old"\ndocument.location="\\/b"\n//--></script>',
        "<script>const to = `/b`; location.replace(to + location.search + location.hash)</script>",
        "<script>setTimeout(function () { top.location.assign('/b') }, 2000)</script>",
        "<body onload=\"location='/b'\">",
        "<noscript><meta http-equiv=refresh content='0; url=/b'></noscript><script src=go.js></script>",
        "<frameset><frame src=/b><frame src=about:blank></frameset>",
        "<iframe src=/b></iframe>",
        "<link rel=canonical href=/b>",
        "<link rel=canonical href=/b>This page has moved <a href=/b>here</a>.",
    ],
)
def test_a_stub_forwards_by_other_means(markup):
    assert extract(markup).forwards_to == "http://a.test/b"


@pytest.mark.parametrize(
    ("markup", "links"),
    [
        ("<script>if (german) location = '/de'; else location = '/en'</script>", ["/de", "/en"]),
        ("<script>function leave() { location = '/b' }</script>Menu", ["/b"]),
        ("<script>setTimeout(() => location = '/b', 600000)</script>News", ["/b"]),
        ("<script>location = '/b/' + language; var location = 'Leeds'; map.location = 'York'</script>", []),
        (f"<script>location = '/b'</script><noscript><meta http-equiv=refresh content='0;/b'></noscript>{PROSE}", []),
        ("<frameset><frame src=/menu><frame src=/b></frameset>", ["/menu", "/b"]),
        ("<h1>Our film</h1><iframe src=/b></iframe>", ["/b"]),
        ("<body><noscript><iframe src=/b></iframe></noscript>", ["/b"]),
        ("<iframe src=/b height=0 width=0></iframe>", ["/b"]),
        ("<link rel=canonical href=/b>Ring 555 0100.", []),
        ("<noscript><meta http-equiv=refresh content='0;/no-js'></noscript>Ring 555 0100.", []),
    ],
)
def test_a_page_that_may_stay_is_no_stub(markup, links):
    content = extract(markup)
    assert (content.forwards_to, targets(content)) == (None, links)
