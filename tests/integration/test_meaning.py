"""Search by meaning, with the real default model."""

import io
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

from silkline import UsageError
from silkline.embedding.model import Model
from silkline.embedding.model_files import ModelUnavailableError, locate
from silkline.embedding.passages import cut_passages
from silkline.engine import maintenance
from silkline.extraction.model import Section
from silkline.index import vectors
from silkline.indexing import embedder
from silkline.projects.setbacks import MAX_FAILURES
from tests.support import helpdesk
from tests.support.driving import Driver
from tests.support.site import essay, html

pytestmark = pytest.mark.both_backends


@pytest.fixture
def silk(silk, model):
    silk.set("search", model=model)
    return silk


@pytest.fixture
def site(silk, serve):
    site = serve(helpdesk.routes())
    silk.crawl(site.url())
    silk.engine.embed()
    return site


@pytest.fixture
def embedded_texts(monkeypatch):
    texts, embed = [], Model.embed
    monkeypatch.setattr(Model, "embed", lambda model, text: texts.append(text) or embed(model, text))
    return texts


def found(silk, query, **options):
    return ["/" + hit.url.split("/", 3)[3] for hit in silk.engine.search(query, **options).results]


@pytest.mark.parametrize("rank", ["auto", "meaning"])
def test_a_page_is_found_by_other_words_than_its_own(silk, site, rank):
    wanted = {
        "how do I get my money back": "/refunds",
        "can I bring my dog": "/pets",
        "cannot log on": "/password",
        "when will the package arrive": "/shipping",
    }
    assert {query: found(silk, query, rank=rank)[0] for query in wanted} == wanted
    for lexical in ("bm25", "tfidf", "frequency"):
        assert found(silk, "dog", rank=lexical) == []
    results = silk.engine.search("dog", rank=rank)
    assert (results.total, results.relaxed, results.suggestion) == (1, False, None)
    assert results.notices == ["No page has these words. These are close in meaning."]


def test_nonsense_finds_nothing_and_a_word_finds_its_pages(silk, site):
    for query in ("xqzzyv", "asdfghjkl qwrtp", "how do I blorptangle", "zzzzzz", "93817264", "???", ""):
        assert silk.engine.search(query).total == 0, query
    assert found(silk, "leash") == ["/pets"]
    assert sorted(found(silk, "warehouse")) == ["/refunds", "/shipping"]


def test_a_typo_is_still_corrected_but_a_real_word_is_not(silk, site):
    assert silk.engine.search("warehose", correct=True).corrected
    assert silk.engine.search("prince", rank="bm25").suggestion == "price"
    assert silk.engine.search("prince").suggestion is None


def test_what_a_query_demands_holds_exactly(silk, site):
    def having(words):
        return {path for path, page in helpdesk.PAGES.items() if words in " ".join(page).lower()}

    rng, everything = random.Random(5), {"/", *helpdesk.PAGES}
    demands = {
        "-warehouse": everything - having("warehouse"),
        "NOT shops": everything - having("shops"),
        "lang:de": set(),
        "site:elsewhere.test": set(),
        "before:2001-01-01": set(),
        '"our warehouse"': having("our warehouse"),
        "(leash OR courier)": having("leash") | having("courier"),
        "pass*": having("password"),
    }
    for _ in range(40):
        demand, words = rng.choice(list(demands)), rng.choice(["dog", "money back", "package arrive", "login"])
        assert set(found(silk, f"{words} {demand}")) <= demands[demand], (words, demand)
    assert sorted(found(silk, 'money back "our warehouse"')) == ["/refunds", "/shipping"]
    assert found(silk, "dog", match="all") == found(silk, "dog leash", match="all") == []
    assert found(silk, "dog", filetype="pdf") == []
    for query in ("lang:en", "-leash", '"dog"', "dog lang:de"):
        assert silk.engine.search(query, rank="meaning").notices == [], "vectors are not what it lacks"


def test_other_projects_and_removed_pages_stay_out(silk, site, web):
    silk.engine.create_project("private", urls=site.url())
    silk.run("private")
    silk.engine.embed()
    silk.engine.remove(site.url("/pets"))
    assert found(silk, "dog", project="private") == ["/pets"]
    assert web.get("api/search?q=dog&project=*").json()["total"] == 0
    assert silk.sql("SELECT count(*) FROM vectors WHERE url = %s", site.url("/pets")) == [(1,)]
    silk.engine.delete_project("private")
    assert silk.sql("SELECT count(*) FROM vectors WHERE url = %s", site.url("/pets")) == [(0,)]


def test_the_explanation_gives_each_side_its_share(silk, site):
    for hit in silk.engine.search("warehouse money back", explain=True).results:
        words, meaning, *_ = hit.explanation
        assert (words.name, words.details[0].name, meaning.name) == ("by words", "warehouse", "by meaning")
        assert words.value > 0 and meaning.value > 0
        assert sum(factor.value for factor in hit.explanation) == pytest.approx(hit.score, rel=1e-4)


