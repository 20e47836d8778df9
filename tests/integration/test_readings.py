"""Queries are read as people mean them: pasted text, names with punctuation, other spellings, typos and folders."""

import json
import random

import pytest

from silkline.search.common import suggesting

pytestmark = pytest.mark.both_backends


def found(silk, query, **options):
    return set(silk.urls(query, **options))


def index(silk, **texts):
    silk.index({name: ("", text) for name, text in texts.items()})


def test_an_option_is_no_negation(silk):
    index(
        silk,
        tar="Unpack it with tar -xzf archive",
        pitch="tar and feathers",
        dump="pg_dump writes a file. Formats: -Fc is custom",
        windows="pg_dump on windows takes -Fc too",
        restore="pg_restore reads one. -j jobs. -d name of the database",
        status="the call returns -1 on failure",
    )
    for query, first in {"tar -xzf": "tar", "pg_restore -j 4 -d mydb": "restore", "returns -1": "status"}.items():
        result = silk.engine.search(query)
        assert (result.results[0].url, len(result.notices)) == (first, 1), query
    assert found(silk, "pg_dump -Fc") == found(silk, "-Fc") == {"dump", "windows"}
    assert found(silk, "pg_dump -Fc -windows") == {"dump"}
    assert found(silk, "tar -xzf", match="all") == {"tar"}
    assert found(silk, "tar NOT xzf") == {"pitch"}


def test_real_operators_hold_though_a_page_has_their_words_in_a_row(silk):
    index(
        silk,
        both="error 404: the wolf-red coat, a wolf, not red. HTML or CSS. HTML, not CSS. Error - 404. Wolf - coat",
        one="error 500 of a wolf in HTML",
    )
    negations = [
        "error -404",
        "wolf -red",
        "wolf -coat",
        "wolf NOT red",
        "HTML NOT CSS",
        "html -css",
        'wolf -"not red"',
    ]
    for query in (*negations, "error: wolf NOT coat", "wolf = html NOT coat", "wolf = html -coat"):
        result = silk.engine.search(query)
        assert ([hit.url for hit in result.results], result.notices) == (["one"], []), query
    assert found(silk, "HTML OR CSS") == found(silk, "wolf(404 OR 500)") == {"both", "one"}


def test_a_string_in_a_command_stays_a_phrase_if_a_page_has_it(silk):
    index(silk, together="psql -c runs one command", apart="psql -c takes a command and runs one")
    assert found(silk, 'psql -c "one command"', match="auto") == {"together"}
    assert found(silk, 'psql -c "command one"', match="auto") == {"together", "apart"}
    assert not found(silk, 'psql -c "command one"', match="all")


def test_keywords_in_pasted_text_are_words(silk):
    index(
        silk,
        null="It says NOT NULL constraint failed: users.name",
        check="a check constraint failed",
        create="create table if not exists t",
        table="create a table if you like",
        upsert="Use INSERT OR REPLACE INTO t",
        insert="insert a row",
        where="select from t where a and b are not there",
    )
    for query, page in {
        "NOT NULL constraint failed": "null",
        "CREATE TABLE IF NOT EXISTS": "create",
        "INSERT OR REPLACE": "upsert",
        "SELECT * FROM t WHERE NOT a OR b;": "where",
    }.items():
        result = silk.engine.search(query)
        assert (result.results[0].url, len(result.notices)) == (page, 1), query
    assert found(silk, "INSERT OR REPLACE") == {"upsert"}
    assert found(silk, '"INSERT" OR "REPLACE"') == {"upsert", "insert"}


def test_a_message_need_not_have_the_visitors_own_values(silk):
    index(
        silk,
        message='ERROR: relation "films" does not exist',
        apart="does a relation exist or not, for a customer",
        code="printf formats its arguments, and count(*) counts",
    )
    result = silk.engine.search('relation "customers" does not exist')
    assert (result.results[0].url, result.relaxed, result.suggestion) == ("message", False, None)
    assert '"customers"' in result.notices[0]
    assert not found(silk, 'relation "customers" does not exist', match="all")
    assert found(silk, '"a customer" does not exist') == found(silk, 'does not exist "a customer"') == {"apart"}
    assert silk.urls('printf("hello there %d", -x * (y*))', match="auto")[0] == silk.urls("count(*)")[0] == "code"


def test_a_negation_holds_before_any_jumble_of_code(silk):
    index(silk, out="a wolf in tar -xzf, NOT NULL := utf8", kept="tar -xzf f(x) NOT NULL := UTF-8 v5.1.9")
    pieces = 'tar -xzf NOT NULL f( ( * = ERROR: " "x" -" -( - -- := utf8 5.1.9 title: after:9 site:a.test/b'.split()
    rng = random.Random(0)
    seen = set()
    for jumble in ['f( -"', *(" ".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(200))]:
        seen |= found(silk, f"-wolf {jumble}", match=rng.choice(["auto", "all", "any"]), explain=True)
    assert seen == {"kept"}


