"""The three rankings against a brute-force scorer, across merges and deletions."""

import math
import random
import statistics
from collections import Counter

import pytest

from silkline.analysis.document import Field
from silkline.index import blocks, layouts, merging, reading, segments
from silkline.indexing import anchor_text, indexer
from silkline.pages.text import Place
from silkline.ranking import formulas
from silkline.search import openings
from tests.support.site import essay, html

pytestmark = pytest.mark.both_backends

# Each word with the stem that it is found under, written out so that the oracle needs no analyser.
STEMS = {"run": "run", "runs": "run", "running": "run", "мир": "мир", "мира": "мир", "c": "c", "zebra": "zebra"}
STEMS |= {f"w{number}": f"w{number}" for number in range(40)}
WORDS = list(STEMS)


def random_text(rng, most):
    words = rng.choices(WORDS, [1 / place for place in range(1, len(WORDS) + 1)], k=rng.randint(0, most))
    return " ".join(rng.choice([word, word.upper(), word + ","]) for word in words)


def says_title(title, body, heading):
    """Whether the text opens with the title, which a snippet does not say again."""
    return bool(title) and (body.startswith(title) or openings.is_title(Place(0, "", heading), title))


def brute_force(pages, query, rank, match):
    split = {url: [text.lower().replace(",", "").split() for text in page] for url, page in pages.items()}
    fields = {
        url: {Field.TITLE: title, Field.BODY: body, Field.HEADINGS: heading, Field.URL: [url.rpartition("/")[2]]}
        for url, (title, body, heading) in split.items()
    }

    def count(words, word):
        variant = {"frequency": 0, "tfidf": 1, "bm25": formulas.VARIANT_WEIGHT}[rank]
        return sum(1 if other == word else variant for other in words if STEMS.get(other) == STEMS[word])

    def worth(page, f):
        average = statistics.mean(len(other[f]) for other in fields.values() if other[f])
        field_weight, dilution = formulas.FIELDS[f]
        return field_weight / (1 - dilution + dilution * len(page[f]) / average)

    def weight(page, word):
        if rank != "bm25":
            return count(page[Field.TITLE] + page[Field.BODY], word)
        return sum(worth(page, f) * times for f in page if (times := count(page[f], word)))

    scores, held = Counter(), Counter()
    for word, times in Counter(query).items():
        weights = {url: value for url, page in fields.items() if (value := weight(page, word))}
        for url, value in weights.items():
            held[url] += 1
            if rank == "frequency":
                scores[url] += value
            elif rank == "tfidf":
                length = len(fields[url][Field.TITLE] + fields[url][Field.BODY])
                scores[url] += times * value / length * math.log(len(pages) / len(weights))
            else:
                idf = math.log(1 + (len(pages) - len(weights) + 0.5) / (len(weights) + 0.5))
                scores[url] += times * idf * value * (formulas.K1 + 1) / (value + formulas.K1)
    return {url: scores[url] for url in held if match == "any" or held[url] == len(set(query))}


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_brute_force(silk, seed, monkeypatch):
    # Tiny blocks and reads make a small index cross every boundary that a large one does.
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 60)
    monkeypatch.setattr(merging, "_BLOCKS_PER_READ", 2)
    monkeypatch.setattr(formulas, "PROXIMITY_WEIGHT", 0)  # it has a test of its own
    rng, merges = random.Random(seed), random.Random(seed)
    pages = {}
    for _ in range(14):
        for _ in range(2):
            changes = {url: None for url in pages if rng.random() < 0.08}
            for _ in range(rng.randint(1, 8)):
                heading = random_text(rng, 3)
                text = f"{heading} {random_text(rng, 300)}".strip()
                changes[f"http://a.test/{rng.randrange(60)}"] = (random_text(rng, 4), text, heading)
            project_id = silk.put(changes)
            pages = {url: page for url, page in (pages | changes).items() if page}
        silk.catch_up()
        if rng.random() < 0.5:
            with silk.database.transaction() as cursor:
                merging.merge_next(cursor, project_id, lambda found: [s.id for s in found if merges.random() < 0.7])

        assert silk.engine.status().documents == len(pages)
        for rank in ("bm25", "tfidf", "frequency"):
            for match in ("all", "any"):
                query = rng.choices(WORDS, k=rng.randint(1, 3))
                found = silk.engine.search(" ".join(query), rank=rank, match=match, limit=100)
                expected = brute_force(pages, query, rank, match)
                assert {hit.url: hit.score for hit in found.results} == pytest.approx(expected, rel=1e-5)
                assert found.total == len(expected)
                scores = [hit.score for hit in found.results]
                assert scores == sorted(scores, reverse=True)
                for hit in found.results:
                    body = pages[hit.url][1]
                    assert all(piece.strip("…") in body for piece in hit.snippet.split(": "))
                    form = str if rank == "frequency" else STEMS.get
                    in_body = set(map(form, body.lower().replace(",", "").split()))
                    if not says_title(*pages[hit.url]):
                        assert bool(hit.snippet_marks) == any(form(word) in in_body for word in query)


