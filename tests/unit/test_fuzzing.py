"""Seeded fuzzing of the parsers that we wrote. FUZZ_ROUNDS=200000 makes it long."""

import json
import os
import random
from contextlib import suppress

import numpy as np

from silkline import UsageError
from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues
from silkline.cloud import messages
from silkline.corpus.seed_files import read_seeds
from silkline.frontier.leasing import Batch, LeasedUrl
from silkline.index import dense
from silkline.index.blocks import DamagedIndexError, OpenBlock, pack_blocks, reporting_damage
from silkline.index.postings import invert
from silkline.query.parsing import parse_query
from silkline.query.topic import Topic
from silkline.query.tree import leaves
from silkline.util.compression import compress, decompress
from tests.support.site import essay

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 3000))


def mutations(sample):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        data = bytearray(sample)
        for _ in range(rng.randint(1, 4)):
            at, other = rng.randrange(len(data) + 1), rng.randrange(len(sample))
            data[at : at + rng.choice([0, 1, 1, 1, 9])] = rng.choice([rng.randbytes(1), sample[other : other + 9], b""])
        yield bytes(data)


def test_any_query_parses():
    rng = random.Random(0)
    pieces = [
        *'()"“”-*: \0\ud800\u0301東京é_+#%[/.',
        *"AND OR NOT title: site: after: lang: http:// 2024-13 xn-- ab".split(),
    ]
    for _ in range(ROUNDS):
        text = "".join(rng.choice(pieces) + " " * rng.randrange(2) for _ in range(rng.randrange(14)))
        words = [
            word for leaf, _ in leaves(parse_query(text).root) for word in getattr(leaf, "words", None) or [leaf.text]
        ]
        assert all(word and word.isprintable() and " " not in word for word in words), text
        assert Topic(text).priority("http://a.test/", "") >= 0


def test_a_message_is_understood_or_refused():
    token = "0a1b2c3d-0000-4000-8000-000000000000"
    sample = messages.encode(Batch(token, 1, 1, (LeasedUrl("http://a.test/", 2),)), "default")
    understood = 0
    for body in [*(data.decode(errors="replace") for data in mutations(sample.encode())), "[" * 100_000, "9" * 5000]:
        with suppress(messages.BadMessageError):
            assert messages.decode(body).token == json.loads(body)["token"]
            understood += 1
    assert 0 < understood < ROUNDS


def test_a_block_is_consistent_or_refused():
    postings = invert([Document.of({Field.BODY: essay(seed, 20) + " é"}, DocumentValues())[0] for seed in range(5)])
    ((_, packed),) = pack_blocks(postings, 0)
    assert OpenBlock(packed).select().terms == postings.terms
    refused = 0
    for damaged in [*mutations(packed), *map(compress, mutations(decompress(packed)))]:
        try:
            for block in filter(None, map(OpenBlock(damaged).select, ("", "b"))):
                assert len(block.terms) == len(block.sizes)
                assert np.sum(block.sizes) == len(block.document_gaps) == len(block.counts)
        except DamagedIndexError:
            refused += 1
    assert refused > ROUNDS / 2


def test_a_block_with_dense_runs_is_read_or_refused(monkeypatch):
    monkeypatch.setattr(dense, "MIN_POSTINGS", 3)
    pages = [Document.of({Field.BODY: "wolf " * (1 + seed) + essay(seed, 2)}, DocumentValues())[0] for seed in range(5)]
    postings = invert(pages)
    ((_, packed),) = pack_blocks(postings, 0, np.array([page.lengths for page in pages]).T)
    whole = OpenBlock(packed).select()
    assert whole.dense
    assert [own.tolist() for own in whole.postings()[1:]] == [postings.documents.tolist(), postings.counts.tolist()]
    refused = 0
    for damaged in mutations(packed):
        try:
            with reporting_damage():
                sizes, documents, counts = (OpenBlock(damaged).select() or whole).postings()
            assert sizes.sum() == len(documents) == len(counts)
        except DamagedIndexError:
            refused += 1
    assert refused > ROUNDS / 2


def test_a_file_of_sources_gives_urls_or_a_message():
    samples = [
        b'name;url\n"a\nb";http://a.test/\nc;b.test\n',
        b'<dl><a href="http://a.test/">',
        b'{"a": [{"url": "http://a.test"}]}',
    ]
    for data in (data for sample in samples for data in mutations(sample)):
        with suppress(UsageError):
            assert all(url.startswith("http") for url in read_seeds(data, "sources.csv").urls)
