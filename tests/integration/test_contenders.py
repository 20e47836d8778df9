"""Dense runs, and passing over tiles, give the results, the order and the total that scoring every posting gives."""

import random
from dataclasses import replace

import numpy as np
import pytest

from silkline.analysis.document import Field
from silkline.engine import maintenance
from silkline.index import dense, merging, tiles
from silkline.ranking import formulas
from silkline.search import contenders
from silkline.search.lexical import scoring, weighing
from tests.support.site import essay

WORDS = [f"w{number}" for number in range(10)]
WORDS[3:3] = ["running", "run", "run_w1", "core", "cor"]


def some_words(rng, least, most):
    return " ".join(rng.choices(WORDS, [1 / place for place in range(1, len(WORDS) + 1)], k=rng.randint(least, most)))


def some_pages(rng, count, filler):
    """With ties, duplicates, translations, two pages in one language, and families that join all of these."""
    pages, texts = {}, []
    for _ in range(count):
        folder = rng.choice(["", "", "", "de-de/", "de-at/", "fr-fr/", "en-gb/"])
        if texts and rng.random() < 0.2:
            title, text = rng.choice(texts)
            text += rng.choice(["", f" {rng.choice(WORDS)}"])
        else:
            title, text = (
                some_words(rng, 1, 3),
                f"{some_words(rng, 1, 9)} {essay(rng.random(), rng.choice([0, filler]))}",
            )
            texts.append((title, text))
        pages[f"http://{rng.choice('ab')}.test/{folder}p{rng.randrange(2 * count)}"] = title, text
    return pages


def some_search(rng):
    one, other, third = (some_words(rng, 1, 1) for _ in range(3))
    shapes = [one, f"{one} {other}", f"{one} OR {other}", f"{one} {other} {third}", f"{one} NOT {other}"]
    shapes += [f'"{one} {other}"', f"{one} site:a.test", "w1*", f"title:{one} {other}", "site:b.test"]
    return {
        "query": rng.choice(shapes),
        "rank": rng.choice(["auto", "auto", "bm25", "tfidf", "frequency"]),
        "match": rng.choice(["auto", "any"]),
        "prefer_lang": rng.choice([None, "de", "fr"]),
        "offset": rng.choice([0, 0, 2, 9]),
        "limit": rng.choice([0, 1, 3, 10, 10]),
        "explain": rng.random() < 0.2,
        "facets": rng.random() < 0.1,
    }


def merge_all(silk, project_id):
    with silk.database.transaction() as cursor:
        merging.merge_next(cursor, project_id, lambda found: [own.id for own in found])


def comparable(found):
    """Scores are added up in another order."""
    hits = [replace(hit, score=round(hit.score, 6), explanation=None) for hit in found.results]
    factors = [
        [(own.name, [part.name for part in own.details]) for own in hit.explanation or ()] for hit in found.results
    ]
    return found.total, hits, factors, found.facets


@pytest.mark.parametrize("seed", range(3))
def test_the_best_results_equal_those_of_scoring_every_match(silk, monkeypatch, seed):
    def outcomes(many):
        monkeypatch.setattr(contenders, "_MANY", many)
        monkeypatch.setattr(weighing, "_MAX_SCORED_AT_ONCE", many or rng.choice([20, 200]))
        suggested = [set(silk.engine.suggest(text)) for text in ("w", "w0 w", "w1 run")]
        return [comparable(silk.engine.search(**search)) for search in searches], suggested

    monkeypatch.setattr(formulas, "RESCORED", 4)
    monkeypatch.setattr(contenders, "_TILES_PER_RESULT", 1)
    monkeypatch.setattr(contenders, "_TRIED_PER_RESULT", 1)
    monkeypatch.setattr(scoring, "_FEW_TO_SCORE", 0)
    rng = random.Random(seed)
    for step in range(2):
        # Segments of very unlike pages put the index's average length far from their own.
        for filler in (0, 90, 400):
            project_id = silk.put(pages := some_pages(rng, 200, filler))
            silk.catch_up()
        silk.index(dict.fromkeys(rng.sample(sorted(pages), 30)))
        if step:
            silk.engine.boost("*/p1*", rng.choice([0.3, 4]))
            silk.engine.synonym("w2", "w7", "w0 w1")
        searches = [some_search(rng) for _ in range(40)]
        monkeypatch.setattr(dense, "MIN_POSTINGS", rng.choice([3, 30]))
        for segment in silk.sql("SELECT id FROM segments WHERE NOT holds_links"):
            with silk.database.transaction() as cursor:
                merging.merge(cursor, project_id, list(segment))
        silk.index(dict.fromkeys(rng.sample(sorted(pages), 10)))
        assert maintenance.check(silk.installation).problems == []
        pruned = outcomes(0)
        monkeypatch.setattr(dense, "MIN_POSTINGS", 10**9)
        merge_all(silk, project_id)
        assert pruned == outcomes(10**9)


@pytest.mark.parametrize("seed", range(20))
def test_no_document_is_thinner_than_its_tile_says_at_any_slope(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.lognormal(5, 2, 500).astype(np.uint32) + 1
    documents = (rng.random(500) < rng.random()).nonzero()[0]
    counts = rng.lognormal(0, seed / 4, len(documents)).clip(0, 2**22).astype(np.uint32) + 1
    run = dense.DenseRun.of(documents, counts, lengths, Field.BODY)
    assert [own.tolist() for own in run.postings()] == [documents.tolist(), counts.tolist()]
    for slope in np.geomspace(1e-6, 10, 30).tolist():
        thinness = (1 + slope * lengths[documents]) / counts
        assert (run.least_thinness(slope)[documents >> tiles.SHIFT] <= thinness * (1 + 1e-6)).all()


def test_tiles_that_cannot_hold_a_best_result_are_not_scored(silk, monkeypatch):
    monkeypatch.setattr(formulas, "RESCORED", 4)
    monkeypatch.setattr(contenders, "_TILES_PER_RESULT", 1)
    monkeypatch.setattr(contenders, "_MANY", 100)
    pages = {str(number): (f"t{number}", "wolf " * (9 if number < 4 else 1) + "den") for number in range(2000)}
    project_id = silk.put(pages)
    silk.catch_up()
    merge_all(silk, project_id)
    scored, score = set(), scoring.score
    monkeypatch.setattr(scoring, "score", lambda some, words: scored.update(some.tolist()) or score(some, words))
    found = silk.engine.search("wolf", limit=4)
    assert (found.total, [hit.url for hit in found.results]) == (2000, ["0", "1", "2", "3"])
    assert len(scored) <= 4 * tiles.WIDTH
