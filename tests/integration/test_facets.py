import hashlib
import io
import json
import random
from dataclasses import replace

import pytest

from silkline import UsageError
from silkline.accounts.users import OPERATOR
from silkline.engine import maintenance, mending
from silkline.index import merging
from silkline.indexing.parsing import read_edition
from silkline.indexing.preparing import prepare, replace_pages
from silkline.indexing.reindexing import queue_reindex
from silkline.model.project_settings import ProjectSettings
from silkline.model.rules import Selectors
from silkline.pages.store import Edition
from silkline.projects import store as projects
from silkline.search import counting
from tests.support import helpdesk
from tests.support.driving import Driver
from tests.support.site import essay, html, pdf, reply, with_etag

pytestmark = pytest.mark.both_backends

RULES = ["Product=meta:product", "tag=css:.tags span", r"version=url:/v(\d+)/"]


def page(name, product, *tags, more=""):
    spans = "".join(f"<span>{tag}</span>" for tag in tags)
    head = f'<meta name="Product" content="{product}"><meta name="keywords" content="one, {name}">'
    return html(f'everywhere {essay(name, 40)} {more}</p><p class="tags">{spans}', title=name, head=head)


@pytest.fixture
def site(serve):
    pages = {
        "/v1/a": with_etag(page("a", "Mail", "how to", "old"), '"a"'),
        "/v2/b": page("b", "Mail", "How  To"),
        "/v2/c": page("c", "mail", "x" * 101),
        "/d": page("d", "Team Chat", "how to"),
        "/v2/e.pdf": pdf("everywhere in print"),
    }
    return serve({"/": html("start", pages), **pages})


def counts(silk, query="everywhere", **options):
    found = silk.engine.search(query, facets=True, **options).facets
    own = {name: values for name, values in found.items() if name not in ("site", "lang", "filetype")}
    return {name: {item.value: item.count for item in values} for name, values in own.items()}


COUNTS = {"product": {"Mail": 3, "Team Chat": 1}, "tag": {"how to": 3, "old": 1}, "version": {"2": 3, "1": 1}}


def test_pages_are_counted_and_filtered_by_the_owners_facets(silk, site, web):
    silk.crawl(site.url(), facets=RULES)
    assert counts(silk) == COUNTS
    assert silk.paths(filters={"Product": "MAIL", "version": 2, "tag": ""}) == ["/v2/b", "/v2/c"]
    assert silk.paths(filters={"filetype": "pdf"}) == ["/v2/e.pdf"]
    assert silk.paths(filters={"product": "none"}) == silk.paths(filters={"unknown": "x"}) == []
    for query, paths in {
        'everywhere Product:"team chat"': ["/d"],
        'tag:"how to" -tag:old -product:"Team Chat"': ["/v2/b"],
        "everywhere (version:1 OR tag:none)": ["/v1/a"],
        "everywhere:print": ["/v2/e.pdf"],
        "product:(": [],
    }.items():
        assert silk.paths(query) == paths, query
    assert web.get("/api/search?q=everywhere&filter.tag=old").json()["total"] == 1

    silk.index({"elsewhere": ("Other", "product mail")}, "other")
    assert silk.urls("product:mail", project="other") == ["elsewhere"]
    assert (counts(silk, "mail", project="other"), counts(silk, project="*")) == ({}, COUNTS)


