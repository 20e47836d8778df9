import random

import pytest

from silkline.query.parsing import Pasted, parse_query


@pytest.mark.parametrize(
    ("query", "prose"),
    [
        ("how do I use --dry-run?", "how do I use --dry-run?"),
        ('what\'s a "hot standby"? lang:en -windows', 'what\'s a "hot standby"?'),
        ("site:a.test/docs UTF-8 NOT (old OR new) in v5.1.9", "UTF-8 in v5.1.9"),
        ("title:wolf OR fox AND NOT red", "wolf fox"),
        ("now() (site:a.test OR site:b.test)", "now()"),
        ("wolf after:2024-13-01", "wolf"),
        ("-wolf filetype:pdf", ""),
    ],
)
def test_the_prose_is_what_was_typed_without_the_syntax(query, prose):
    assert parse_query(query, spellings=True).prose == prose


def test_the_prose_keeps_pasted_text():
    pasted = Pasted(plain=frozenset([13, 18]), values=frozenset([27]))
    query = parse_query('-windows tar -xzf NOT NULL "mine" lang:en', spellings=True, pasted=pasted)
    assert query.prose == 'tar -xzf NOT NULL "mine"'


def test_filters_and_negations_anywhere_leave_the_prose_alone():
    rng = random.Random(0)
    own = ["wolf", "doesn't", "--force", "a->>b", '"grey wolf"', "4.7.2", "why?", "東京"]
    syntax = ["-red", "NOT red", '-"red fox"', "-(red OR fox)", "site:a.test/x", "-lang:fr", "before:2024-02-30"]
    for _ in range(300):
        parts = ["den", *rng.choices(own + syntax, k=rng.randrange(8))]
        rng.shuffle(parts)
        assert parse_query(" ".join(parts), spellings=True).prose == " ".join(p for p in parts if p not in syntax)
