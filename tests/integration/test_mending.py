import json
import random

import pytest

from silkline.accounts.users import OPERATOR
from silkline.corpus import solr
from silkline.engine import mending
from silkline.errors import NotFoundError, UsageError
from silkline.model.mending import Synonyms, parted
from tests.support import helpdesk
from tests.support.site import html, redirect

pytestmark = pytest.mark.both_backends

SHOP = {
    "https://a.test/sofas": ("Sofas", "Our sofas are deep and soft."),
    "https://a.test/couch": ("A green couch", "This couch seats three."),
    "https://a.test/seats": ("Love seats", "Small love seats for two."),
    "https://a.test/garden": ("Garden", "We love a seat in the shade. Sign the guest book in the hall."),
    "https://a.test/help/login": ("Login", "The login form wants your name."),
    "https://a.test/blog/sofa": ("Sofa news", "A sofa, a sofa, and another sofa."),
    "https://a.test/ja": ("自転車", "自転車を販売しています"),
}


def change(silk, project="default", **fields):
    return mending.change(silk.installation, OPERATOR, project, **fields).summary


def names(silk, query, **options):
    return [url.split("/", 3)[3] for url in silk.urls(query, **options)]


def test_synonyms_hold_from_the_next_search(silk):
    change(silk, action="synonym", words=["sign in", "login"], one_way=True)  # before the first crawl
    silk.index(SHOP)
    assert names(silk, "couch") == ["couch"]
    change(silk, action="synonym", words=["Sofa", "couch", "love seat"])
    change(silk, action="synonym", words=["チャリンコ", "自転車"])

    every = {"sofas", "couch", "seats", "blog/sofa"}
    for rank in ("auto", "bm25", "tfidf"):
        assert set(names(silk, "couches", rank=rank)) == every
    assert names(silk, "couch")[0] == "couch"
    assert set(names(silk, "love seat")) == every | {"garden"}
    assert names(silk, "green sofa") == names(silk, "title:green (sofa OR wombat)") == ["couch"]
    assert names(silk, '"couch"') == ["couch"]
    assert names(silk, "green -sofa") == ["couch"]
    assert set(names(silk, "sign in")) == {"garden", "help/login"}
    assert names(silk, "login") == ["help/login"]
    assert names(silk, "sign") == ["garden"]
    assert names(silk, "チャリンコ") == ["ja"]

    (hit,) = silk.engine.search("small couch", match="all", explain=True).results
    assert "couch, or its synonym Sofa or love seat" in [factor.name for factor in hit.explanation]
    assert [hit.snippet[start:end] for start, end in hit.snippet_marks] == ["Small", "love", "seats"]

    change(silk, action="synonym", words=["SOFA"], undo=True)
    assert names(silk, "couch") == ["couch"]
    with pytest.raises(NotFoundError):
        change(silk, action="synonym", words=["sofa"], undo=True)
    with pytest.raises(UsageError, match="two different"):
        change(silk, action="synonym", words=["sofa", " SOFA"])


def test_synonyms_of_any_script_and_with_signs(silk):
    entries = [
        "C++",
        "c",
        "node.js",
        "café",
        "東京",
        "车",
        "Tシャツ",
        "401(k)",
        "i/o",
        "v2.0",
        "1,000",
        "हिन्दी",
        "o'clock",
    ]
    silk.index({f"https://a.test/{n}": ("", f"About {own} here") for n, own in enumerate(entries)})
    silk.index({f"https://a.test/word{n}": ("", f"About word{n} here") for n in range(len(entries))})
    for n, own in enumerate(entries):
        change(silk, action="synonym", words=parted(f"{own},word{n} ,"))
    for n, own in enumerate(entries):
        assert set(names(silk, own)) == set(names(silk, f"word{n}")) == {str(n), f"word{n}"}, own


def test_a_pin_or_a_preview_does_not_prepare_the_synonyms_again(silk, monkeypatch):
    silk.index(SHOP)
    change(silk, action="synonym", words=["sofa", "couch"])
    found = names(silk, "sofa")
    monkeypatch.delattr("silkline.query.synonyms._words_of_each")
    change(silk, action="pin", query="shade", url="https://a.test/garden")
    assert names(silk, "sofa") == found
    assert mending.preview(silk.installation, OPERATOR, "default", "sofa").after.total == len(found)