def test_frequency_is_the_plain_sum(silk):
    silk.index(
        {
            "http://a.test/1": ("Привет", "привет " * 9 + "мир, " * 4 + "мира приветы"),
            "http://a.test/2": ("", "привет " * 3 + "МИР " * 8, "привет"),
            "http://a.test/3": ("", "привет " * 50),
        }
    )
    found = silk.engine.search("привет мир", rank="frequency")
    assert [(hit.url[-1], hit.score) for hit in found.results] == [("1", 14), ("2", 11)]
    assert silk.engine.search("привет нигде", rank="frequency").total == 0


def test_auto_relaxes_only_when_no_page_has_every_word(silk):
    silk.index({"http://a.test/1": ("", "red fox"), "http://a.test/2": ("", "red hen")})
    outcomes = [silk.engine.search(query) for query in ("red fox", "fox hen", "absent", "", "?!")]
    assert [(found.total, found.relaxed) for found in outcomes] == [(1, False), (2, True), *[(0, False)] * 3]


def test_paging_through_ties_shows_each_page_once(silk):
    for start in range(0, 30, 10):
        silk.index({f"http://a.test/{n}": (f"t{n}", "same") for n in range(start, start + 10)})
    paged = [url for offset in range(0, 35, 7) for url in silk.urls("same", limit=7, offset=offset)]
    assert paged == silk.urls("same")
    assert len(set(paged)) == 30


@pytest.mark.embedded_only("it is about segments")
def test_a_merge_applies_deletions_made_while_it_ran(silk, monkeypatch):
    for number in range(3):
        project_id = silk.index({f"http://a.test/{number}": ("", f"shared old{number}")})
    drop_parts = segments.drop_parts

    def meanwhile(cursor, ids):
        drop_parts(cursor, ids)
        silk.index({"http://a.test/0": None, "http://a.test/1": ("", "shared new")})
        assert silk.paths("shared") == ["/1", "/2"]

    monkeypatch.setattr(segments, "drop_parts", meanwhile)
    with silk.database.transaction() as cursor:
        assert merging.merge_next(cursor, project_id, lambda found: [summary.id for summary in found])
    assert (silk.paths("shared"), silk.paths("old1"), silk.paths("new")) == (["/1", "/2"], [], ["/1"])


@pytest.mark.embedded_only("it is about segments")
def test_merging_keeps_segments_few_and_frees_what_is_replaced(silk):
    for number in range(30):
        project_id = silk.index({f"http://a.test/{number % 20}": ("", f"shared own{number}")})
        with silk.database.transaction() as cursor:
            while merging.merge_next(cursor, project_id):
                pass
    assert silk.sql("SELECT count(*) FROM segments")[0][0] < merging.MERGE_FACTOR
    assert silk.sql("SELECT count(*) FROM pages") == [(20,)]
    assert silk.sql("SELECT count(*) FROM segment_parts WHERE segment_id NOT IN (SELECT id FROM segments)") == [(0,)]


