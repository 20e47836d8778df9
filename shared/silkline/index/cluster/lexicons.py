"""The rows of `cluster_lexicons`. OpenSearch cannot list its commonest words that begin so without visiting pages."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from silkline.analysis.document import Document, Field
from silkline.analysis.signs import is_sign
from silkline.db import Cursor, RowGoneError
from silkline.index.cluster.tokens import parse_head
from silkline.index.lexicon import MAX_WORD_LENGTH, Lexicon, pack_lexicon
from silkline.util.arrays import from_planes
from silkline.util.compression import decompress

MAX_WORDS = 300_000
_MAX_PARTS = 8


def add(cursor: Cursor, index_id: int, pages: Sequence[Document]) -> None:
    entries: Counter[str] = Counter()
    for page in pages:
        vocabulary, ends = page.vocabulary.split(), list(itertools.accumulate(page.lengths))
        is_in_text = np.zeros(len(vocabulary), np.bool_)
        is_in_text[page.words[: ends[Field.TITLE]]] = True
        is_in_text[page.words[ends[Field.BODY - 1] : ends[Field.BODY]]] = True
        entries.update(itertools.compress(vocabulary, is_in_text.tolist()))
    words: Counter[str] = Counter()
    for entry, count in entries.items():
        for _, _, form, is_part in map(parse_head, entry[1:].split(",")):
            if not (is_part or len(form) > MAX_WORD_LENGTH or form[0].isdigit() or is_sign(form) or "`" in form):
                words[form] += count
    _store(cursor, index_id, words)
    if len(parts := _parts(cursor, index_id)) >= _MAX_PARTS:
        # The largest is left alone until the others come near it, so a word is seldom merged again.
        _merge(cursor, index_id, list(parts)[max(parts.values()) * 2 > sum(parts.values()) :])


def merge_all(cursor: Cursor, index_id: int) -> None:
    if len(parts := _parts(cursor, index_id)) > 1:
        _merge(cursor, index_id, list(parts))


def _parts(cursor: Cursor, index_id: int) -> dict[int, int]:
    """Each one's size, the largest first."""
    cursor.execute(
        "SELECT id, octet_length(data) FROM cluster_lexicons WHERE index_id = %s ORDER BY 2 DESC", (index_id,)
    )
    return dict(cursor.fetchall())


def _merge(cursor: Cursor, index_id: int, part_ids: list[int]) -> None:
    cursor.execute("DELETE FROM cluster_lexicons WHERE id = ANY(%s::bigint[]) RETURNING data", (part_ids,))
    words: Counter[str] = Counter()
    for (packed,) in cursor.fetchall():
        lines, _, counts = decompress(packed).partition(b"\0")
        words.update(dict(zip(lines.decode().split("\n"), from_planes(counts).tolist(), strict=True)))
    _store(cursor, index_id, words)


def _store(cursor: Cursor, index_id: int, counts: Counter[str]) -> None:
    if words := sorted(dict(counts.most_common(MAX_WORDS)) if len(counts) > MAX_WORDS else counts):
        packed = pack_lexicon(words, np.minimum([counts[word] for word in words], 2**31))
        cursor.execute("INSERT INTO cluster_lexicons (index_id, data) VALUES (%s, %s)", (index_id, packed))


def part_ids(cursor: Cursor, index_ids: list[int]) -> list[tuple[int, int]]:
    """Each with that of its index."""
    cursor.execute("SELECT index_id, id FROM cluster_lexicons WHERE index_id = ANY(%s::int[])", (index_ids,))
    return cursor.fetchall()


def read(cursor: Cursor, part_id: int) -> Lexicon:
    cursor.execute("SELECT data FROM cluster_lexicons WHERE id = %s", (part_id,))
    if (row := cursor.fetchone()) is None:
        raise RowGoneError
    return Lexicon(row[0])
