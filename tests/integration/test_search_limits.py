"""A costly query is cheap or is stopped, and others are answered meanwhile."""

import itertools
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from silkline import UsageError
from silkline.errors import SearchTooCostlyError
from silkline.index import deadline, reading, segments
from silkline.pages import excerpts
from silkline.query.topic import MAX_PRIORITY, Topic, UnindexedPage
from silkline.search import presenting, snippets, turns
from silkline.search.lexical import explaining, positions, retriever, scoring, term_scorers
from silkline.web import server
from tests.support.driving import wait_for
from tests.support.web import Browser


@pytest.fixture
def clock(monkeypatch):
    """The deadline's clock. It moves by `tick` each time that it is read."""

    class Clock:
        now = tick = 0

        def __call__(self):
            self.now += self.tick
            return self.now

    monkeypatch.setattr(deadline, "monotonic", own := Clock())
    return own


def calls_of(monkeypatch, owner, name):
    """A list that gains the arguments of each call."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(given) or original(*given, **named))
    return calls


@pytest.mark.both_backends
def test_clauses_are_limited(silk):
    silk.set("limits", query_clauses=4)
    silk.index({"http://a.test/": ("", "grey wolf howls")})
    query = '"grey wolf howls" (wol* OR -fox) site:a.test'
    assert silk.engine.search(query).total == 1
    with pytest.raises(UsageError, match=r"has 5 words, phrases and filters: keep to 4 \(\[limits\] query_clauses\)"):
        silk.engine.search(f"{query} wolf")


@pytest.mark.both_backends
def test_a_query_of_300_words_is_ordinary(silk, clock):
    silk.index({str(n): ("", f"w{n} w{n + 1}") for n in range(300)})
    assert silk.engine.search(" ".join(f"w{n}" for n in range(300)), explain=True).total == 300


@pytest.mark.parametrize("query", ["wolf", '"grey wolf"', "wo*", "-fox", "site:a.test", "wollf"])
def test_every_kind_of_search_has_the_deadline_even_when_cached(silk, clock, query):
    silk.index({"http://a.test/": ("", "grey wolf")})
    assert silk.engine.search(query, correct=True).total == 1
    clock.tick = 1000
    with pytest.raises(SearchTooCostlyError, match=r"\[limits\] search_seconds"):
        silk.engine.search(query, correct=True)


def test_a_search_that_is_stopped_anywhere_leaves_the_next_one_right(silk, clock):
    def search():
        return silk.engine.search('"grey wolf" OR "grey fox" OR wo* OR hwols', explain=True, correct=True).results

    silk.index({"a": ("Grey", "grey wolf howls"), "b": ("", "grey fox")})
    expected, clock.tick = search(), 1
    del silk.installation.searcher  # with its caches
    for checks in itertools.count(1):
        silk.set("limits", search_seconds=checks)
        try:
            assert search() == expected
            break
        except SearchTooCostlyError:
            continue
    assert checks > 10


def test_the_api_and_the_page_name_the_deadline(silk, web, clock):
    silk.index({"a": ("", "wolf")})
    clock.tick = 1000
    document = web.get("/api/openapi.json").json()
    for path in ("/api/search", "/api/suggest", "/"):
        response = web.get(path, params={"q": "wolf"})
        assert (response.status_code, "[limits] search_seconds" in response.text) == (422, True)
        assert path == "/" or "422" in document["paths"][path]["get"]["responses"]
    assert response.page.select_one("input[name=q]")["value"] == "wolf"


def test_the_command_names_the_limit(silk, cli):
    refused = cli("search", "grey wolf", SILKLINE_LIMITS_QUERY_CLAUSES="1")
    assert (refused.returncode, "[limits] query_clauses" in refused.stderr) == (2, True)


def test_the_page_refuses_a_filter_that_it_would_repeat_in_every_link(web):
    response = web.post("/", data={"q": "wolf", "site": "a" * 5000})
    assert (response.status_code, "has 5,000 characters" in response.text) == (400, True)


def test_a_search_that_waits_midway_holds_up_no_other(silk, monkeypatch):
    def matching(*given, **more):
        if not is_waiting.is_set():
            is_waiting.set()
            may_go_on.wait()
        return original(*given, **more)

    silk.set("limits", search_seconds=600)
    silk.index({"a": ("", "wolf"), "b": ("", "lynx")})
    is_waiting, may_go_on, original = threading.Event(), threading.Event(), retriever.matching
    monkeypatch.setattr(retriever, "matching", matching)
    with ThreadPoolExecutor() as pool:
        try:
            first = pool.submit(silk.urls, "wolf")
            wait_for(is_waiting.is_set)
            assert pool.submit(silk.urls, "lynx").result(60) == ["b"]
        finally:
            may_go_on.set()
    assert first.result() == ["a"]


def test_opening_the_index_does_not_count(silk, clock, monkeypatch):
    def slowly(original):
        def call(*arguments):
            clock.now += 1000
            return original(*arguments)

        return call

    silk.index({"a": ("", "wolf")})
    monkeypatch.setattr(segments, "load", slowly(segments.load))
    monkeypatch.setattr(reading, "Lexicon", slowly(reading.Lexicon))
    assert (silk.engine.search("wollf", correct=True).total, clock.now) == (1, 2000)


def test_others_are_answered_while_eight_costly_searches_run(silk, clock, monkeypatch):
    running, finish, score = [], threading.Event(), scoring.score

    def endless_for_foxes(documents, weighted):
        if weighted[0].leaf.text == "fox":
            running.append(True)
            while not finish.wait(0.005):
                deadline.check()
        return score(documents, weighted)

    def ask(path):
        with Browser(base) as browser:
            return browser.get(path).status_code

    silk.index({"a": ("", "wolf fox")})
    silk.set("server", processes=1)
    monkeypatch.setattr(scoring, "score", endless_for_foxes)
    with server.serving(silk.installation, "127.0.0.1", 0, "default") as base, ThreadPoolExecutor(8) as pool:
        try:
            costly = pool.map(ask, ["/api/search?q=fox"] * 8)
            wait_for(lambda: len(running) == 8)
            assert [ask(path) for path in ("/healthz", "/api/search?q=wolf", "/?q=wolf")] == [200] * 3
            clock.now += 1000
            assert list(costly) == [422] * 8
        finally:
            finish.set()


def test_the_search_that_has_run_least_goes_next(monkeypatch, clock):
    def search(name, seconds, others):
        with shared.taking() as give_way:
            begun.append(name)
            wait_for(lambda: len(shared._waiting) == others)
            clock.now += seconds
            give_way()
            finished.append(name)

    monkeypatch.setattr(turns, "monotonic", clock)
    monkeypatch.setattr(turns, "_LEAST_PATIENCE", 60)
    monkeypatch.setattr(turns, "_MOST_PATIENCE", 60)
    shared, begun, finished = turns.Turns(), [], []
    with ThreadPoolExecutor(3) as pool:
        for own in [("costly", 5, 1), ("middling", 1, 2), ("quick", 0, 2)]:
            pool.submit(search, *own)
            wait_for(lambda name=own[0]: name in begun)
    assert finished == ["quick", "middling", "costly"]


@pytest.mark.both_backends
def test_phrases_with_repeated_words_equal_brute_force(silk, clock, monkeypatch):
    def words(most):
        runs = (rng.choices("012", k=rng.randint(1, 3)) * rng.randint(1, 8) for _ in range(rng.randint(1, most)))
        return [word for run in runs for word in run]

    def count(phrase, page):
        return sum(text[at : at + len(phrase)] == phrase for text in page for at in range(len(text)))

    monkeypatch.setattr(positions, "_WORDS_PER_STEP", 12_000)
    monkeypatch.setattr(reading, "_POSITIONS_PER_STEP", 2000)
    rng = random.Random(0)
    pages = {str(number): (words(2), words(20)) for number in range(30)}
    silk.index({url: tuple(map(" ".join, page)) for url, page in pages.items()})
    for _ in range(100):
        phrases = {" ".join(words(2)[: rng.randint(1, 20)]) for _ in range(rng.randint(1, 3))}
        query = " OR ".join(f'"{phrase}"' for phrase in phrases)
        counts = {url: sum(count(phrase.split(), page) for phrase in phrases) for url, page in pages.items()}
        found = silk.engine.search(query, rank="frequency", limit=30).results
        assert {hit.url: hit.score for hit in found} == {url: own for url, own in counts.items() if own}, query


@pytest.mark.parametrize("query", ['"' + "0 " * 1999 + '"', " OR ".join(f'"0 w{n}"' for n in range(100))])
def test_a_common_word_is_read_once_however_often_the_query_has_it(silk, clock, monkeypatch, query):
    silk.index({"table": ("", "0 " * 50_000 + " ".join(f"0 w{n}" for n in range(100)))})
    reads = calls_of(monkeypatch, reading.View, "positions")
    assert silk.urls(query) == ["table"]
    assert sum(counts.sum() for _, _, counts in reads) < 2 * 50_000  # to match, and again for the snippet


def test_small_steps_give_the_same_results(silk, clock, monkeypatch):
    def results():
        del silk.installation.searcher
        pages = [(0, 10), (25, 10), (40, 10), (0, 100)]
        return [silk.engine.search("a b c", offset=offset, limit=size, explain=True).results for offset, size in pages]

    rng = random.Random(0)
    # Proximity ignores the order of words at the very ends of a step, so there they stand apart.
    apart = list("xxxxxxaxxxxxxbxxxxxxcxxxxxx")
    texts = (apart + rng.choices("abcdefghijk", k=rng.randint(100, 300)) + apart for _ in range(60))
    silk.index({str(number): ("", " ".join(words)) for number, words in enumerate(texts)})
    assert silk.engine.search("a b c").total == 60
    usual = results()
    monkeypatch.setattr(positions, "_WORDS_PER_STEP", 8000)
    monkeypatch.setattr(reading, "_POSITIONS_PER_STEP", 1000)
    monkeypatch.setattr(reading, "_PARTS_PER_READ", 1)
    monkeypatch.setattr(presenting, "_HITS_PER_STEP", 7)
    monkeypatch.setattr(excerpts, "_PER_READ", 3)
    assert results() == usual


def test_a_snippet_never_works_through_a_huge_gap_or_title(silk, clock, monkeypatch):
    silk.index({"a": ("t" * 50_000, "grey wolf " + "+-" * 50_000 + " end")})
    cuts = calls_of(monkeypatch, snippets, "cut")
    (hit,) = silk.engine.search("wolf").results
    assert (hit.snippet, hit.snippet_marks) == ("grey wolf " + "+-" * 105 + "…", [(5, 9)])
    assert (len(hit.title), len(cuts[0][0][0].text)) == (10_000, 10_000)


def test_memory_and_explanations_are_bounded(silk, clock, monkeypatch):
    silk.index({str(n): ("", "a b c d e f") for n in range(50)})
    monkeypatch.setattr(explaining, "_MAX_FACTORS", 200)
    assert len(silk.engine.search("a b c d e f", explain=True).results) == 10
    with pytest.raises(SearchTooCostlyError, match="over 200 factors: lower limit"):
        silk.engine.search("a b c d e f", explain=True, limit=50)
    monkeypatch.setattr(term_scorers, "_MAX_BYTES", 10_000)
    monkeypatch.setattr(term_scorers, "_MAX_BYTES_PER_DOCUMENT", 0)
    assert silk.engine.search("a b").total == 50
    with pytest.raises(SearchTooCostlyError, match="of memory"):
        silk.engine.search("a b c d e f")


def test_the_caches_hold_what_a_search_needs_however_large_the_index(silk, monkeypatch):
    def use():
        for project in ("large", "*"):
            assert silk.engine.suggest("wol", project=project) == ["wolf"]

    monkeypatch.setattr(reading, "MEGABYTE", 1)  # so that any index is beyond the fixed budgets
    for number in range(3):
        silk.index({str(number): ("", "wolf")}, project="large")
    silk.index({"other": ("", "wolf")}, project="small")
    use()
    use()
    loads, lexicons = calls_of(monkeypatch, segments, "load"), calls_of(monkeypatch, reading, "Lexicon")
    use()
    assert (loads, lexicons) == ([], [])
    silk.index({"new": ("", "wolf")}, project="small")
    loads.clear()
    use()
    assert ([len(ids) for _, ids in loads], len(lexicons)) == ([1], 1)


def test_a_topics_clues_and_phrases_equal_plain_searching():
    def word():
        return "".join(rng.choices("ab", k=rng.randint(3, 5)))

    rng = random.Random(0)
    for _ in range(300):
        words, text = [word() for _ in range(rng.randint(1, 6))], " ".join(word() for _ in range(rng.randint(0, 12)))
        mentioned = set(re.findall("|".join(sorted(words)), text))
        assert Topic(" ".join(words)).priority("", text) == min(len(mentioned), MAX_PRIORITY)
        phrase, page = " ".join(words[:2]), UnindexedPage("http://a.test/", "", text, "en", "txt", date.min)
        assert Topic(f'"{phrase}"').matches(page) == (f" {phrase} " in f" {text} ")
