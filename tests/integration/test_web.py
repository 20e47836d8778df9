from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import jsonschema
import pytest

from tests.support.web import Browser

pytestmark = pytest.mark.both_backends


@pytest.fixture
def library(silk):
    silk.index({f"http://a.test/{n}": (f"Book {n}", f"Привет own{n} " + "running " * (n + 1)) for n in range(25)})


def titles(response):
    return [link.text for link in response.page.select(".results h2 a")]


def test_an_empty_index_says_how_to_start(web):
    page = web.get("/").page
    assert page.select_one("form:not([method]) input[name=q]")  # so that results have an address
    assert "silkline crawl" in page.text


def test_an_empty_default_project_does_not_hide_another(web, silk, serve):
    site = serve({"/": "wolf"})
    silk.crawl(site.url(), project="study")
    silk.engine.remove(site.url())  # like a download, it makes the default project
    assert "1 page to search" in web.get("/").page.text
    assert site.url() in web.get("/?q=wolf").text
    silk.crawl(serve({"/": "fox"}).url())
    assert site.url() not in web.get("/?q=wolf").text


def test_post_and_get_give_ten_marked_results_and_paging(web, library):
    first = web.post("/", data={"q": "привет run"})
    assert titles(first) == titles(web.get("/", params={"q": "привет run"}))
    assert titles(first) == titles(web.post("/", files={"q": (None, "привет run")}))
    assert {mark.text for mark in first.page.select("mark")} == {"Привет", "running"}
    second = web.get(first.page.select_one("a[rel=next]")["href"])
    third = web.get(second.page.select_one("a[rel=next]")["href"])
    assert [len(titles(page)) for page in (first, second, third)] == [10, 10, 5]
    assert len({*titles(first), *titles(second), *titles(third)}) == 25
    assert not third.page.select("a[rel=next]")


def test_no_match_and_a_relaxed_match_say_so(web, library):
    assert "No results for “absent”" in web.post("/", data={"q": "absent"}).page.text
    assert "No page has all the words" in web.post("/", data={"q": "own1 own2"}).page.text


def test_the_api(web, library):
    found = web.get("/api/search", params={"q": "running", "rank": "frequency", "limit": 2, "offset": 1}).json()
    assert (found["query"], found["total"], found["relaxed"]) == ("running", 25, False)
    assert [(hit["url"], hit["title"], hit["score"]) for hit in found["results"]] == [
        ("http://a.test/23", "Book 23", 24),
        ("http://a.test/22", "Book 22", 23),
    ]
    assert found["results"][0]["snippet"].startswith("Привет own23 running")
    assert web.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("q=x&limit=ten", 400),
        ("q=x&limit=5000", 400),
        ("q=x&offset=-1", 400),
        ("q=x&rank=best", 400),
        ("q=" + "x" * 5000, 400),
        ("q=x&project=absent", 404),
        ("q=x&project=%00", 404),
        ("q=%00%ff'%22", 200),
        ("q=running&offset=999999999", 200),
        ("", 200),
    ],
)
def test_odd_requests(web, library, query, status):
    response = web.get("/api/search?" + query)
    assert (response.status_code, "error" in response.json()) == (status, status != 200)


def test_text_from_pages_and_queries_stays_text(web, silk):
    attack = "\"><script>alert(1)</script><img src=x onerror='y'>"
    silk.index({"http://a.test/?'onclick='x": (attack, attack)})
    for response in (web.post("/", data={"q": attack}), web.get("/", params={"q": "x", "project": attack})):
        assert not response.page.select("script:not([src]), img, [onclick]")
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert titles(web.post("/", data={"q": attack})) == [attack]


def test_an_internal_error_shows_a_message_and_logs_the_cause(web, silk, library, caplog):
    silk.sql("ALTER TABLE manifests RENAME TO broken")
    page, api = web.post("/", data={"q": "running"}), web.get("/api/search?q=running")
    assert (page.status_code, api.status_code) == (500, 500)
    assert "went wrong" in page.page.text
    assert "manifests" not in page.text + api.text
    assert "manifests" in caplog.text


def test_plain_http_manners(web):
    assert [web.get(path).status_code for path in ("/absent", "/static/absent", "/static/..%2fapp.py")] == [404] * 3
    assert web.delete("/").status_code == 405
    head = web.head("/")
    assert (head.status_code, head.content, int(head.headers["Content-Length"])) == (
        200,
        b"",
        len(web.get("/").content),
    )
    stylesheet = web.get(web.get("/").page.select_one("link[rel=stylesheet]")["href"])
    assert stylesheet.headers["Content-Type"].startswith("text/css")


def test_concurrent_requests_do_not_mix(web, library):
    def ask(number):
        with Browser(web.base) as own:
            return own.get("/api/search", params={"q": f"own{number % 25}"}).json()["results"][0]["title"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(100))) == [f"Book {number % 25}" for number in range(100)]


def test_only_listed_origins_may_read_the_api(web, silk):
    def allowed(origin):
        return web.get("/api/search?q=x", headers={"Origin": origin}).headers.get("Access-Control-Allow-Origin")

    assert allowed("https://a.test") is None
    silk.set("server", allowed_origins=("https://a.test",))
    assert (allowed("https://a.test"), allowed("https://a.test.evil")) == ("https://a.test", None)


def test_a_browser_can_add_the_search(web, library):
    description = ElementTree.fromstring(web.get(web.get("/").page.select_one("link[rel=search]")["href"]).content)
    results, suggestions = (url.get("template") for url in description.findall("{*}Url"))
    assert titles(web.get(results.replace("{searchTerms}", "own7"))) == ["Book 7"]
    assert web.get(suggestions.replace("{searchTerms}", "runn")).json() == ["runn", ["running"]]


def test_replies_fit_the_openapi_document(web, library):
    document = web.get("/api/openapi.json").json()
    assert document["servers"] == [{"url": web.base.rstrip("/")}]
    for path in ("/api/search", "/api/suggest", "/healthz"):
        schema = document["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        answer = web.get(path, params={"q": "running book", "facets": "true", "explain": "1"}).json()
        jsonschema.validate(answer, schema | {"components": document["components"]})


def test_an_imported_id_is_never_a_link(web, silk):
    silk.index({"javascript:alert(1)": ("Odd", "words")})
    link = web.get("/?q=words").page.select_one(".results h2 a")["href"]
    assert link.startswith("./cached?")
    assert "words" in web.get(link).text


def test_an_unlisted_route_or_method_gets_our_error_body(web):
    absent, wrong = web.get("/api/absent"), web.put("/api/search")
    assert (absent.status_code, list(absent.json())) == (404, ["error"])
    assert (wrong.status_code, list(wrong.json()), wrong.headers["Allow"]) == (405, ["error"], "GET, HEAD")
    page = web.get("/no/such/page").page
    assert "no such page" in page.select_one("[role=alert]").text
    assert page.select_one("link[rel=stylesheet]")["href"].startswith("../../static/")
    assert "DELETE" in web.delete("/").page.select_one("[role=alert]").text


def test_an_unlisted_content_type_gets_our_error_body(web):
    answer = web.post("/api/projects", data="<a/>", headers={"Content-Type": "application/xml"})
    assert (answer.status_code, "application/json" in answer.json()["error"]) == (415, True)
