"""The seam between the queue of changes and the index that takes them."""

from collections.abc import Collection, Mapping
from typing import Protocol

from silkline.analysis.document import Document
from silkline.db import Cursor
from silkline.index import segments
from silkline.index.cluster import indexes
from silkline.index.doc_values import DocValues
from silkline.index.postings import invert_in_parts


class IndexWriter(Protocol):
    def write(self, cursor: Cursor, project_id: int, added: Mapping[int, Document], dropped: Collection[int]) -> None:
        """Both go by page id. The changes leave the queue if the cursor's transaction commits, else they come again."""


def writers_of(cursor: Cursor, project_id: int) -> list[IndexWriter]:
    """Two while the project moves. Hold its manifest lock."""
    if not (in_cluster := indexes.of(cursor, project_id)):
        return [EmbeddedWriter()]
    from silkline.index.cluster.rows import ClusterWriter

    writers: list[IndexWriter] = [ClusterWriter(own.id) for own in in_cluster]
    return [EmbeddedWriter(), *writers] if indexes.has_embedded(in_cluster) else writers


def documents(cursor: Cursor, project_id: int) -> int:
    """The pages that a search can find."""
    if live := indexes.live(cursor, project_id):
        return live.documents
    return sum(summary.live_documents for summary in segments.summaries(cursor, project_id))


class EmbeddedWriter:
    """Makes one segment of each batch."""

    def write(self, cursor: Cursor, project_id: int, added: Mapping[int, Document], dropped: Collection[int]) -> None:
        if dropped:
            segments.delete_pages(cursor, project_id, list(dropped))
        if added:
            writer = segments.SegmentWriter(cursor)
            for postings in invert_in_parts(list(added.values())):
                writer.add(postings)
            writer.finish(project_id, *DocValues.of(added))
