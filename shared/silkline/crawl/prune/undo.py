"""Brings back the versions that a crawl replaced or removed, and takes out the pages that it added."""

from silkline.config import Settings
from silkline.db import Cursor
from silkline.db.locks import Lock, lock
from silkline.frontier import crawls, entries, tasks
from silkline.index.cluster import indexes
from silkline.indexing.anchor_text import rebuild_anchor_text
from silkline.indexing.faceting import Definitions
from silkline.indexing.indexer import index_backlog
from silkline.indexing.preparing import PreparedPage, replace_pages
from silkline.indexing.reindexing import read_again
from silkline.pages import changes, versions
from silkline.pages.store import NewPage
from silkline.pages.versions import Version
from silkline.projects import access

TASK = "undo"
RESTORED = f"{entries.OLDER_VERSION}, since `silkline undo` brought it back"
_PAGES_PER_TASK = 100


def undo_some(cursor: Cursor, settings: Settings, project_id: int, crawl_id: int) -> None:
    """One task's share. It queues the next, so an undo that is broken off goes on with any worker."""
    crawl, former = crawls.get(cursor, crawl_id), changes.take_former(cursor, crawl_id, _PAGES_PER_TASK)
    if crawl is None or not former:
        lock(cursor, Lock.MERGE, project_id)
        # In OpenSearch a page's anchor text is a part of the page, so the pages come first.
        if indexes.of(cursor, project_id) and index_backlog(cursor, project_id):
            tasks.add(cursor, project_id, TASK, [crawl_id])
        else:
            rebuild_anchor_text(cursor, project_id)
        return
    urls = [change.url for change in former]
    condition = "project_id = %s AND url = ANY(%s::text[]) AND retired_at IS NULL AND fetched_at > %s FOR UPDATE"
    later = {page.url for page in versions.select(cursor, condition, project_id, urls, crawl.finished_at)}
    left_alone = later | access.removed_among(cursor, project_id, urls)
    wanted = [change for change in former if change.url not in left_alone]
    definitions = Definitions.of(cursor, project_id)
    restored = [_prepare(cursor, settings, definitions, change.page) for change in wanted if change.page]
    added = [change.url for change in wanted if not change.page]
    replace_pages(cursor, project_id, restored, added)
    changes.postdate_in_history(cursor, project_id, [prepared.page.url for prepared in restored])
    entries.record_answers(cursor, project_id, {prepared.page.url: {"reason": RESTORED} for prepared in restored})
    added_ids = [entry.id for entry in entries.by_urls(cursor, project_id, added).values()]
    entries.mark_skipped(cursor, added_ids, "the crawl that added it was undone")
    tasks.add(cursor, project_id, TASK, [crawl_id])


def _prepare(cursor: Cursor, settings: Settings, definitions: Definitions, page: NewPage) -> PreparedPage:
    if page.withheld or page.fetched_at is None:
        return PreparedPage(page, None)
    changes.put_body_back(cursor, page)
    own = (page.url, page.filetype, None, page.title, page.description, page.language, page.day, page.fetched_at)
    version = Version(0, *own, page.text, page.frame_ends, page.links, None, page.edition)
    return read_again(cursor, version, settings).with_facets(definitions.renewed(cursor, page, page.facets, settings))