def test_a_name_with_punctuation_comes_first(silk):
    silk.index(
        {
            "apart": ("Dry mode", "dry mode to run"),
            "words": ("", "have a dry run first"),
            "option": ("", "pass --dry-run to try"),
            "timing": ("", "timing is all, and timing counts"),
            "command": ("", "type \\timing to see how long"),
            "other": ("Release 4.2.7", "of 4.2.7, with 4 fixes"),
            "version": ("", "new in 4.7.2"),
        }
    )
    assert silk.urls("--dry-run") == ["option", "words", "apart"]
    assert silk.urls("\\timing") == ["command", "timing"]
    assert silk.urls("4.7.2") == ["version"]


def test_operators_are_found(silk):
    index(silk, walrus="the operator x := 1", text="the operator a->>'b'", arrow="the operator a -> b", chain="a?.b ??")
    for query, page in {":=": "walrus", "->>": "text", '"->"': "arrow", "?.": "chain", "??": "chain"}.items():
        assert silk.urls(query) == [page], query
    assert silk.urls("operator ->>")[0] == silk.urls("a->>'b'")[0] == "text"
    assert found(silk, "operator => the", match="all") == {"walrus", "text", "arrow"}
    assert found(silk, '"x 1"') == {"walrus"}
    (hit,) = silk.engine.search(":=").results
    assert [hit.snippet[start:end] for start, end in hit.snippet_marks] == [":="]


SPELLINGS = [
    ("utf8", "UTF-8"),
    ("SHA256", "SHA-256"),
    ("5.1.9", "v5.1.9"),
    ("doesnt", "doesn't", "doesn’t", "doesnʼt", "doesn`t"),
    ("2024", "٢٠٢٤", "२०२४", "２０２４"),
]


def test_each_spelling_finds_the_others_and_itself_first(silk):
    silk.index({spelling: ("", f"about {spelling} here") for group in SPELLINGS for spelling in group})
    for group in SPELLINGS:
        for spelling in group:
            result = silk.engine.search(spelling, match="all", explain=True)
            assert {hit.url for hit in result.results} == set(group), spelling
            assert all(hit.snippet_marks for hit in result.results), spelling
            assert len(group) > 2 or result.results[0].url == spelling
    assert silk.urls('"utf8"') == silk.urls("utf8", rank="frequency") == ["utf8"]
    assert "UTF-8" in found(silk, "about -utf8")


def test_a_word_that_no_page_has_may_be_two(silk):
    index(silk, clock="at five o’clock", apart="o dear, the clock")
    assert silk.urls("oclock") == ["clock"]


def test_words_with_a_hyphen_may_be_one(silk):
    index(silk, parted="send e-mail", joined="send email", other="send mail")
    assert silk.urls("e-mail") == ["parted", "joined"]


def test_compounds_are_found_in_the_languages_that_join_words(silk, tmp_path):
    rows = [
        ("last", "de", "Die Krankenversicherung zahlt"),
        ("first", "de", "Der Versicherungsvertrag gilt"),
        ("alone", "de", "Die Versicherung zahlt"),
        ("swedish", "sv", "En sjukförsäkring"),
        ("english", "en", "The passport of the man"),
    ]
    path = tmp_path / "rows.jsonl"
    path.write_text("\n".join(json.dumps(dict(zip(("id", "lang", "text"), row, strict=True))) for row in rows))
    silk.engine.import_file(path)
    first, *others = silk.urls("Versicherung")
    assert (first, set(others)) == ("alone", {"first", "last"})
    assert (silk.urls("försäkring"), silk.urls("port")) == (["swedish"], [])
    assert silk.urls("zahlt -Versicherung") == ["last"]


def test_typos_are_corrected_and_other_words_are_not(silk, monkeypatch):
    index(silk, a="vacuum full, said the user tim", b="sha256 or AES-128 in a house")
    suggestions = {
        '"vacum full"': '"vacuum full"',
        "sha265": "sha256",
        "aes182": "aes128",
        "usre": "user",
        "horse": "house",
        **dict.fromkeys(["upsert", "trim", "sha255", "129"]),
    }
    assert {query: silk.engine.search(query).suggestion for query in suggestions} == suggestions
    respell = suggesting.respell
    monkeypatch.setattr(suggesting, "respell", lambda *given, **_: respell(*given[:3], is_real_word="horse".__eq__))
    assert silk.engine.search("horse").suggestion is None


@pytest.mark.parametrize("site", ["a.test/docs", "https://a.test/Docs/", "a.test/docs/*"])
def test_a_site_with_a_path_is_that_folder(silk, site):
    inside = {"http://a.test/docs", "http://a.test/docs/x", "http://www.a.test/docs/y/z?q=1"}
    outside = {"http://a.test/docs2/x", "http://a.test/old/docs/x", "http://b.test/docs/x"}
    silk.index({url: ("", f"wolf {number}") for number, url in enumerate(inside | outside)})
    assert found(silk, f"wolf site:{site}") == found(silk, "wolf", site=site) == inside
    assert found(silk, f"wolf -site:{site}") == outside


def test_a_date_that_is_none_is_left_out_with_a_notice(silk):
    index(silk, a="wolf", b="after 2024")
    result = silk.engine.search("wolf after:2024-13-01")
    assert ([hit.url for hit in result.results], result.relaxed) == (["a"], False)
    assert "after:2024-13-01" in result.notices[0]
