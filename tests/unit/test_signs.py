import random

from silkline.analysis import signs
from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues


def test_which_punctuation_is_a_sign():
    text = "Well-known, a/b. x:=1 --force (-v) - ~ ------ end?"
    assert [sign for sign, _ in signs.split_signs(text)] == [":=", "--", "-", "~"]


def test_numbered_signs_are_the_split_signs(monkeypatch):
    monkeypatch.setattr(signs, "_PIECE_LENGTH", 16)
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices("a (-->:=“東😀ĭ", k=rng.randrange(70)))
        distinct, numbers, offsets = signs.number_signs(text)
        assert [(distinct[n], at) for n, at in zip(numbers, offsets, strict=True)] == signs.split_signs(text), text


def test_a_sign_shares_the_position_of_a_word_in_its_field():
    texts = {Field.TITLE: "about ??", Field.HEADINGS: "=>", Field.BODY: "x := y"}
    document = Document.unpack(Document.of(texts, DocumentValues())[0].pack())
    vocabulary = document.vocabulary.split()
    assert [vocabulary[number] for number in document.words] == ["about", "x", "y"]
    assert [(vocabulary[number], place) for number, place in document.signs.T] == [("??", 0), (":=", 2)]
