"""The query language, the languages, suggestions and spelling."""

import gc
import json
import random
from datetime import date

import pytest

from silkline import UsageError
from silkline.query.topic import Topic, UnindexedPage

pytestmark = pytest.mark.both_backends

WORDS = ["ant", "antler", "bee", "beetle", "cat", "dog", "elk"]


def random_query(rng, depth):
    """Its text, and a function that says whether a page matches."""
    kind = rng.choice(["word", "word", "phrase", "prefix", "title", "site"] + ["and", "or", "beside", "not"] * depth)
    one, other = rng.choices(WORDS, k=2)
    if kind in ("and", "or", "beside"):
        (left, in_left), (right, in_right) = random_query(rng, depth - 1), random_query(rng, depth - 1)
        if kind == "beside" and "site:" in left and "site:" in right:
            kind = "and"  # two sites side by side mean either
        joint = {"and": " AND ", "or": " OR ", "beside": " "}[kind]
        return f"({left}{joint}{right})", lambda p: (any if kind == "or" else all)((in_left(p), in_right(p)))
    if kind == "not":
        text, matches = random_query(rng, depth - 1)
        return f"({rng.choice(['NOT ', '-'])}{text})", lambda page: not matches(page)
    return {
        "word": (rng.choice([one, one.title()]), lambda p: one in p["title"] + p["text"]),
        "phrase": (
            f"“{one} {other}”",
            lambda p: any(f" {one} {other} " in f" {' '.join(p[f])} " for f in ("title", "text")),
        ),
        "prefix": (f"{one[:3]}*", lambda p: any(word.startswith(one[:3]) for word in p["title"] + p["text"])),
        "title": (f"title:{one}", lambda p: one in p["title"]),
        "site": (f"site:{one[0]}.test", lambda p: p["site"] == one[0]),
    }[kind]


def test_matches_equal_brute_force(silk):
    rng, pages = random.Random(1), {}
    for _ in range(4):
        new = {}
        for _ in range(15):
            page = {"site": rng.choice("abc"), "title": rng.choices(WORDS, k=2), "text": rng.choices(WORDS, k=5)}
            new[f"http://{page['site']}.test/{rng.randrange(30)}"] = page
        silk.index({url: (" ".join(page["title"]), " ".join(page["text"])) for url, page in new.items()})
        pages |= new
    for _ in range(500):
        text, matches = random_query(rng, 3)
        assert set(silk.urls(text)) == {url for url, page in pages.items() if matches(page)}, text


@pytest.mark.embedded_only("it is about arrays as long as the index")
@pytest.mark.parametrize("matcher", ["search", "topic"])
def test_matching_frees_its_memory_without_the_collector(silk, matcher):
    query, page = (
        'antt OR "ant bee" OR (ca* -dog)',
        UnindexedPage("http://a.test/", "", "ant bee", "en", "txt", date.min),
    )
    silk.index({page.url: (page.title, page.text)})
    match = {"search": lambda: silk.engine.search(query).total, "topic": lambda: Topic(query).matches(page)}[matcher]
    match()  # first imports leave cycles of their own
    gc.collect()
    gc.disable()
    try:
        assert (match(), gc.collect()) == (1, 0)
    finally:
        gc.enable()