def test_pins_and_hidden_pages(silk):
    silk.index(SHOP)
    change(silk, action="pin", query="Sofa?", url="a.test/garden#shade")
    change(silk, action="pin", query="sofa", url="https://a.test/couch")
    change(silk, action="hide", query="sofa", url="https://a.test/blog/sofa")
    change(silk, action="pin", query="xyzzy", url="https://a.test/seats")

    found = silk.engine.search(" SOFA ", explain=True, facets=True)
    assert [(hit.title, hit.pinned) for hit in found.results] == [
        ("Garden", True),
        ("A green couch", True),
        ("Sofas", False),
    ]
    assert found.total == found.facets["site"][0].count == 3
    assert found.results[0].explanation[-1].name == "pinned to this query by the owner"
    assert found.results[0].snippet.startswith("We love")
    assert found.notices == ["Hidden from this query: https://a.test/blog/sofa."]
    assert names(silk, "sofa -green") == ["garden", "sofas"]
    assert names(silk, "sofa", site="b.test") == names(silk, "sofa site:b.test") == []
    assert names(silk, "sofq", correct=True)[:2] == ["garden", "couch"]
    assert names(silk, "sofa news") == ["blog/sofa"]
    assert names(silk, "xyzzy") == ["seats"]

    silk.index({"https://a.test/garden": ("Garden", "Rewritten."), "https://a.test/couch": None})
    assert names(silk, "sofa") == ["garden", "sofas"]
    assert [pin.title for pin in mending.show(silk.installation, OPERATOR, "default").pins[:2]] == ["Garden", None]
    change(silk, action="pin", query="sofa", url="https://a.test/couch", undo=True)
    change(silk, action="pin", query="sofa", url="https://a.test/blog/sofa", undo=True)
    assert names(silk, "sofa") == ["garden", "blog/sofa", "sofas"]
    with pytest.raises(UsageError, match="not in the project's index"):
        change(silk, action="pin", query="sofa", url="https://a.test/nowhere")


def test_a_projects_rules_hold_for_its_own_pages_alone(silk):
    silk.index(SHOP)
    silk.index({"https://b.test/couch": ("Couch", "A red couch."), "https://b.test/sofa": ("Sofa", "A sofa.")}, "other")
    before = {hit.url: hit.score for hit in silk.engine.search("sofa", project="*").results}
    change(silk, action="boost", pattern="*sofa*", factor=3)
    after = {hit.url: hit.score / before[hit.url] for hit in silk.engine.search("sofa", project="*").results}
    assert after == pytest.approx({url: 3 if "a.test" in url else 1 for url in before})

    change(silk, action="synonym", words=["sofa", "couch"])
    change(silk, "other", action="pin", query="sofa", url="https://b.test/sofa")
    found = silk.urls("sofa", project="*")
    assert found[0] == "https://b.test/sofa"
    assert set(found) == {*before, "https://a.test/couch"}
    assert silk.urls("sofa", project="other") == ["https://b.test/sofa"]


def test_boosts_multiply_scores_and_paging_stays_whole(silk, backend):
    chance = random.Random(13)
    folders = ["docs", "blog", "a_b", "aXb", "été"]
    urls = [f"https://a.test/{chance.choice(folders)}/{number}".replace("é", "%C3%A9") for number in range(130)]
    for some in (urls[:70], urls[70:]):
        words = ["wolf", "moon", "fir", "snow", "den"]
        silk.index({url: (url[-3:], "wolf moon " + " ".join(chance.choices(words, k=12))) for url in some})
    plain = {hit.url: hit.score for hit in silk.engine.search("wolf", limit=200).results}
    boosts = {"/docs/*": 4, "a.test/a_b/*": 0.1, "*/été/*": 2, "https://a.test/*1": 0.5}
    for pattern, factor in boosts.items():
        change(silk, action="boost", pattern=pattern, factor=factor)

    def product(url):
        return {"docs": 4, "a_b": 0.1, "%C3%A9t%C3%A9": 2}.get(url.split("/")[3], 1) * (0.5 if url[-1] == "1" else 1)

    found = silk.engine.search("wolf", limit=200, explain=True).results
    error = 0.01 if backend == "opensearch" else None  # whose scores past the shortlist are estimates
    expected = pytest.approx({url: plain[url] * product(url) for url in plain}, error)
    assert {hit.url: hit.score for hit in found} == expected
    assert found[0].explanation[-1].name == "boost by the owner"
    assert found[0].explanation[-1].details[0].name == "times, for fitting /docs/*"

    for url in urls[:7]:
        change(silk, action="pin", query="wolf moon", url=url)
    change(silk, action="hide", query="wolf moon", url=urls[8])
    paged = [url for offset in range(0, 130, 5) for url in silk.urls("wolf moon", limit=5, offset=offset)]
    assert paged == silk.urls("wolf moon")
    assert paged[:7] == urls[:7]
    assert sorted(paged) == sorted(urls[:8] + urls[9:])

    assert "fits no page" in change(silk, action="boost", pattern="blog", factor=2)
    for factor in (0, -1, float("nan"), float("inf")):
        with pytest.raises(UsageError, match="factor"):
            change(silk, action="boost", pattern="*", factor=factor)


