"""Gives the rows of `cluster_pages` what only all the pages together tell: anchor text, duplicates and series."""

import marshal
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues, Facets
from silkline.db import Cursor
from silkline.db.prepared import array
from silkline.index import manifests
from silkline.index.cluster import backlog, indexes, lexicons, rows, tokens
from silkline.index.cluster.indexes import ClusterIndex, Tally
from silkline.index.doc_values import DocValues
from silkline.index.duplicates import group_duplicates
from silkline.ranking.standing import in_series
from silkline.util.arrays import Ints

_ROWS_PER_STEP = 5000
_STORED = np.dtype([("url_key", ">i8"), ("copy", ">i8"), ("fold", ">i8"), ("in_series", "?"), ("prints", rows.PRINTS)])

Share = tuple[Mapping[str, str], Iterable[tuple[str, str]]]  # some pages' languages, and what links say of them


def settle(cursor: Cursor, index: ClusterIndex, shares: Iterable[Share]) -> None:
    """Only rows that change become due. They wait on disk, so the indexer is held up only while they are stored."""
    with tempfile.TemporaryFile() as file:
        for languages, targets in shares:
            urls, said = list(languages), dict(targets)
            for first in range(0, len(urls), _ROWS_PER_STEP):
                some = {url: (said.get(url, ""), languages[url]) for url in urls[first : first + _ROWS_PER_STEP]}
                marshal.dump(_new_links(cursor, index, some), file)
        regrouped, groups = _regrouped(_stored(cursor, index.id))
        manifests.touch(cursor, index.project_id)
        tally = Tally({name: count - index.tally.get(name, 0) for name, count in (groups | {"settled": 1}).items()})
        for links in _steps(file):
            _store_links(cursor, index.id, links, tally)
    for first in range(0, len(regrouped), _ROWS_PER_STEP):
        _store_groups(cursor, index.id, regrouped[first : first + _ROWS_PER_STEP])
    indexes.add_up(cursor, index.id, tally)
    backlog.retry_refused(cursor, index.id)
    lexicons.merge_all(cursor, index.id)


def _steps(file: IO[bytes]) -> Iterator[list[tuple[Any, ...]]]:
    file.seek(0)
    with suppress(EOFError):
        while True:
            yield marshal.load(file)


def _new_links(cursor: Cursor, index: ClusterIndex, said: Mapping[str, tuple[str, str]]) -> list[tuple[Any, ...]]:
    """`said` has each URL's anchor text and language."""
    by_key = {rows.key_of(url): own for url, own in said.items()}
    cursor.execute(
        "SELECT url_key, links_key FROM cluster_pages WHERE index_id = %s AND url_key = ANY(%s::bigint[])",
        (index.id, array(by_key)),
    )
    stored, new = dict(cursor.fetchall()), []
    for key, (text, language) in by_key.items():
        # In any order, since the order of equally common texts is by chance.
        links_key = rows.key_of(" ".join([language, *sorted(text.split())])) if text else 0
        if links_key != stored.get(key, 0):
            own = tokens.analysed(Document.of({Field.LINKS: text}, DocumentValues(Facets(language=language)))[0])
            new.append((key, own.pack() if text else None, links_key, own.lengths[Field.LINKS]))
    return new


def _store_links(cursor: Cursor, index_id: int, links: list[tuple[Any, ...]], tally: Tally) -> None:
    rows.stage(cursor, "key bigint, links bytea, links_key bigint, length int", links)
    cursor.execute(
        """UPDATE cluster_pages AS own
           SET links = staged.links, links_key = staged.links_key, links_length = length, due = DEFAULT
           FROM staged, LATERAL (SELECT ctid AS place, links_length AS old_length FROM cluster_pages
                                 WHERE index_id = %s AND url_key = key AND words IS NOT NULL LIMIT 1) AS before
           WHERE own.ctid = place RETURNING old_length, length""",
        (index_id,),
    )
    for old, new in cursor.fetchall():
        tally.add_length(Field.LINKS, old, -1)
        tally.add_length(Field.LINKS, new)
    cursor.execute("DROP TABLE staged")


def _stored(cursor: Cursor, index_id: int) -> NDArray[Any]:
    """89 bytes for each page. A key of 0 stands for no group."""
    data, after = bytearray(), -(2**63)
    while True:
        cursor.execute(
            """SELECT max(url_key), string_agg(int8send(url_key) || int8send(coalesce(copy_key, 0))
                                               || int8send(coalesce(fold_key, 0)) || boolsend(in_series) || prints, '')
               FROM (SELECT * FROM cluster_pages WHERE index_id = %s AND url_key > %s
                     ORDER BY url_key LIMIT %s) AS step""",
            (index_id, after, 10 * _ROWS_PER_STEP),
        )
        after, packed = cursor.fetchall()[0]
        if after is None:
            return np.frombuffer(data, _STORED)
        data += packed or b""


def _regrouped(stored: NDArray[Any]) -> tuple[NDArray[Any], dict[str, int]]:
    """The rows that change, and how many pages are in groups. A group goes by its least key, so it seldom changes."""
    prints, live = stored["prints"], np.ones(len(stored), np.bool_)
    columns = {name: prints[name].T for name in ("title_key", "address_key", "text_key", "sketch")}
    copies = group_duplicates(DocValues(columns), live)
    _, numbers, sizes = np.unique(prints["translation_key"], return_inverse=True, return_counts=True)
    translations = np.where((sizes[numbers] > 1) & (prints["translation_key"] != 0), numbers, -1)
    copy = fold = _least(prints["own_key"], copies)
    while ((joined := _least(_least(fold, translations), copies)) != fold).any():
        fold = joined
    is_folded = (copies >= 0) | (translations >= 0)
    new = {"copy": copy * (copies >= 0), "fold": fold * is_folded, "in_series": in_series(prints["series"], live)}
    is_changed = np.any([stored[name] != own for name, own in new.items()], axis=0)
    changed = stored[is_changed]
    for name, own in new.items():
        changed[name] = own[is_changed]
    return changed, {"copy": int((copies >= 0).sum()), "fold": int(is_folded.sum())}


def _least(keys: Ints, groups: Ints) -> Ints:
    """For each, the least key in its group. -1 is no group."""
    least = np.full(len(keys) + 1, np.iinfo(np.int64).max)
    np.minimum.at(least, groups, keys)
    return np.where(groups >= 0, least[groups], keys)


def _store_groups(cursor: Cursor, index_id: int, changed: NDArray[Any]) -> None:
    cursor.execute(
        """UPDATE cluster_pages AS own
           SET copy_key = nullif(copy, 0), fold_key = nullif(fold, 0), in_series = series, due = DEFAULT
           FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::bool[]) AS new (key, copy, fold, series),
                LATERAL (SELECT ctid AS place FROM cluster_pages
                         WHERE index_id = %s AND url_key = key AND words IS NOT NULL LIMIT 1) AS found
           WHERE own.ctid = place""",
        (*(changed[name].tolist() for name in ("url_key", "copy", "fold", "in_series")), index_id),
    )
