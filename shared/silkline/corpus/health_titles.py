"""Finds the crawled HTML pages that have no title, or the title of another."""

import re
from collections.abc import Iterator

import numpy as np

from silkline.corpus import health_budget
from silkline.corpus.health_budget import Budget
from silkline.corpus.health_report import RepeatedTitle
from silkline.db import Cursor
from silkline.extraction.decoding import decode
from silkline.index.cluster import indexes
from silkline.index.cluster import rows as cluster_rows
from silkline.index.reading import Generations, IndexReader
from silkline.index.snapshot import Snapshot
from silkline.pages.text import FRAME_WORDS, places_between, unpack_frames
from silkline.util.arrays import Ints
from silkline.util.compression import decompress

_PAGES_PER_READ, _BODIES_PER_READ, _URLS_PER_READ = 500, 20, 10_000
_IS_PAGE = "project_id = %s AND retired_at IS NULL AND withheld IS NULL AND filetype = 'html' AND body_hash IS NOT NULL"
_TITLE = r"<title[^<>]{0,500}>\s*+[^\s<]"
_TITLE_IN_BYTES, _TITLE_IN_TEXT = re.compile(_TITLE.encode(), re.IGNORECASE), re.compile(_TITLE, re.IGNORECASE)


def missing(cursor: Cursor, project_id: int, budget: Budget) -> list[str]:
    found: list[str] = []
    after, read = "", 0
    while len(found) < health_budget.MAX_FINDINGS:
        cursor.execute(
            f"""SELECT id, url, title, substring(text FOR frame_ends[1]) FROM pages
                WHERE {_IS_PAGE} AND url > %s ORDER BY url LIMIT %s""",
            (project_id, after, _PAGES_PER_READ),
        )
        if not (rows := cursor.fetchall()) or budget.is_spent(f"only {read:,} pages were searched for missing titles"):
            break
        # A page with no <title> goes by its first heading, so only its markup tells.
        doubtful = [page_id for page_id, _, title, frame in rows if title and title == _first_heading(frame)]
        untitled = set(_without_title_element(cursor, doubtful))
        found += [url for page_id, url, title, _ in rows if not title or page_id in untitled]
        after, read = rows[-1][1], read + len(rows)
    budget.cap(len(found), "pages without a title")
    return found


def _first_heading(frame: bytes) -> str | None:
    lines = unpack_frames(frame, [len(frame)])[1]
    return next((place.heading for place in places_between(lines[:1], 0, FRAME_WORDS)), None)


def _without_title_element(cursor: Cursor, page_ids: list[int]) -> Iterator[int]:
    for first in range(0, len(page_ids), _BODIES_PER_READ):
        cursor.execute(
            """SELECT id, url, content_type, data FROM pages JOIN bodies ON hash = body_hash
               WHERE id = ANY(%s::bigint[])""",
            (page_ids[first : first + _BODIES_PER_READ],),
        )
        for page_id, url, content_type, packed in cursor.fetchall():
            body = decompress(packed)
            if not (_TITLE_IN_BYTES.search(body) or _TITLE_IN_TEXT.search(decode(body, content_type, url))):
                yield page_id


def repeated(
    cursor: Cursor, project_id: int, generations: Generations, untitled: set[str], budget: Budget
) -> list[RepeatedTitle]:
    """On one host. Of duplicates and translations, which rightly share a title, only one counts."""
    if budget.is_spent("repeated titles are not known"):
        return []
    cursor.execute(
        f"""SELECT title, array_agg(id ORDER BY id) FROM pages WHERE {_IS_PAGE} AND title <> ''
            GROUP BY split_part(url, '/', 3), title HAVING count(*) > 1 ORDER BY count(*) DESC, title LIMIT %s""",
        (project_id, health_budget.MAX_FINDINGS),
    )
    budget.cap(cursor.rowcount, "repeated titles")
    if not (groups := cursor.fetchall()):
        return []
    page_ids = np.array([page_id for _, own in groups for page_id in own], np.int64)
    titles = np.arange(len(groups)).repeat([len(own) for _, own in groups])
    if live := indexes.live(cursor, project_id):
        title_of = dict(zip(page_ids.tolist(), titles.tolist(), strict=True))
        families = reversed(cluster_rows.families(cursor, live.id, title_of).items())
        distinct = set({(title_of[page_id], family): page_id for page_id, family in families}.values())
    else:
        distinct = set(_distinct(IndexReader().open(cursor, generations).snapshot, page_ids, titles))
    groups = [(title, kept) for title, own in groups if len(kept := [page for page in own if page in distinct]) > 1]
    urls = dict(_urls(cursor, [page_id for _, own in groups for page_id in own]))
    named = ((title, sorted({urls[page_id] for page_id in own} - untitled)) for title, own in groups)
    found = [RepeatedTitle(title=title, urls=own, count=len(own)) for title, own in named if len(own) > 1]
    return sorted(found, key=lambda own: -own.count)


def _distinct(snapshot: Snapshot, page_ids: Ints, titles: Ints) -> list[int]:
    """One of each set of duplicates or translations, for each title. A page that is not yet indexed is left out."""
    documents = snapshot.documents_of(page_ids)
    chosen = (documents < snapshot.size).nonzero()[0]
    chosen = chosen[snapshot.precedence[documents[chosen]].argsort(kind="stable")]
    for groups in (snapshot.duplicate_groups, snapshot.standing.translation_groups):
        if groups is not None:
            own = groups[documents[chosen]]
            keys = np.where(own < 0, -1 - chosen, titles[chosen] << 32 | own)
            chosen = chosen[np.sort(np.unique(keys, return_index=True)[1])]
    return list(page_ids[chosen].tolist())


def _urls(cursor: Cursor, page_ids: list[int]) -> Iterator[tuple[int, str]]:
    for first in range(0, len(page_ids), _URLS_PER_READ):
        own = page_ids[first : first + _URLS_PER_READ]
        cursor.execute("SELECT id, url FROM pages WHERE id = ANY(%s::bigint[])", (own,))
        yield from cursor.fetchall()