def test_duplicates_go_together_and_a_redirect_names_its_page(silk, serve):
    text = "The wolf keeps a den under the old fir, and hunts by the light of the moon. " * 3
    pages = {f"/{version}/wolf": html(text, title="Wolf") for version in ("one", "two")}
    site = serve(pages | {"/": html("Home", [*pages, "/old"]), "/old": redirect("/two/wolf")})
    silk.crawl(site.url("/"))
    for version in ("one", "two"):
        change(silk, action="boost", pattern=f"/{version}/*", factor=2)
        assert silk.paths("den") == [f"/{version}/wolf"]
        change(silk, action="boost", pattern=f"/{version}/*", factor=1)
    change(silk, action="pin", query="den", url=site.url("/old"))
    change(silk, action="hide", query="fir", url=site.url("/two/wolf"))
    silk.crawl(site.url("/"))
    assert (silk.paths("den"), silk.paths("fir")) == (["/two/wolf"], [])


def test_mending_holds_in_a_search_by_meaning(silk, serve, model):
    site = serve(helpdesk.routes())
    silk.set("search", model=model)
    silk.crawl(site.url("/"))
    silk.engine.embed()
    change(silk, action="synonym", words=["rma", "reimburse"], one_way=True)
    assert silk.urls("rma", match="auto")[0] == site.url("/refunds")
    change(silk, action="boost", pattern="/hours", factor=5)
    change(silk, action="pin", query="dogs in shops", url=site.url("/password"))
    found = silk.engine.search("dogs in shops", explain=True).results
    assert [hit.title for hit in found[:3]] == ["Account recovery", "Opening hours", "Animals"]
    assert [sum(factor.value for factor in hit.explanation) for hit in found] == pytest.approx(
        [hit.score for hit in found]
    )


def test_the_last_word_may_be_unfinished(silk):
    silk.index(
        {
            "https://a.test/vacuum": ("VACUUM", "Vacuum reclaims storage on the server."),
            "https://a.test/dump": ("pg_dump", "Saves a database. The vac is old."),
            "https://a.test/hash": ("Hashes", "SHA-256 digests on the server."),
        }
    )
    expected = {
        "vacu": ["vacuum"],
        "vacum": ["vacuum"],
        "vacum stor": ["vacuum"],
        "pg_du": ["dump"],
        "sha25": ["hash"],
        "SHA-25": ["hash"],
        "server dig": ["hash"],
        "server filetype:txt -digests": ["vacuum"],
        "digests -stor": ["hash"],
        '"stor"': [],
        "dig ": [],
    }
    assert {query: names(silk, query, typing=True, correct=True) for query in expected} == expected
    assert sorted(names(silk, "vac", typing=True)) == ["dump", "vacuum"]


RULES = [Synonyms(("sofa", "couch", "love seat")), Synonyms(("laptop",), ("notebook", "ultrabook"))]


@pytest.mark.parametrize(
    "saved",
    [
        b"sofa, couch, love seat\nlaptop => notebook, ultrabook\n",
        b"# Ours\r\n\r\n sofa,couch,love  seat,\r\nlaptop=>laptop,notebook,ultrabook",
        "Synonyms\nsofa\tcouch\tlove seat\nlaptop => notebook\tultrabook\t\n\t\t\n".encode("utf-16"),
        b'\xef\xbb\xbfsep=;\n"sofa";"couch";"love seat"\nlaptop => notebook;ultrabook;\n;;\n',
        b'"sofa, couch, love seat"\n"laptop => notebook, ultrabook"\n',
    ],
)
def test_solr_files_as_people_save_them(saved):
    assert solr.parse(solr.decode(saved, "synonyms.txt")) == RULES


