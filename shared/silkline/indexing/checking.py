"""Verifies a project's index against its stored pages."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator

import numpy as np
import zstandard

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues, Facets
from silkline.config import Settings
from silkline.db import Cursor, RowGoneError
from silkline.index import queue, segments, vectors
from silkline.index.blocks import DamagedIndexError
from silkline.index.cluster import indexes
from silkline.index.lexicon import Lexicon
from silkline.index.merging import stream_postings
from silkline.index.postings import Postings, invert
from silkline.model.stored_formats import VERSIONS, Stored
from silkline.pages import versions
from silkline.pages.versions import Version
from silkline.projects import setbacks
from silkline.util.arrays import Ints, from_gaps, run_starts

_DAMAGE = (RowGoneError, ValueError, IndexError, DamagedIndexError, zstandard.ZstdError)
# The other fields are read from the page's bytes, by rules that may have improved since.
_CHECKED_FIELDS = (f"{Field.TITLE:d}", f"{Field.BODY:d}")


def problems(cursor: Cursor, settings: Settings, project_id: int, counts: Counter[str]) -> Iterator[str]:
    """Call it in a snapshot. It adds up the `pages` and `segments` that it reads in `counts`."""
    yield from (f"the vectors of {url} are damaged" for url in vectors.damaged_urls(cursor, project_id))
    indexed: dict[int, int] = {}
    outdated: set[int] = set()  # their words were read by other rules
    if live := indexes.live(cursor, project_id):
        from silkline.indexing.cluster import checking

        yield from checking.in_cluster(cursor, settings.opensearch, live)
        yield from checking.read_prints(cursor, live, indexed)
    for segment_id, deleted in () if live else segments.deletions(cursor, [project_id]).items():
        counts["segments"] += 1
        try:
            (segment,) = segments.load(cursor, [segment_id])
            is_outdated = segments.read_values(cursor, [segment]).whole()["version"] < VERSIONS[Stored.INDEX]
            Lexicon(*segments.read_parts(cursor, [(segment_id, segments.LEXICON_PART)]))
            prints = np.zeros(len(segment.doc_values), np.uint64)
            for postings in stream_postings(cursor, segment):
                _add_prints(prints, postings)
        except _DAMAGE:
            yield f"segment {segment_id} is damaged"
            continue
        if not segment.holds_links:
            outdated.update(segment.doc_values["page"][is_outdated].tolist())
            for page_id, own in zip(
                segment.doc_values["page"][~deleted].tolist(), prints[~deleted].tolist(), strict=True
            ):
                if page_id in indexed:
                    yield f"page {page_id} is in the index twice"
                indexed[page_id] = own
    yield from (f"the queued words of page {page_id} are damaged" for page_id in queue.damaged(cursor, project_id))
    entering, leaving = queue.page_ids(cursor, project_id)
    for batch in versions.indexed_at(cursor, project_id, None, replaced=False):
        counts["pages"] += len(batch)
        whole = [page for page in batch if _is_whole(cursor, page)]
        documents = list(map(_document, whole))
        due = map(checking.print_of, documents) if live else _prints_of(documents)
        expected = dict(zip((page.id for page in whole), due, strict=True))
        for page in batch:
            found = indexed.pop(page.id, None)
            if page.id not in expected:
                yield f"the stored copy of {page.url} is damaged"
            elif found is None and page.id not in entering:
                yield f"{page.url} is missing from the index"
            elif found not in (None, expected[page.id]) and page.id not in outdated:
                yield f"the index has other words for {page.url} than its stored text"
    yield from (f"page {page_id} is in the index but is not stored" for page_id in indexed.keys() - leaving)
    if reason := setbacks.set_aside(cursor).get(project_id):
        yield f"it is set aside, since {reason}"


def _is_whole(cursor: Cursor, page: Version) -> bool:
    try:
        _ = page.text, page.links
        wanted = page.edition.body_hash
        return wanted is None or hashlib.sha256(versions.body(cursor, page.edition) or b"").digest() == wanted
    except (*_DAMAGE, KeyError):
        return False


def _document(page: Version) -> Document:
    texts = {Field.TITLE: page.title, Field.BODY: page.text}
    return Document.of(texts, DocumentValues(Facets(language=page.language)))[0]


def _prints_of(documents: list[Document]) -> list[int]:
    prints = np.zeros(len(documents), np.uint64)
    if documents:
        _add_prints(prints, invert(documents))
    return list(prints.tolist())


def _add_prints(prints: Ints, postings: Postings) -> None:
    """A document's print depends on each of its terms and positions, and not on how they are stored."""
    if postings.terms:
        hashes = [zlib.crc32(term.encode()) * term.endswith(_CHECKED_FIELDS) for term in postings.terms]
        counts = postings.counts.astype(np.int64)
        positions = np.add.reduceat((from_gaps(postings.gaps, counts).astype(np.uint64) + 1) ** 2, run_starts(counts))
        np.add.at(prints, postings.documents, np.array(hashes, np.uint64).repeat(postings.sizes) * positions)
