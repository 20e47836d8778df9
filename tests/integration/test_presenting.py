"""What a result shows: its snippet, its link, its sections; and completions."""

import random

import pytest

from silkline.analysis.words import word_spans
from silkline.extraction.model import Section
from silkline.pages.text import FRAME_WORDS, pack_text, places_between, unpack_frames
from tests.support.site import html

pytestmark = pytest.mark.both_backends

FILLER = "Some other thing is said here at length. "
MANUAL = f"""<title>mod_wombat - Acme Server 2.4</title>
<div>Modules | FAQ | Glossary</div> <div>Acme &gt; Server &gt; Modules</div>
<h1 id=top>Acme Module mod_wombat</h1> <p>Available Languages: en | fr</p>
<p>It digs tunnels on request, and fills them in again. {FILLER * 4}</p>
<h2 id=depth>Tunnel depth</h2> <p>{FILLER * 3} The limit is set by the burrow option, e.g. in metres. Ask the keeper</p>
<h2 id=feeding>Feeding</h2>
<p>The keeper brings carrots at dawn. Order hay at https://shop.test/a/b?c=1, or by mail.</p>
<p>{FILLER * 300}</p>
<h2 id="dry run">--dry-run</h2> <p>Only says what would be dug.</p>
<dl><dt>quietly</dt> <dd>Prints no burrow at all. {FILLER}</dd></dl>
<h2 id=burrow>Burrow care</h2> <p>Sweep it weekly.</p>"""
CONTENTS = f"""<title>7. Loading Data</title> <h1 id=loading>7. Loading Data</h1>
<p>7.1. Use Copy 7.2. Drop Indexes 7.3. Some Notes</p> <p>One might need to insert many rows at once. {FILLER * 9}</p>
<h2 id=copy>7.1. Use Copy</h2> <p>It beats single inserts. {FILLER * 9}</p>
<h2 id=drop>7.2. Drop Indexes</h2> <p>Build them afterwards.</p>"""


def test_snippets_links_and_sections(silk, serve):
    site = serve({"/": html("start", ["/manual", "/contents"]), "/manual": MANUAL, "/contents": CONTENTS})
    silk.crawl(site.url())

    def hit(query, **options):
        return silk.engine.search(query, **options).results[0]

    for query, anchor, opening in (
        ("mod_wombat", None, "It digs tunnels on request"),
        ("glossary", None, "It digs tunnels on request"),
        ("loading data", None, "One might need to insert"),
        ("drop indexes", "drop", "7.2. Drop Indexes: Build them afterwards."),
        ("fills", None, "It digs tunnels on request"),
        ("metres", "depth", "The limit is set by the burrow option, e.g. in metres."),
        ("keeper carrots", "feeding", "The keeper brings carrots at dawn. Order hay at shop.test/…, or by mail."),
        ("feeding carrots", "feeding", "Feeding: The keeper brings carrots"),
        ("--dry-run", "dry%20run", "--dry-run: Only says what would be dug."),
        ("prints", "dry%20run", "Prints no burrow at all."),
    ):
        found = hit(query)
        assert found.section_url == (anchor and f"{found.url}#{anchor}"), query
        assert found.snippet.startswith(opening), query
        assert found.sections == []
    assert hit("metres").snippet.endswith("Ask the keeper")

    found = hit("burrow", sections=5)
    assert [(own.url.partition("#")[2], own.heading, own.heading_marks) for own in found.sections] == [
        ("burrow", "Burrow care", [(0, 6)]),
        ("depth", "Tunnel depth", []),
        ("dry%20run", "--dry-run", []),
    ]
    assert [[own.snippet[start:end] for start, end in own.snippet_marks] for own in found.sections] == [
        [],
        ["burrow"],
        ["burrow"],
    ]
    assert (found.sections[0].url, found.sections[0].snippet) == (found.section_url, "Sweep it weekly.")
    assert hit("burrow", sections=2).sections == found.sections[:2]
    assert hit("mod_wombat", sections=5).sections == []
    for query in ("-carrots", "lang:en", "start"):
        assert all(not own.sections and own.snippet for own in silk.engine.search(query, sections=3).results)


def test_every_word_finds_its_section_in_the_stored_text():
    rng = random.Random(1)
    text = " ".join(f"w{number}" for number in range(4 * FRAME_WORDS))
    starts = word_spans(text)[0]
    for count in (0, 3, 40):
        positions = sorted({FRAME_WORDS, *rng.sample(range(len(starts)), count)})
        sections = [Section(int(starts[at]), rng.choice(["", "", f"a {at}"]), f"w{at}") for at in positions]
        frames, ends = pack_text(text, starts, sections)
        for word in rng.sample(range(len(starts)), 50):
            frame = word // FRAME_WORDS
            above = [own for at, own in zip(positions, sections, strict=True) if at <= word]
            expected = {own.heading for own in (*[own for own in above if own.anchor][-1:], *above[-1:])}
            alone = frames[[0, *ends][frame] : ends[frame]]
            for lines in (unpack_frames(frames, ends)[1], unpack_frames(alone, [len(alone)])[1]):
                places = [own for own in places_between(lines, word, word) if own.anchor or own.heading in expected]
                assert {own.heading for own in places} == expected


def test_every_completion_finds_something(silk, serve):
    rng = random.Random(2)
    words = "vacuum vacuumdb vacant wombat worm word file final not".split()
    titles = ["Vacuum -vacuum", "word NOT word", "File after:2999", "Final word", 'Worm "vacant']
    pages = {
        f"http://{site}.test/{number}": (rng.choice(titles), " ".join(rng.sample(own, 3)))
        for site, own in (("a", words), ("b", words[2:]))
        for number in range(6)
    }
    silk.index(pages | {"http://c.test/": ("", "Le chat est sur la table et il dort dans la maison avec les enfants")})
    suggest = silk.engine.suggest

    assert suggest("site:a.test vacuumd") == ["site:a.test vacuumdb"]
    assert suggest("site:b.test vacuumd") == []
    assert (suggest("lang:f"), suggest("wombat lang:f"), suggest("chat site:")) == (
        ["lang:fr"],
        [],
        ["chat site:c.test"],
    )
    assert {"wombat OR vacuum", "wombat OR vacuumdb"} <= set(suggest("wombat OR vacu"))
    assert "nowhere OR vacuum" in suggest("nowhere OR vacu")

    parts = [
        *words,
        "OR",
        "AND",
        "NOT",
        "-worm",
        "(",
        ")",
        '"',
        "site:a.test",
        "site:b.test",
        "-site:a.test",
        "lang:fr",
    ]
    lasts = ["va", "wo", "f", "-wo", "title:wo", "site:", "-site:a", "lang:f", "filetype:t", "after:2", "word.fi", "no"]
    offered = set()
    for _ in range(120):
        offered.update(suggest(" ".join([*rng.choices(parts, k=rng.randint(0, 3)), rng.choice(lasts)])))
    assert len(offered) > 80
    assert [own for own in offered if not silk.engine.search(own, limit=0).total] == []
