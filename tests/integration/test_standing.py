"""What the `auto` ranking does even without vectors: standing, folding, and words that carry no subject."""

import pytest

from silkline.analysis.variants import translation_of
from silkline.model.language_tags import preferred_tags
from tests.support.site import essay, html

pytestmark = pytest.mark.both_backends


def crawl(silk, serve, pages):
    site = serve({"/": html("start", pages), **pages})
    silk.crawl(site.url())


def found(silk, query, **options):
    return ["/" + hit.url.split("/", 3)[3] for hit in silk.engine.search(query, **options).results]


def test_words_that_carry_no_subject_are_not_required(silk):
    silk.index(
        {
            "guide": ("Columns", "Rename the column with ALTER, and the column is renamed in all of the views."),
            "chatter": ("Talk", "How do I know what a thing is? It is the question that you ask of them."),
        }
    )
    results = silk.engine.search("how do I rename a column")
    assert ([hit.url for hit in results.results], results.relaxed) == (["guide"], False)
    assert silk.urls("how do I rename a column", match="all") == []
    assert silk.urls("how do I", match="auto") == ["chatter"]


def test_the_guide_comes_before_release_notes_and_lists_of_links(silk, serve):
    pages = {f"/n{n}": html(f"vacuum vacuum {essay(n, 60)}", title=f"Acme 3.{n} notes") for n in range(5)}
    links = "".join(f'<li><a href="/guide?{n}#x">vacuum {essay(n, 3)}</a>' for n in range(2)) + "".join(
        f'<li><a href="https://elsewhere.test/{n}">{essay(n + 9, 4)}</a>' for n in range(40)
    )
    pages["/list"] = f"<title>Entries</title><main><ul>{links}</ul></main>"
    pages["/text"] = html(f"vacuum vacuum {essay(7, 70)}", title="Upkeep")
    crawl(silk, serve, pages)
    assert found(silk, "vacuum")[0] == "/text" != found(silk, "vacuum", rank="bm25")[0]
    for hit in silk.engine.search("vacuum", explain=True).results:
        assert sum(factor.value for factor in hit.explanation) == pytest.approx(hit.score, rel=1e-4)


def test_the_page_of_that_name_comes_before_its_subpages(silk, serve):
    pages = {
        f"/mailer-{n}": html(f"{'mailer ' * 9} {essay(n, 30)}", title=f"mailer: part {'abc'[n]}") for n in range(3)
    }
    pages["/overview"] = html(f"mailer {essay(9, 90)}", title="mailer — Sending of messages")
    crawl(silk, serve, pages)
    assert found(silk, "mailer")[0] == "/overview" != found(silk, "mailer", rank="bm25")[0]


def test_translations_are_folded_into_the_language_of_the_visitor(silk, serve, web):
    texts = {"de": "DocumentRoot DocumentRoot Verzeichnis", "en": "DocumentRoot folder", "es": "DocumentRoot carpeta"}
    crawl(silk, serve, {f"/{tag}/core": f"<html lang={tag}><title>{tag}</title>{text}" for tag, text in texts.items()})
    assert found(silk, "DocumentRoot") == found(silk, "DocumentRoot", prefer_lang="ko") == ["/en/core"]
    assert found(silk, "DocumentRoot", prefer_lang="es") == found(silk, "DocumentRoot", lang="es") == ["/es/core"]
    assert found(silk, "Verzeichnis", prefer_lang="es") == ["/de/core"]
    assert len(found(silk, "DocumentRoot", rank="bm25")) == 3
    header = {"Accept-Language": "ko, en;q=0.3, de-AT;q=0.8"}
    assert web.get("api/search?q=DocumentRoot", headers=header).json()["results"][0]["lang"] == "de"
    assert web.get("?q=DocumentRoot&prefer_lang=es", headers=header).page.select_one(".results h2").text == "es"


def test_versions_of_a_page_are_folded_into_the_newest(silk, serve):
    def version(number, own):
        return html(f"{essay(1, 200)} wombat {own}", title=f"Install | Acme {number}")

    crawl(silk, serve, {f"/{n}/install": version(n, own) for n, own in (("2.9", "legacy"), ("2.10", ""), ("1.0", ""))})
    assert found(silk, "wombat") == ["/2.10/install"]
    assert found(silk, "legacy") == ["/2.9/install"]


def test_two_pages_in_one_language_are_not_translations(silk, serve):
    texts = {"/about": ("en", "investors"), "/en/about": ("en", "shop"), "/de/about": ("de", "Laden")}
    crawl(silk, serve, {path: f"<html lang={tag}><p>Acme {text}" for path, (tag, text) in texts.items()})
    assert sorted(found(silk, "acme")) == ["/about", "/en/about"]
    assert found(silk, "acme", prefer_lang="de") == ["/de/about"]


def test_a_bare_number_is_a_version_only_if_a_canonical_link_says_so(silk, serve):
    pages = {f"/phones/{n}/specs": html(f"{essay(1, 200)} battery {n}", title=f"Phone {n}") for n in (12, 13)}
    newest = '<link rel=canonical href="/17/install">'
    pages |= {f"/{n}/install": html(f"{essay(2, 200)} wombat {n}", title=f"Acme {n}", head=newest) for n in (16, 17)}
    crawl(silk, serve, pages)
    assert sorted(found(silk, "battery")) == ["/phones/12/specs", "/phones/13/specs"]
    assert found(silk, "wombat") == ["/17/install"]


def test_the_canonical_page_is_shown_though_its_url_looks_like_a_version(silk, serve):
    page = html(essay(2, 200), title="Lamp", head='<link rel=canonical href="/item/7/lamp">')
    crawl(silk, serve, {"/item/7/lamp": page, "/amp/lamp": page})
    assert found(silk, "lamp") == ["/item/7/lamp"]


def test_two_letters_in_a_path_are_a_language_only_if_the_page_is_in_it():
    assert translation_of("https://a.test/it/help", "it").address == "https://a.test/help"
    assert translation_of("https://a.test/it/help", "en").address == "https://a.test/it/help"
    assert translation_of("https://de.a.test/help", "de").address == "https://a.test/help"


def test_accept_language_is_read_in_order_of_preference():
    assert preferred_tags("en;q=0.5, pt-BR, fr;q=0, pt;q=0.9, *;q=0.1, ;;q=") == ("pt", "en")