def test_a_long_page_is_linked_at_the_section_that_answers(silk, serve):
    sections = "".join(
        f"<h2 id={path[1:]}>{title}</h2><p>{text} {text}</p>" for path, (title, text) in helpdesk.PAGES.items()
    )
    silk.crawl(serve({"/": f"<title>Help</title><h1>Help</h1>{sections}"}).url())
    silk.engine.embed()
    for query, anchor, word in (("can I bring my dog", "pets", "Puppies"), ("courier", "shipping", "courier")):
        (hit,) = silk.engine.search(query).results
        assert hit.section_url.endswith(f"#{anchor}") and word in hit.snippet


def test_the_version_that_has_the_words_is_shown(silk, serve):
    shared = " ".join(text for _, text in helpdesk.PAGES.values())
    pages = {f"/{n}/users": html(f"{shared} {own}", title="Users") for n, own in (("v1", "legacy"), ("v2", "oauth"))}
    silk.crawl(serve({"/": html("start", pages), **pages}).url())
    silk.engine.embed()
    assert found(silk, "warehouse") == ["/v2/users"]
    for query in ("v1 users", "legacy warehouse", "legacy refund"):
        assert found(silk, query) == ["/v1/users"], query


def test_paging_neither_repeats_nor_skips(silk):
    silk.index({f"doc{n}": (f"Note {n}", f"apple {essay(n, 8)} {'pear ' * (n % 7)}") for n in range(120)})
    silk.engine.embed()
    whole = silk.engine.search("apple pear", limit=1000)
    paged = [silk.engine.search("apple pear", limit=25, offset=offset) for offset in range(0, 125, 25)]
    assert [hit for page in paged for hit in page.results] == whole.results
    assert {page.total for page in paged} == {whole.total} == {len({hit.url for hit in whole.results})}


def test_only_changed_text_is_embedded_again(silk, site, embedded_texts):
    site.routes["/pets"] = html("Parrots and canaries may perch at the entrance.", title="Animals")
    silk.crawl(site.url())
    assert silk.engine.status().unembedded == 1
    assert found(silk, "parrots") == ["/pets"], "its words are searchable at once"
    assert "/pets" not in found(silk, "dog")
    embedded_texts.clear()
    assert silk.engine.embed().embedded == 1
    assert embedded_texts == ["Animals. Parrots and canaries may perch at the entrance."]
    assert found(silk, "birds") == ["/pets"]

    maintenance.repair(silk.installation, "default")
    silk.catch_up()
    embedded_texts.clear()
    silk.engine.embed()
    assert (embedded_texts, silk.engine.status().unembedded) == ([], 0)
    assert found(silk, "birds") == ["/pets"]


@pytest.mark.parametrize("column", ["passages", "signs", "components"])
def test_damaged_vectors_are_found_and_repaired(silk, site, column):
    assert maintenance.check(silk.installation).ok
    silk.sql(f"UPDATE vectors SET {column} = substring({column} FOR 5) WHERE url = %s", site.url("/pets"))
    assert maintenance.check(silk.installation).problems == [f"default: the vectors of {site.url('/pets')} are damaged"]
    maintenance.repair(silk.installation, "default")
    silk.catch_up()
    silk.engine.embed()
    assert maintenance.check(silk.installation).ok
    assert found(silk, "dog") == ["/pets"]


def test_embedding_resumes_where_it_was_stopped(silk, monkeypatch, embedded_texts):
    monkeypatch.setattr(embedder, "_PAGES_PER_BATCH", 4)
    silk.index({f"doc{n}": ("", f"this is note {n}") for n in range(10)})
    assert silk.engine.status().unembedded == 10
    embedder.embed_step(silk.database, silk.installation.settings)
    assert silk.engine.status().unembedded == 6
    assert silk.engine.search("note").total == 10
    assert silk.engine.embed().embedded == 6
    assert len([text for text in embedded_texts if text.startswith("this")]) == 10


def test_pages_that_wait_for_the_index_are_embedded_too(silk):
    for name in ("first", "second"):
        silk.put({name: ("", f"this is the {name} note")})
        assert silk.engine.embed().embedded == 1


def test_a_damaged_page_or_a_project_set_aside_holds_up_no_other(silk, serve):
    silk.index({"a": ("", "fox")}, "broken")
    silk.put({"a": ("", "wolf")}, "broken")
    silk.sql("UPDATE index_queue SET words = 'junk'")
    for _ in range(MAX_FAILURES):
        silk.index_only()
        silk.sql("UPDATE setbacks SET due_at = now()")
    assert silk.engine.status("broken").set_aside
    silk.crawl(serve(helpdesk.routes()).url())
    silk.sql("UPDATE pages SET text = 'junk' WHERE url LIKE '%/refunds'")
    assert silk.engine.embed().unembedded == 0
    assert found(silk, "dog") == ["/pets"]