def test_nothing_that_a_person_types_is_an_error(silk):
    silk.index({"http://a.test/x": ("Wolf", "the grey wolf 狼 howls")})
    pieces = [
        *'"“()-*:\\\0\ud800',
        " ",
        " ",
        "AND",
        "OR",
        "NOT",
        "wolf",
        "gr",
        "狼",
        "site:",
        "title:",
        "after:",
        "http://",
    ]
    rng = random.Random(2)
    for _ in range(1500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        assert silk.engine.search(text, explain=True, facets=True, correct=True).total in (0, 1)
        assert len(silk.engine.suggest(text)) <= 8
    for typed in (
        '"grey wolf',
        "wolf -",
        "wolf AND",
        "Why does the wolf howl?",
        "http://a.test/x",
        "Error: wolf (42))",
    ):
        assert silk.engine.search(typed).total == 1, typed


@pytest.mark.parametrize(
    ("query", "reason"), [("x " * 3000, "shorten"), ("(" * 50 + "x", "nests"), ("ab* " * 20, "too many words with")]
)
def test_a_query_past_a_limit_is_refused(silk, query, reason):
    with pytest.raises(UsageError, match=reason):
        silk.engine.search(query)


@pytest.fixture
def load(silk, tmp_path):
    def load(*rows):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        silk.engine.import_file(tmp_path / "rows.jsonl")

    return load


def test_a_query_finds_a_page_without_naming_its_language(silk, load):
    texts = {
        "fr": ("Les chevaux de l’univers sont dans une économie nationale", "cheval", "univers", "economies"),
        "ru": ("Зелёные ёлки растут в лесу и не боятся зимы", "елка", "зеленый", "ЁЛКИ"),
        "de": ("Die Häuser sind auf der Straße und nicht im Wald", "haus", "strasse"),
        "es": ("Los niños cantaban en la plaza con los perros del pueblo", "cantar", "nino"),
        "zh": ("我们在北京大学学习计算机科学", "北京", "计算机", "学"),
        "ja": ("東京でラーメンを食べました", "ﾗｰﾒﾝ", "東京"),
        "ko": ("서울에서 한국어를 공부합니다", "한국어", "서울"),
        "en": (
            "RequestContext Foo.bar or read_csv with the getElementById of it",
            "bar",
            "read_csv",
            "element",
            "ＣＳＶ",
        ),
    }
    load(*({"id": language, "text": text} for language, (text, *_) in texts.items()))
    for language, (_, *queries) in texts.items():
        for query in (*queries, f"lang:{language}"):
            assert silk.urls(query) == [language], query


def test_what_ranks_first(silk):
    silk.index(
        {
            "apart": ("", "red one two three four five six fox"),
            "near": ("", "one two three four five six red fox"),
            "variant": ("", "connected"),
            "exact": ("", "connection"),
            "part": ("", "read_csv"),
            "whole": ("", "csv"),
            **{name: (name, "compared with C, C++ and C#") for name in ("C", "C++", "C#")},
        }
    )
    firsts = {"red fox": "near", "connection": "exact", "csv": "whole", "C": "C", "c++": "C++", "C#": "C#"}
    assert {query: silk.urls(query)[0] for query in firsts} == firsts
    (near, _) = silk.engine.search("red fox", explain=True).results
    assert [factor.name for factor in near.explanation] == ["red", "fox", "nearness of the words"]
    assert sum(factor.value for factor in near.explanation) == pytest.approx(near.score)


def test_anchor_text_and_row_labels_count_for_a_page(silk, serve):
    site = serve(
        {
            "/": "<nav><a href=/a>spinning guide</a><a href=/b></a></nav>home",
            "/a": "<table><tr><td>twist<td>other words</table>",
            "/b": "<table><tr><td>other<td>twist words</table>",
        }
    )
    silk.crawl(site.url())
    assert silk.paths("spinning") == ["/a"]
    assert [silk.urls(word)[0] for word in ("twist", "other")] == [site.url("/a"), site.url("/b")]


def test_dates_filter_and_sort(silk, load):
    load(*({"id": day, "text": "news " * n, "date": day} for n, day in enumerate(["2021-06-01", "2020-01-01"], 1)))
    assert (silk.urls("news after:2021"), silk.urls("news before:2021-06-01")) == (["2021-06-01"], ["2020-01-01"])
    assert silk.urls("news", sort="date") == silk.urls("news")[::-1] == ["2021-06-01", "2020-01-01"]


def test_a_title_is_suggested_only_if_it_finds_something(silk):
    titles = ["wolf_den (Struct) — Zoo 1.0", "wolf NOT wolf", "wolf lang:de"]
    silk.index({str(number): (title, f"n{number}") for number, title in enumerate(titles)})
    assert {*silk.engine.suggest("wol")} & {*titles} <= {title for title in titles if silk.urls(title)}
    assert titles[0] in silk.engine.suggest("zo")


def test_suggestions_and_spelling_know_only_live_pages(silk):
    silk.index({"a": ("Window Functions", "window frame"), "b": ("", "window frame"), "c": ("", "door fragile secret")})
    assert silk.engine.suggest("window f") == ["window frame", "Window Functions"]
    found = silk.engine.search("windwo frame", correct=True)
    assert (found.suggestion, found.corrected, found.total) == ("window frame", True, 2)
    silk.index({"c": None})
    assert (silk.engine.suggest("secr"), silk.engine.search("secrat").suggestion) == ([], None)