def test_a_change_of_facets_reaches_the_stored_pages(silk, site):
    silk.crawl(site.url())
    assert (counts(silk), silk.sql("SELECT page_id FROM page_facets")) == ({}, [])
    ids = silk.sql("SELECT id FROM pages ORDER BY id")
    assert silk.crawl(site.url(), facets=RULES).changed == 0
    assert counts(silk) == COUNTS

    site.routes["/d"] = page("d", "Drive", "how to")
    silk.crawl(facets=["tag=", "version=url:/(v1)/", "word=meta:keywords"])
    words = {"one": 4, "a": 1, "b": 1, "c": 1, "d": 1}
    assert counts(silk) == {"product": {"Mail": 3, "Drive": 1}, "version": {"v1": 1}, "word": words}
    assert len({*ids} - {*silk.sql("SELECT id FROM pages WHERE retired_at IS NULL")}) == 1  # so vectors stay

    requests = len(site.seen)
    silk.engine.set_project("default", facets=RULES[2])
    assert counts(silk) == {"version": COUNTS["version"]}
    silk.engine.set_project("default", facets=None)
    left = silk.sql("SELECT page_id FROM page_facets JOIN pages ON id = page_id WHERE retired_at IS NULL")
    assert (counts(silk), len(site.seen), left) == ({}, requests, [])


def test_a_removed_page_leaves_no_facet_and_no_spelling(silk, tmp_path):
    rows = ["a,everywhere,SALES,red", "b,everywhere,SALES,", "c,everywhere,Sales,", *(f"{n},x,," for n in range(40))]
    (tmp_path / "a.csv").write_text("\n".join(["id,text,team,colour", *rows]))
    silk.engine.import_file(tmp_path / "a.csv")
    assert counts(silk)["colour"] == {"red": 1}
    silk.index({"a": None, "b": None})
    assert counts(silk) == {"team": {"Sales": 1}}


def test_a_page_that_is_parsed_while_the_facets_change_gets_the_new_ones(silk, site):
    def change_then_answer(handler):
        silk.engine.set_project("default", facets=RULES)
        reply(page("d", "Team Chat", "how to"))(handler)

    site.routes["/d"] = change_then_answer
    silk.crawl(site.url(), facets="former=meta:product")
    assert counts(silk) == COUNTS


def test_values_outlast_merges_a_reindex_an_undo_and_a_backup(silk, site, tmp_path, new_database):
    silk.crawl(site.url(), facets=RULES[:2])
    (tmp_path / "a.csv").write_text(f"url,text,team\nrow,everywhere,Sales\n{site.url('/v1/new')},everywhere,Sales\n")
    silk.engine.import_file(tmp_path / "a.csv")
    site.routes |= {"/v2/b": page("b", "Drive"), "/v1/new": page("new", "Drive")}
    site.routes["/"] = html("start", [path for path in site.routes if path != "/"])
    silk.crawl(facets=RULES[2], allow_removals=True)
    assert counts(silk)["product"]["Drive"] == 2
    silk.engine.undo()
    expected = COUNTS | {"team": {"Sales": 2}, "version": {"2": 3, "1": 2}}
    assert counts(silk) == expected

    with silk.database.transaction() as cursor:
        merging.merge_next(cursor, 1, lambda found: [own.id for own in found])
    assert counts(silk) == expected
    with silk.database.transaction() as cursor:
        queue_reindex(cursor, 1)
    silk.catch_up()
    assert counts(silk) == expected

    maintenance.back_up(silk.installation, (file := io.BytesIO()).write)
    other = Driver(replace(silk.installation.settings, database=new_database()))
    with other.engine:
        maintenance.restore(other.installation, io.BytesIO(file.getvalue()))
        assert counts(other) == expected
    silk.engine.delete_project("default")
    assert silk.sql("SELECT page_id FROM page_facets") == []


