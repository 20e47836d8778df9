import random
import re
import tracemalloc

import pytest

from silkline.analysis import minhash
from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues, Facets
from silkline.analysis.languages import language_of
from silkline.analysis.stemming import fold, stem
from silkline.analysis.words import number_words, split_words, words_of
from silkline.index import postings
from silkline.index.terms import parse_term, stem_of, term_heads
from silkline.util.cleaning import clean_text


def terms_of(word):
    return [parse_term(f"{prefix}0")[0] for prefix in term_heads(word, "")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Привет, мир! (C)", "Привет мир C"),
        ("C++ or C#, not a+b or page#2", "C++ or C# not a b or page 2"),
        ("Foo.bar l’univers read_csv", "Foo bar l univers read_csv"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("用Python写中文。好", "用 Python 写中 中文 文 好"),
        ("a\0b soft\xadhyphen ❤️ e\u0301", "a b softhyphen é"),
        ("", ""),
    ],
)
def test_words(text, words):
    assert split_words(clean_text(text)).words == words.split()


def test_words_agree_with_a_regular_expression():
    rng = random.Random(1)
    for _ in range(300):
        text = "".join(rng.choices("ab_1Жé  .,-'😀", k=rng.randint(0, 60)))
        words, starts = split_words(text)
        assert list(zip(words, starts.tolist(), strict=True)) == [(m[0], m.start()) for m in re.finditer(r"\w+", text)]


def test_the_quick_way_gives_the_same_words():
    rng = random.Random(1)
    for letters in ([*map(chr, range(128))], "aC_1 +#", "a é東") * 200:
        text = "".join(rng.choices(letters, k=rng.randint(0, 20)))
        assert words_of(text) == split_words(text).words


def test_long_and_short_text_are_cleaned_alike():
    rng = random.Random(2)
    for _ in range(100):
        text = "x" + "".join(rng.choices("aé \t\n\xa0\0\x1b\u2003\u200b\xad\ud800", k=40))
        assert clean_text(" " + (text + " ") * 50) == " ".join([clean_text(text)] * 50)


# Stored indexes hold these stems. If this fails, users' indexes need a migration.
@pytest.mark.parametrize(
    ("words", "root"),
    [
        ("Running runs RUN", "run"),
        ("Économie economie ｅｃｏｎｏｍｉｅ", "economi"),
        ("ёлки ЕЛКА ёлкой", "елк"),
        ("Straße STRASSE", "strass"),
        ("İstanbul istanbul", "istanbul"),
        ("ΟΔΟΣ οδός", "οδ"),
        ("C", "c"),
        ("C++", "c++"),
        ("read_csv", "read_csv"),
    ],
)
def test_stems(words, root):
    assert {terms_of(word)[0].stem for word in words.split()} == {root}


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("read_csv", "read csv"),
        ("getElementById", "get element by id"),
        ("HTTPServer", "http server"),
        ("__init__", "init"),
        ("URLs", ""),
        ("Hello", ""),
    ],
)
def test_parts_of_names(name, parts):
    assert [term.form for term in terms_of(name) if term.is_part] == parts.split()


@pytest.mark.parametrize(
    ("text", "declared", "language"),
    [
        ("The horses are eating in the field.", "", "en"),
        ("Les chevaux mangent dans les prés.", "", "fr"),
        ("Los niños corren por el parque.", "", "es"),
        ("Die Häuser sind alt und schön.", "", "de"),
        ("Привет, мир", "en", "ru"),
        ("Це сторінка, яка є українською та цікавою", "", "uk"),
        ("これは日本語の文です", "", "ja"),
        ("这是一个句子", "", "zh"),
        ("for i in z: a = v[k] + s", "", "en"),
        ("42", "", ""),
        ("anything", "pt-BR", "pt"),
    ],
)
def test_languages(text, declared, language):
    assert language_of(text, declared) == language


def test_numbered_words_are_the_split_words():
    rng = random.Random(0)
    for size in (0, 1, 5, 50, 500, 200_000):
        text = "".join(rng.choices("ab_ . +#Cé東京😀м", k=size))
        vocabulary, numbers, starts = number_words(text)
        distinct, expected = vocabulary.split(), split_words(text)
        assert [distinct[number] for number in numbers] == expected.words
        assert (starts.tolist(), len(distinct)) == (expected.starts.tolist(), len(set(expected.words)))


def test_words_are_whole_where_the_pieces_of_a_long_text_meet():
    ending = "one C++ 東京都 a+b one"
    for shift in range(len(ending) + 1):
        vocabulary, numbers, starts = number_words(" " * ((1 << 17) - shift) + ending)
        assert [vocabulary.split()[number] for number in numbers] == "one C++ 東京 京都 都 a b one".split()
        assert (starts - starts[0]).tolist() == [0, 4, 8, 9, 10, 12, 14, 16]
    assert number_words("." * 300_000)[0] == ""


def test_a_sketch_does_not_depend_on_its_pieces(monkeypatch):
    text = "".join(random.Random(5).choices("abcdé ", k=5000))
    whole = minhash.sketch(text)
    monkeypatch.setattr(minhash, "_PIECE_BYTES", 7)
    assert minhash.sketch(text) == whole


def test_pairs_of_han_need_no_folding_or_stemming():
    for code in range(0x4E00, 0xA000):
        pair = chr(code) + "文"
        assert terms_of(pair) == [(stem(fold(own)), fold(own), False) for own in (pair, pair[0])]


def test_inverting_in_parts_gives_the_same_postings(monkeypatch):
    for name, size in (("_PART_WORDS", 20), ("_PART_OCCURRENCES", 100), ("_SAMPLES_PER_PART", 5)):
        monkeypatch.setattr(postings, name, size)
    rng = random.Random(6)
    pieces = [*"東京都文書 _aB", " run", " Runs ", " chevaux ", " été ", " 𠀀"]
    for _ in range(30):
        documents = [
            Document.of(
                {field: "".join(rng.choices(pieces, k=size)) for field in (Field.TITLE, Field.BODY)},
                DocumentValues(Facets(language=rng.choice(["en", "fr"]))),
            )[0]
            for size in rng.sample([0, 3, 40, 300], 4)
        ]
        whole, parts = postings.invert(documents), list(postings.invert_in_parts(documents))
        assert len(parts) > 1
        for name in ("terms", "sizes", "documents", "counts", "gaps"):
            assert [item for part in parts for item in getattr(part, name)] == list(getattr(whole, name))
        stems = [root for part in parts for root in set(map(stem_of, part.terms))]
        assert len(stems) == len(set(stems))  # a block holds whole stems


def test_numbering_a_long_text_takes_little_memory():
    text = "".join(map(chr, random.Random(7).choices(range(0x4E00, 0xA000), k=1_000_000)))
    tracemalloc.start()
    try:
        number_words(text)
        assert tracemalloc.get_traced_memory()[1] < 70 * len(text)
    finally:
        tracemalloc.stop()
