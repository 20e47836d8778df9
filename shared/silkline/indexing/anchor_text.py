"""Indexes the text of links under the pages that they point to. It arrives too late for those pages' own segments."""

import itertools
import marshal
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO

import numpy as np
from zstandard import ZstdError

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import Facets
from silkline.analysis.minhash import short_hash
from silkline.db import Cursor
from silkline.frontier import entries
from silkline.index import merging, segments
from silkline.index.cluster import indexes
from silkline.index.doc_values import DocValues
from silkline.index.postings import MAX_BATCH_DOCUMENTS, combine, invert
from silkline.model.links import link_lines
from silkline.model.stored_formats import VERSIONS, Stored
from silkline.pages import imported, versions
from silkline.pages import store as pages
from silkline.util.compression import compress, decompress

# A larger project's links wait on disk, in shares by their targets, so that memory stays flat.
_TARGETS_PER_SHARE = 50_000
_LINKS_IN_MEMORY = 400_000
_MAX_CHARACTERS_PER_TARGET = 20_000
_CHARACTERS_PER_SEGMENT = 12_000_000
_CHARACTERS_PER_BUNDLE = 100_000
_SEGMENTS_PER_MERGE = 12
_MAX_REPEATS = 4
_MAX_REDIRECTS = 2

Target = tuple[str, str]  # a URL, and what links say of it


class _Share:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []
        self.pages: list[tuple[str, str]] = []  # URL and language
        self.links: list[tuple[bytes, bytes, int]] = []  # target, text, and the number of pages that say it

    def spill(self) -> None:
        self._sizes.append(self._file.write(compress(marshal.dumps((self.pages, self.links)))))
        self.pages, self.links = [], []

    def read(self) -> tuple[dict[str, str], list[Target]]:
        """The language of each of its pages, and what is said of them."""
        self._file.seek(0)
        spilt = (marshal.loads(decompress(self._file.read(size))) for size in self._sizes)
        languages: dict[str, str] = {}
        said: defaultdict[bytes, dict[bytes, int]] = defaultdict(dict)
        for own, links in itertools.chain(spilt, [(self.pages, self.links)]):
            languages.update(own)
            for url, text, count in links:
                said[url][text] = said[url].get(text, 0) + count
        self.pages, self.links = [], []
        return languages, [(url, _joined(texts)) for name, texts in said.items() if (url := name.decode()) in languages]


def _joined(texts: dict[bytes, int]) -> str:
    # A menu on a thousand pages says little more than on ten.
    commonest = sorted(texts, key=texts.__getitem__, reverse=True)
    repeated = ((text + b" ") * min(texts[text].bit_length(), _MAX_REPEATS) for text in commonest)
    return b"".join(repeated).decode()[:_MAX_CHARACTERS_PER_TARGET]


def rebuild_anchor_text(cursor: Cursor, project_id: int) -> None:
    """In each of the project's indexes. Hold its merge lock."""
    in_cluster = indexes.of(cursor, project_id)
    if indexes.has_embedded(in_cluster):
        _rebuild_segments(cursor, project_id)
    for index in in_cluster:
        from silkline.indexing.cluster.grouping import settle

        settle(cursor, index, _shares(cursor, project_id))


def _shares(cursor: Cursor, project_id: int) -> Iterator[tuple[dict[str, str], list[Target]]]:
    with ExitStack() as files:
        count = pages.count(cursor, project_id) // _TARGETS_PER_SHARE + 1
        shares = [_Share(files.enter_context(tempfile.TemporaryFile())) for _ in range(count)]
        _distribute(cursor, project_id, shares)
        yield from (share.read() for share in shares)


def _rebuild_segments(cursor: Cursor, project_id: int) -> None:
    old = segments.anchor_segment_ids(cursor, project_id)
    for languages, targets in _shares(cursor, project_id):
        for batch in _runs(targets, _CHARACTERS_PER_SEGMENT, 2 * _TARGETS_PER_SHARE):
            _write(cursor, project_id, sorted(batch, key=lambda target: languages[target[0]]), languages)
    new = [own for own in segments.anchor_segment_ids(cursor, project_id) if own not in old]
    segments.drop_parts(cursor, old)
    for first in range(0, len(new) - 1, _SEGMENTS_PER_MERGE):
        merging.merge(cursor, project_id, new[first : first + _SEGMENTS_PER_MERGE])
    segments.begin_change(cursor, project_id)
    segments.drop(cursor, old)


def _distribute(cursor: Cursor, project_id: int, shares: list[_Share]) -> None:
    leading_on = [*imported.aliases(cursor, project_id), *entries.redirects(cursor, project_id).items()]
    redirects = {old.encode(): new.encode() for old, new in leading_on}
    pages_saying: Counter[bytes] = Counter()

    def hand_out() -> None:
        for line, count in pages_saying.items():
            url, _, text = line[2:].partition(b"\t")
            for _hop in range(_MAX_REDIRECTS if url in redirects else 0):
                url = redirects.get(url, url)
            if text:
                shares[zlib.crc32(url) % len(shares)].links.append((url, text, count))
        pages_saying.clear()

    for url, language, is_indexed, packed in versions.all_links(cursor, project_id):
        if is_indexed:
            shares[zlib.crc32(url.encode()) % len(shares)].pages.append((url, language))
            try:
                data, own = link_lines(packed), f"a\t{url}\t".encode()
            except ZstdError:
                continue  # `silkline check` names the page
            lines = data.split(b"\n")
            pages_saying.update([line for line in lines if not line.startswith(own)] if own in data else lines)
        if len(pages_saying) > _LINKS_IN_MEMORY:
            hand_out()
            for share in shares:
                share.spill()
    hand_out()


def _runs(targets: Iterable[Target], characters: int, count: int) -> Iterator[list[Target]]:
    run: list[Target] = []
    size = 0
    for target in targets:
        run.append(target)
        size += len(target[1])
        if size > characters or len(run) == count:
            yield run
            run, size = [], 0
    if run:
        yield run


def _write(cursor: Cursor, project_id: int, targets: list[Target], languages: dict[str, str]) -> None:
    firsts, parts = range(0, len(targets), MAX_BATCH_DOCUMENTS), []
    lengths: list[int] = []
    for first in firsts:
        by_language = itertools.groupby(targets[first : first + MAX_BATCH_DOCUMENTS], lambda own: languages[own[0]])
        bundles = [
            Document.bundle(Field.LINKS, [text for _, text in run], language)
            for language, own in by_language
            for run in _runs(own, _CHARACTERS_PER_BUNDLE, MAX_BATCH_DOCUMENTS)
        ]
        lengths += (length for bundle in bundles for length in bundle.lengths)
        parts.append(invert(bundles))
    doc_values = DocValues.blank(len(targets))
    doc_values["version"][:] = VERSIONS[Stored.INDEX]
    doc_values["url_key"][:] = np.array([short_hash(url) for url, _ in targets], np.uint64)
    doc_values["lengths"][:] = np.reshape(lengths, (-1, len(Field))).T
    writer = segments.SegmentWriter(cursor, holds_links=True)
    writer.add(combine(parts, [np.arange(first, len(targets)) for first in firsts]) if parts[1:] else parts[0])
    writer.finish(project_id, doc_values, [Facets()])