@pytest.mark.parametrize("before", [0, 5, 1015, 1023, 1024, 5000])
def test_the_snippet_shows_the_best_passage_wherever_it_is(silk, before):
    text = "lone " * (before > 0) + "filler " * max(before - 1, 0) + "lone wolf howls " + "filler " * 100 + "wolf"
    silk.index({"http://a.test/": ("The Wolves", text)})
    (hit,) = silk.engine.search("lone wolf").results
    assert "lone wolf howls" in hit.snippet
    assert [hit.snippet[start:end] for start, end in hit.snippet_marks][-2:] == ["lone", "wolf"]


@pytest.mark.embedded_only("it is about segments")
def test_a_search_that_loses_its_segments_to_a_merge_starts_again(silk, monkeypatch):
    for number in range(3):
        project_id = silk.index({f"http://a.test/{number}": ("", "shared")})
    read_parts = segments.read_parts

    def merge_first(cursor, wanted):
        monkeypatch.setattr(segments, "read_parts", read_parts)
        with silk.database.transaction() as other:
            merging.merge_next(other, project_id, lambda found: [summary.id for summary in found])
        return read_parts(cursor, wanted)

    monkeypatch.setattr(segments, "read_parts", merge_first)
    assert silk.paths("shared") == ["/0", "/1", "/2"]


def test_the_ways_of_a_large_index_give_the_same_results(silk, serve, monkeypatch, backend):
    def page(number):
        links = "".join(
            f'<a href="{paths[other % 40]}">word{other % 7} wolf</a>' for other in range(number, number + 9)
        )
        return html(f"wolf {essay(number // 2)}", title="Same") + f"<nav>{links}</nav>"

    def results(project):
        found = (silk.engine.search(query, project=project, limit=50).results for query in ("wolf", "word3"))
        return {(place, hit.url): hit.score for place, hits in enumerate(found) for hit in hits}

    # Of two copies the shorter URL is shown, so the order in which they are fetched decides nothing.
    paths = [f"/{number // 2}" + "/copy" * (number % 2) for number in range(40)]
    site = serve({path: page(number) for number, path in enumerate(paths)})
    silk.crawl(site.url("/0"), project="usual")
    usual = results("usual")
    assert {url for place, url in usual if place == 0} == set(map(site.url, paths[::2]))
    monkeypatch.setattr(layouts, "LARGE", 1)
    monkeypatch.setattr(anchor_text, "_TARGETS_PER_SHARE", 7)
    monkeypatch.setattr(anchor_text, "_LINKS_IN_MEMORY", 10)
    silk.crawl(site.url("/0"), project="large")
    monkeypatch.delattr(layouts, "work_out")  # the search must use the stored layout
    assert results("large") == pytest.approx(usual)
    assert silk.sql("SELECT count(layout) FROM manifests") == [(backend == "embedded",)]


@pytest.mark.embedded_only("it is about segments")
def test_a_very_large_index_may_lag_while_it_changes_but_shows_no_removed_page(silk, monkeypatch):
    monkeypatch.setattr(layouts, "LARGE", 1)
    monkeypatch.setattr(reading, "_VERY_LARGE", 1)
    monkeypatch.setattr(reading, "_STALE_SECONDS_PER_DOCUMENT", 1000)
    project_id = silk.index({"a": ("", "wolf")})
    assert silk.urls("wolf") == ["a"]
    silk.index({"b": ("", "wolf")})
    assert silk.urls("wolf") == ["a"]
    indexer.store_layout(silk.database, project_id)
    assert silk.urls("wolf") == ["a", "b"]
    silk.index({"a": None})
    assert silk.urls("wolf") == ["b"]
