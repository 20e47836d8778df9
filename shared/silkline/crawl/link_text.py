"""Indexes the text of links under the pages that they point to. It arrives too late for those pages' own segments."""

import itertools
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from silkline.analysis.document import Document, Field, Label
from silkline.analysis.likeness import short_hash
from silkline.compression import decompress
from silkline.db import Cursor
from silkline.frontier import entries
from silkline.index import segments
from silkline.index.postings import MAX_BATCH_DOCUMENTS, combine, invert
from silkline.pages import versions

# Larger projects take several passes, each for a share of the targets, so that memory stays flat.
_TARGETS_PER_PASS = 50_000
_MAX_CHARACTERS_PER_TARGET = 20_000
_CHARACTERS_PER_SEGMENT = 12_000_000
_CHARACTERS_PER_BUNDLE = 100_000
_MAX_REPEATS = 4

Target = tuple[str, str]  # a URL, and what links say of it


def rebuild_link_text(cursor: Cursor, project_id: int) -> None:
    """Hold the project's merge lock."""
    old = segments.link_segment_ids(cursor, project_id)
    languages = versions.indexed_languages(cursor, project_id)
    redirects = entries.redirects(cursor, project_id)
    passes = len(languages) // _TARGETS_PER_PASS + 1
    for share in range(passes):
        incoming = _incoming(cursor, project_id, languages, redirects, share, passes)
        for batch in _runs(incoming, _CHARACTERS_PER_SEGMENT, _TARGETS_PER_PASS):
            _write(cursor, project_id, sorted(batch, key=lambda target: languages[target[0]]), languages)
    segments.drop_parts(cursor, old)
    segments.begin_change(cursor, project_id)
    segments.drop(cursor, old)


def _incoming(
    cursor: Cursor, project_id: int, targets: dict[str, str], redirects: dict[str, str], share: int, passes: int
) -> Iterator[Target]:
    def destination(url: str) -> str:
        return redirects.get(redirects.get(url, url), redirects.get(url, url))

    wanted = {
        url.encode(): target
        for url in (*targets, *redirects)
        if (target := destination(url)) in targets and zlib.crc32(target.encode()) % passes == share
    }
    pages_saying: Counter[bytes] = Counter()
    for _, url, is_indexed, packed in versions.all_links(cursor, project_id):
        if is_indexed:
            own = f"a\t{url}\t".encode()
            lines = decompress(packed).split(b"\n")
            if passes > 1:
                lines = [line for line in lines if line[2:].partition(b"\t")[0] in wanted]
            pages_saying.update([line for line in lines if not line.startswith(own)])
    texts: defaultdict[str, list[bytes]] = defaultdict(list)
    for line, count in pages_saying.most_common():
        address, _, text = line[2:].partition(b"\t")
        if text and address in wanted:
            # A menu on a thousand pages says little more than on ten.
            texts[wanted[address]] += [text] * min(count.bit_length(), _MAX_REPEATS)
    del pages_saying
    for url, said in texts.items():
        yield url, b" ".join(said).decode()[:_MAX_CHARACTERS_PER_TARGET]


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
    roster = np.zeros(len(targets), segments.ROSTER)
    roster["url_key"] = np.array([short_hash(url) for url, _ in targets], np.uint64)
    roster["lengths"] = np.reshape(lengths, (-1, len(Field)))
    writer = segments.SegmentWriter(cursor, holds_links=True)
    writer.add(combine(parts, [np.arange(first, len(targets)) for first in firsts]) if parts[1:] else parts[0])
    writer.finish(project_id, roster, [Label()])
