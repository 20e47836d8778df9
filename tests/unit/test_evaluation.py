import json

import pytest

from silkline import UsageError
from silkline.corpus.evaluation import LabelledQuery, Miss, evaluate, read_queries

SITE = "https://example.org"


def test_the_scores_of_known_rankings():
    shown = [f"{SITE}/{name}" for name in "abcd"]
    queries = [
        LabelledQuery("first", ["/a"], "easy"),
        LabelledQuery("second and fourth", ["/b", "/d"], "hard"),
        LabelledQuery("missed", ["/z"], "hard"),
    ]
    result = evaluate(queries, lambda _: shown)
    assert (result.mrr, result.top3, result.mrr_by_kind) == (0.5, 0.6667, {"easy": 1, "hard": 0.25})
    assert result.ndcg == pytest.approx((1 + (0.6309 + 0.4307) / 1.6309) / 3, abs=1e-4)
    assert result.misses == [Miss("missed", ["/z"], shown[0])]


@pytest.mark.parametrize(
    ("label", "url", "is_right"),
    [
        ("HTTPS://Example.org/a#top", f"{SITE}/a", True),
        ("/docs/", f"{SITE}/docs/index.html", True),
        ("guide/café.html", f"{SITE}/docs/guide/caf%C3%A9.html", True),
        ("index.html", f"{SITE}/", True),
        ("17", "17", True),
        ("index.html", f"{SITE}/a", False),
        ("/a", f"{SITE}/docs/a", False),
        ("a.html", f"{SITE}/data.html", False),
        ("https://other.test/a", f"{SITE}/a", False),
    ],
)
def test_how_a_label_names_a_page(label, url, is_right):
    assert evaluate([LabelledQuery("q", [label], "")], lambda _: [url]).mrr == is_right


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"query": "où, ça", "urls": ["/a", "/b"]}),
        '\n{"Query": "où, ça", "url": "/a"}\n\n{"query": "où, ça", "pages": "/b"}',
        'query,urls\n"où, ça",/a /b\n',
        "Our test queries\r\n\r\nQuestion;URL\r\noù, ça;/a\r\n;\r\noù, ça;/b\r\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "queries").write_bytes(text.encode(encoding))
    assert read_queries(tmp_path / "queries") == [LabelledQuery("où, ça", ["/a", "/b"], "")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no queries"),
        ('{"query": "a", "urls": ["/a"]}\n{"query": "b"}', "line 2: it has no `urls`"),
        ('{"urls": ["/a"]}', "line 1: it has no `query`"),
        ('{"query": ', "line 1: it is not a JSON object"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "q.jsonl").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_queries(tmp_path / "q.jsonl")