def test_solr_files_come_back_as_they_went_out():
    chance = random.Random(5)

    def entries():
        return [
            "".join(chance.choices(["a", "b", ",", "\\", "#", "=>", ";", '"', " ", "é"], k=4)) + str(n)
            for n in range(2)
        ]

    rules = [Synonyms.of(entries(), chance.choice([None, entries()])) for _ in range(300)]
    assert solr.parse(solr.written(rules)) == rules
    for line in ("i-pod, ipod => ipod\n", "a, b => a, c\n", "a, b => a, b, c\n", "a, b => c\n"):
        assert solr.written(solr.parse("same => Same\n" + line)) == line
    assert solr.written(RULES) == "sofa, couch, love seat\nlaptop => notebook, ultrabook, laptop\n"
    for text, cause in {"a, b\na => b => c": "line 2.*twice", "a =>": "line 1", "words\n": "no rule"}.items():
        with pytest.raises(UsageError, match=cause):
            solr.parse(text)


def test_the_api_and_the_console(silk, web, client_of):
    silk.index(SHOP)
    admin, other = client_of("ann"), client_of("bob")
    path, rule = "api/projects/default/", {"action": "synonym", "words": ["couch", "<b>sofa"]}
    assert [client.post(path + "mending", json=rule).status_code for client in (web, other)] == [401, 403]
    sides = admin.post(path + "preview?q=couch", json={"action": "synonym", "words": ["couch", "sofa"]}).json()
    assert (sides["before"]["total"], sides["after"]["total"], len(silk.urls("couch"))) == (1, 3, 1)
    assert admin.post(path + "mending", json=rule).json() == {"summary": "added the synonyms couch, <b>sofa"}
    assert admin.get(path + "synonyms.txt").text == "couch, <b>sofa\n"

    web.sign_in("ann")
    token = web.get("projects/default/mending").page.select_one("main [name=form_token]")["value"]

    def post(files=None, **fields):
        return web.post("projects/default/mending", data=fields | {"form_token": token}, files=files)

    trial = post(action="boost", pattern="/blog/*", factor="0,1", q="sofa", preview="yes").page
    assert [[link.text for link in side.select("li a")] for side in trial.select(".sides section")] == [
        ["Sofa news", "Sofas"],
        ["Sofas", "Sofa news"],
    ]
    assert admin.get(path + "mending").json()["boosts"] == []
    post(**{field["name"]: field["value"] for field in trial.select("form.hint input")})
    assert admin.get(path + "mending").json()["boosts"] == [{"pattern": "/blog/*", "factor": 0.1, "pages": 1}]
    page = post(action="hide", query="<i>sofa", url="https://a.test/sofas").page
    assert not page.select("main i, main b")
    assert post(action="import", files={"file": ("s.txt", b"a => b => c")}).status_code == 400
    post(action="import", files={"file": ("s.txt", b"bike, cycle\ni-pod, ipod => ipod")})
    for form in web.get("projects/default/mending").page.select(".rows form"):
        post(**{field["name"]: field["value"] for field in form.select("input")})
    assert admin.get(path + "mending").json() == {"synonyms": [], "pins": [], "boosts": []}


def test_the_commands_and_a_backup(silk, cli, tmp_path, new_database):
    silk.index(SHOP)
    assert names(silk, "couch") == ["couch"]  # this process has now cached that there are no rules
    assert cli("synonym", "add", "couch, sofa", "--one-way").stdout == "Added the synonyms couch => sofa.\n"
    assert "1. Garden  https://a.test/garden  (new)" in cli("pin", "couch", "a.test/garden", "--preview").stdout
    assert "fits 1 page" in json.loads(cli("boost", "/blog/*", "0.01", "--json").stdout)["summary"]
    assert names(silk, "couch") == ["couch", "sofas", "blog/sofa"]
    assert cli("backup", tmp_path / "backup").returncode == 0
    copy = new_database().name
    assert cli("restore", tmp_path / "backup", SILKLINE_DATABASE_NAME=copy).returncode == 0
    assert cli("synonym", "export", SILKLINE_DATABASE_NAME=copy).stdout == "couch => sofa, couch\n"