def test_an_expression_that_backtracks_for_ever_costs_only_its_value(silk, serve):
    path = f"/café/{'a' * 60}!"
    site = serve(fallback=lambda _: html("everywhere " + "".join(f"<p class=n>{n}</p>" for n in range(30))))
    silk.crawl(site.url(path), depth=1, facets=["slow=url:(a+)+$", "folder=url:/(café)/", "n=css:.n"])
    assert counts(silk) == {"folder": {"café": 1}, "n": {str(n): 1 for n in range(20)}}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("product", "NAME=meta:KEY"),
        ("a=xpath://b", "NAME=meta:KEY"),
        ("a=css:", "NAME=meta:KEY"),
        ("site=meta:b", "another name"),
        ("two words=meta:b", "cannot name a facet"),
        ("a=css:p[", "CSS selectors"),
        ("a=url:(", "regular expression"),
        ("a=url:b{99999999999}", "regular expression"),
        ([f"a{n}=meta:b" for n in range(21)], "at most 20"),
    ],
)
def test_a_bad_definition_names_its_fault(given, cause):
    with pytest.raises(UsageError, match=cause):
        ProjectSettings().changed({"facets": given})


def test_an_imports_further_columns_become_facets_if_they_sort_its_rows(silk, tmp_path):
    rows = [
        {"id": n, "text": "everywhere", "Product line": "AB"[n % 2], "tags": ["all", n % 2, None, ["deep"]]}
        | {"beta": n < 10, "sku": f"s{n}", "notes": "long " * 30 * (n > 1), "more": {"a": 1}, "_rev": 1, "site": "x"}
        for n in range(60)
    ]
    rows[0]["notes"] = "short"
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert silk.engine.import_file(tmp_path / "a.jsonl").facets == ["product_line", "tags", "beta"]
    tags = {"all": 60, "0": 30, "1": 30}
    assert counts(silk) == {"product_line": {"A": 30, "B": 30}, "tags": tags, "beta": {"false": 50, "true": 10}}

    (tmp_path / "a.csv").write_text("\ufeffID; Text;Tags;Tags;;Domain\r\n0;everywhere again; x ;y;z;Law\r\n")
    silk.engine.import_file(tmp_path / "a.csv")
    assert counts(silk, "again") == {"beta": {}, "domain": {"Law": 1}, "product_line": {}, "tags": {"x": 1, "y": 1}}


def test_an_export_gives_no_facets_when_it_is_imported(silk, site, tmp_path):
    silk.crawl(site.url())
    for name in ("a.csv", "a.jsonl"):
        silk.engine.export(tmp_path / name, html=True)
        report = silk.engine.import_file(tmp_path / name, project="copy")
        assert (report.imported, report.facets) == (6, [])


def test_the_commands_define_and_use_facets(silk, cli, site):
    assert cli("crawl", site.url(), "--delay", 0, "--facet", RULES[0], "--facet", RULES[2]).returncode == 0
    shown = cli("search", "everywhere", "--filter", "product=mail", "--facets").stdout
    assert "version: 2 (2), 1 (1)\n3 results" in shown


def store_as_fetched(silk, bodies):
    """For hosts that no server here can have."""
    prepared = []
    for url, body in bodies.items():
        edition = Edition(hashlib.sha256(raw := body.encode()).digest(), "text/html", "", "")
        content = read_edition(raw, url, "html", edition, Selectors(), silk.installation.settings)
        prepared.append(prepare(url, content, edition, raw, filetype="html"))
    with silk.database.transaction() as cursor:
        replace_pages(cursor, projects.ensure(cursor, "default"), prepared)
    silk.catch_up()


def assert_counts_hold(silk, query, clicks, rng, **options):
    """Follows a visitor who chooses one value after another."""
    filters = dict(options.pop("filters", {}))
    for _ in range(clicks):
        found = silk.engine.search(query, facets=True, limit=0, filters=filters, **options)
        query = found.suggestion if found.corrected else query
        offered = [(name, item) for name, values in found.facets.items() for item in values]
        assert bool(offered) == bool(found.total)
        for name, item in offered:
            after = silk.engine.search(query, limit=0, filters=filters | {name: item.value}, **options)
            assert after.total == item.count, (query, filters, name, item, options)
        filters |= [(name, item.value) for name, item in rng.sample(offered, min(len(offered), 1))]