def test_pages_in_other_languages_lose_nothing(silk, site, serve):
    german = {
        "/": html("Die Lieferung ist nicht teuer, und sie wird mit der Post zu den Kunden gebracht.", ["/b"]),
        "/b": html("Die Lieferung der Lieferung ist auch für die Kunden in dem Laden nicht möglich."),
    }
    silk.crawl(serve(german).url())
    silk.engine.embed()
    assert silk.engine.status().unembedded == 0
    for query in ("Lieferung", "wie teuer ist die Lieferung", "Kunden Laden"):
        assert found(silk, query) == found(silk, query, rank="bm25") != []


def test_vectors_go_by_the_files_of_their_model(silk, site, model, tmp_path, embedded_texts):
    files = locate(model, may_download=False)
    for folder, ending in (("copy", ""), ("other", "\n")):
        (tmp_path / folder).mkdir()
        shutil.copy(files.weights, tmp_path / folder / "model.onnx")
        (tmp_path / folder / "tokenizer.json").write_bytes(files.tokenizer.read_bytes() + ending.encode())
    for folder, passages in (("copy", 0), ("other", 6)):
        silk.set("search", model=tmp_path / folder)
        vars(silk.installation).pop("searcher", None)
        assert bool(found(silk, "dog")) == (not passages)
        embedded_texts.clear()
        silk.engine.embed()
        assert len(list(filter(None, embedded_texts))) == passages
        assert found(silk, "dog") == ["/pets"]


def test_without_its_model_everything_else_works_and_one_line_says_why(silk, site, tmp_path, caplog):
    silk.set("search", model=tmp_path)
    for name in ("second", "third", "fourth"):
        silk.index({"a": ("", "wolf")}, name)
        embedder.embed_step(silk.database, silk.installation.settings)
    assert len(caplog.records) == 1 and "lacks tokenizer.json" in caplog.text
    status = silk.engine.status()
    assert status.unembedded == 6 and "lacks tokenizer.json" in status.embedding_problem
    assert found(silk, "leash") == ["/pets"]
    assert "Ranked by words" in silk.engine.search("leash", rank="meaning").notices[0]
    with pytest.raises(ModelUnavailableError):
        silk.engine.embed()
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / "model.onnx").write_text("no model")
    with pytest.raises(ModelUnavailableError, match="cannot be used"):
        silk.engine.embed()
    silk.set("search", model=None)
    assert silk.engine.status().unembedded == 0
    with pytest.raises(UsageError, match="model is none"):
        silk.engine.embed()


def test_a_backup_holds_the_vectors(silk, site, new_database):
    file = io.BytesIO()
    maintenance.back_up(silk.installation, file.write)
    restored = Driver(replace(silk.installation.settings, database=new_database()))
    with restored.engine:
        maintenance.restore(restored.installation, io.BytesIO(file.getvalue()))
        assert restored.engine.status().unembedded == 0
        assert found(restored, "dog") == ["/pets"]


def test_the_console_shows_how_far_embedding_is(silk, serve, client_of):
    admin = client_of("ada")
    silk.crawl(serve(helpdesk.routes()).url())
    assert "6 to go" in admin.get("projects/default").page.select_one("#state[data-busy] #embedding").text
    silk.engine.embed()
    assert not admin.get("projects/default").page.select("#embedding, [data-busy]")


def test_the_functions_embed_behind_a_crawl(silk, cloud, serve, model, monkeypatch):
    monkeypatch.setenv("SILKLINE_SEARCH_MODEL", model)
    cloud.call("seed", {"url": serve(helpdesk.routes()).url()})
    cloud.run()
    assert silk.engine.status().unembedded == 0
    assert found(silk, "dog") == ["/pets"]


def test_passages_stay_in_order_within_the_text_and_are_bounded():
    rng = random.Random(1)
    for _ in range(60):
        length = rng.choice([1, 30, 500, 30_000])
        starts = sorted(rng.sample(range(length), min(length, rng.choice([0, 3, 40, 900]))))
        passages = cut_passages("Title", "word " * length, [Section(5 * start, "", "word") for start in starts])
        assert 0 < len(passages) <= 256
        bounds = [bound for passage in passages for bound in passage[:2]]
        assert bounds == sorted(bounds) and bounds[0] == 0 and bounds[-1] <= length
        if length <= 500:
            assert sum(passage.end - passage.start for passage in passages) == length


def test_quantising_keeps_cosines():
    one, other = (own / np.linalg.norm(own) for own in np.random.default_rng(0).normal(size=(2, 384)))
    components, scale = vectors.quantise(one)
    assert components @ other * scale == pytest.approx(one @ other, abs=0.002)
