"""The rows of `cluster_pages`, and the `IndexWriter` that fills them. It never waits for the cluster."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues
from silkline.analysis.minhash import short_hash
from silkline.db import Cursor
from silkline.db.bulk import copy_rows
from silkline.db.prepared import Prepared, array
from silkline.index.cluster import indexes, lexicons, tokens
from silkline.index.cluster.indexes import Tally

PRINTS = np.dtype(
    [(name, "<u8") for name in ("title_key", "address_key", "text_key", "translation_key", "series")]
    + [("sketch", "<u8", (2,)), ("own_key", "<i8")]
)
_NEW = """url_key bigint, page_id bigint, words bytea, lengths int[], language text, locale bigint, deference bigint,
          prints bytea"""
_BYTES_PER_READ = 8 << 20


def signed(key: int) -> int:
    return key - (key >> 63 << 64)


def key_of(url: str) -> int:
    return signed(short_hash(url))


def own_key(project_id: int, values: DocumentValues) -> int:
    """What a page without duplicates is folded by: equal for the same crawled page in two projects."""
    return signed(values.url_key ^ (values.sketch[0] if values.title_key else short_hash(str(project_id))))


def _prints(project_id: int, own: DocumentValues) -> bytes:
    keys = own.title_key, own.address_key, own.text_key, own.translation_key, own.series
    return np.array((*keys, tuple(own.sketch), own_key(project_id, own)), PRINTS).tobytes()


def stage(cursor: Cursor, columns: str, rows: Sequence[Sequence[object]]) -> None:
    """Puts rows in the table `staged`, from which one statement can change many. Drop it after that."""
    cursor.execute(f"CREATE TEMPORARY TABLE staged ({columns})")
    copy_rows(cursor, "staged", columns, rows)


@dataclass(frozen=True)
class ClusterWriter:
    """A row goes by its URL, so a new version of a page keeps its anchor text and its groups."""

    index_id: int

    def write(self, cursor: Cursor, project_id: int, added: Mapping[int, Document], dropped: Collection[int]) -> None:
        # Of two versions the later counts, whether or not it names the one that it replaces.
        new = {signed(added[own].values.url_key): (own, tokens.analysed(added[own])) for own in sorted(added)}
        tally = self._remove(cursor, list(dropped), list(new))
        for _, own in new.values():
            tally.add(own.lengths, own.values.facets.language, own.values.locale)
        if new:
            self._add(cursor, project_id, new)
            lexicons.add(cursor, self.index_id, [own for _, own in new.values()])
        indexes.add_up(cursor, self.index_id, tally)

    def _remove(self, cursor: Cursor, page_ids: list[int], replaced: list[int]) -> Tally:
        cursor.execute(
            """SELECT url_key, lengths, language, locale, links_length FROM cluster_pages
               WHERE index_id + 0 = %(index)s AND page_id = ANY(%(pages)s::bigint[])
               UNION SELECT url_key, lengths, language, locale, links_length FROM cluster_pages
               WHERE index_id = %(index)s AND url_key = ANY(%(keys)s::bigint[]) AND page_id IS NOT NULL""",
            {"index": self.index_id, "pages": array(page_ids), "keys": array(replaced)},
        )
        tally, kept, gone = Tally(), set(replaced), []
        for key, lengths, language, locale, links_length in cursor.fetchall():
            tally.add(lengths, language, locale, -1)
            if key not in kept:
                tally.add_length(Field.LINKS, links_length, -1)
                gone.append(key)
        cursor.execute(
            """UPDATE cluster_pages SET page_id = NULL, words = NULL, prints = NULL, links = NULL, links_key = 0,
                      links_length = 0, copy_key = NULL, fold_key = NULL, due = DEFAULT, refusal = NULL
               WHERE index_id = %s AND url_key = ANY(%s::bigint[])""",
            (self.index_id, array(gone)),
        )
        return tally

    def _add(self, cursor: Cursor, project_id: int, new: Mapping[int, tuple[int, Document]]) -> None:
        rows = [
            (
                key,
                page_id,
                page.pack(),
                page.lengths,
                own.facets.language,
                own.locale,
                own.deference,
                _prints(project_id, own),
            )
            for key, (page_id, page) in new.items()
            for own in [page.values]
        ]
        stage(cursor, _NEW, rows)
        names = [column.split()[0] for column in _NEW.split(",")]
        cursor.execute(
            f"""INSERT INTO cluster_pages (index_id, {", ".join(names)}) SELECT %s, * FROM staged
                ON CONFLICT (index_id, url_key) DO UPDATE
                SET {", ".join(f"{name} = excluded.{name}" for name in [*names[1:], "due", "refusal"])};
                DROP TABLE staged""",
            (self.index_id,),
        )


def waiting_among(cursor: Cursor, index_id: int, urls: Collection[str]) -> set[str]:
    by_key = {key_of(url): url for url in urls}
    cursor.execute(
        "SELECT url_key, due FROM cluster_pages WHERE index_id = %s AND url_key = ANY(%s::bigint[])",
        (index_id, array(by_key)),
    )
    return {by_key[key] for key, due in cursor.fetchall() if due}


def delete_some(cursor: Cursor, index_id: int, count: int) -> bool:
    cursor.execute(
        """DELETE FROM cluster_pages
           WHERE ctid = ANY(ARRAY(SELECT ctid FROM cluster_pages WHERE index_id = %s LIMIT %s))""",
        (index_id, count),
    )
    return cursor.rowcount > 0


_WORDS = Prepared(
    """SELECT page_id, words, links, in_series
       FROM (SELECT *, sum(bytes) OVER (ORDER BY place) - bytes AS before
             FROM unnest($1::int[], $2::bigint[]) WITH ORDINALITY AS wanted (id, key, place)
             LEFT JOIN LATERAL (SELECT * FROM cluster_pages WHERE index_id = id AND url_key = key LIMIT 1) AS own
                       ON true,
             coalesce(octet_length(words), 0) AS bytes) AS sized
       WHERE before < $3 ORDER BY place"""
)


class Stored(NamedTuple):
    page_id: int
    document: Document
    in_series: bool


def read(cursor: Cursor, wanted: Sequence[tuple[int, int]]) -> Iterator[list[Stored | None]]:
    """By index and URL key, a few megabytes at a time. None for a page that is gone."""
    while wanted:
        found = _WORDS.rows(cursor, *map(array, zip(*wanted, strict=True)), _BYTES_PER_READ)
        yield [page and Stored(page, tokens.with_links(words, links), series) for page, words, links, series in found]
        wanted = wanted[len(found) :]


def original_of(cursor: Cursor, index_id: int, page_id: int) -> int | None:
    """The id of the one that is shown of the page's duplicates, if it has any."""
    cursor.execute(
        """SELECT page_id FROM cluster_pages WHERE index_id + 0 = %(index)s
           AND copy_key = (SELECT copy_key FROM cluster_pages WHERE page_id = %(page)s AND index_id + 0 = %(index)s)
           ORDER BY deference, page_id LIMIT 1""",
        {"index": index_id, "page": page_id},
    )
    return next((row[0] for row in cursor.fetchall()), None)


def families(cursor: Cursor, index_id: int, page_ids: Collection[int]) -> dict[int, int]:
    """For each page, a key that it shares with its duplicates and translations. Those to show come first."""
    cursor.execute(
        """SELECT page_id, coalesce(fold_key, url_key) FROM cluster_pages
           WHERE page_id = ANY(%s::bigint[]) AND index_id + 0 = %s ORDER BY deference, page_id""",
        (array(page_ids), index_id),
    )
    return dict(cursor.fetchall())