def test_a_count_is_the_number_of_results_after_the_click(silk):
    rng, words = random.Random(3), ["wolf", "heron", "otter", "badger"]
    hosts = ["www.acme.test", "docs.acme.test", "eu.docs.acme.test", "acme.test:8080", "other.test"]
    routes = {}
    for n in range(70):
        # Few paths and few texts, so that many pages are duplicates or translations.
        language, topic = rng.choice(["en", "de", "fr"]), rng.randrange(6)
        tags = "".join(f"<meta name=tag content={tag}>" for tag in rng.sample("abcd", rng.randint(0, 3)))
        text = f"{essay(f'{topic}{language}', 150)} {' '.join(rng.choices(words, k=rng.randint(1, 3)))}"
        path = rng.choice([f"/{language}/p{topic}", f"/{language}/p{topic}", f"/v{n % 3}/{language}/p{topic}", f"/{n}"])
        body = html(text, title=f"Topic {topic}", head=tags).replace("<html>", f"<html lang={language}>")
        routes[f"http://{rng.choice(hosts)}{path}"] = body
    store_as_fetched(silk, routes)
    silk.engine.set_project("default", facets="tag=meta:tag")
    assert silk.engine.status().documents == len(routes)
    totals = [silk.engine.search(" OR ".join(words), rank=rank).total for rank in ("auto", "bm25")]
    assert totals[0] < totals[1] < len(routes)
    queries = ["wolf", "wolf heron otter", "heron nowhere", "wolf -otter", "badgre", "otter tag:a", "site:acme.test"]
    for query in queries:
        for rank in ("auto", rng.choice(["bm25", "tfidf", "frequency"])):
            assert_counts_hold(silk, query, 3, rng, rank=rank, prefer_lang=rng.choice(["de", "en"]), correct=True)
    for filters in ({"site": "acme.test/en"}, {"tag": "A"}, {"tag": "b", "lang": "de"}):
        assert_counts_hold(silk, "wolf heron otter", 2, rng, filters=filters)
    for action, query in (("pin", "badger -wolf"), ("hide", "wolf")):
        for url in silk.urls(query)[:2]:
            mending.change(silk.installation, OPERATOR, "default", action=action, query="wolf", url=url)
    assert_counts_hold(silk, "wolf", 3, rng)
    assert_counts_hold(silk, "wolf tag:a", 2, rng)


def test_filters_and_counts_hold_by_meaning(silk, model, tmp_path):
    silk.set("search", model=model)
    silk.set("limits", search_seconds=60)
    rows = [
        {"url": f"http://{'ab'[n % 2]}.test{path}", "title": title, "text": text, "team": ["x", "y", "z"][n % 3]}
        for n, (path, (title, text)) in enumerate(helpdesk.PAGES.items())
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    silk.engine.import_file(tmp_path / "a.jsonl")
    silk.engine.embed()
    pets = next(row for row in rows if row["url"].endswith("/pets"))
    for team in "xyz":
        found = silk.urls("can I bring my puppy", match="auto", filters={"team": team})
        assert found == silk.urls(f"can I bring my puppy team:{team}", match="auto")
        assert set(found) <= {row["url"] for row in rows if row["team"] == team}
        assert (pets["url"] in found) == (team == pets["team"])
    for query in ("how do I get my money back", "delivery order", "warehouse"):
        for rank in ("auto", "meaning"):
            assert_counts_hold(silk, query, 2, random.Random(query), rank=rank)


def test_values_are_listed_up_to_the_bound_and_the_others_still_filter(silk, monkeypatch):
    silk.index({f"http://s{n % 30}.test/{n}": ("", "wolf") for n in range(55)})
    assert len(silk.engine.search("wolf", facets=True).facets["site"]) == 30
    monkeypatch.setattr(counting, "MAX_VALUES", 25)
    assert [item.count for item in silk.engine.search("wolf", facets=True).facets["site"]] == [2] * 25
    assert silk.engine.search("wolf", site="s29.test").total == 1
