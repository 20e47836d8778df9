"""Indexes the text of links under the pages that they point to. It arrives too late for those pages' own segments."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator

from silkline.analysis.document import Document, Field, Label, Traits
from silkline.analysis.likeness import short_hash
from silkline.compression import decompress
from silkline.db import Cursor
from silkline.frontier import entries
from silkline.index import segments
from silkline.index.postings import MAX_BATCH_DOCUMENTS, invert
from silkline.pages import versions

# Larger projects take several passes, each for a share of the targets, so that memory stays flat.
_TARGETS_PER_PASS = 50_000
_MAX_CHARACTERS_PER_TARGET = 20_000
_CHARACTERS_PER_SEGMENT = 12_000_000
_MAX_REPEATS = 4


def rebuild_link_text(cursor: Cursor, project_id: int) -> None:
    """Hold the project's merge lock."""
    old = segments.link_segment_ids(cursor, project_id)
    languages = versions.indexed_languages(cursor, project_id)
    redirects = entries.redirects(cursor, project_id)
    passes = len(languages) // _TARGETS_PER_PASS + 1
    batch: dict[int, Document] = {}
    size = 0
    for share in range(passes):
        for url, text in _incoming(cursor, project_id, languages, redirects, share, passes):
            traits = Traits(Label(language=languages[url]), url_key=short_hash(url))
            batch[len(batch)] = Document.of({Field.LINKS: text}, traits)[0]
            size += len(text)
            if size > _CHARACTERS_PER_SEGMENT or len(batch) == MAX_BATCH_DOCUMENTS:
                _write(cursor, project_id, batch)
                batch, size = {}, 0
    if batch:
        _write(cursor, project_id, batch)
    segments.drop_parts(cursor, old)
    segments.begin_change(cursor, project_id)
    segments.drop(cursor, old)


def _incoming(
    cursor: Cursor, project_id: int, targets: dict[str, str], redirects: dict[str, str], share: int, passes: int
) -> Iterator[tuple[str, str]]:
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


def _write(cursor: Cursor, project_id: int, documents: dict[int, Document]) -> None:
    writer = segments.SegmentWriter(cursor, holds_links=True)
    writer.add(invert(list(documents.values())))
    writer.finish(project_id, *segments.roster_of(documents))
