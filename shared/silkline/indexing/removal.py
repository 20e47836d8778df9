"""Takes a page out of a project, and keeps it out."""

from silkline.db import Cursor
from silkline.extraction.model import Content
from silkline.frontier.entries import REMOVED
from silkline.indexing.preparing import prepare, replace_pages
from silkline.pages import changes, versions
from silkline.pages import store as pages
from silkline.pages.store import NOT_FETCHED


def blank_page(cursor: Cursor, project_id: int, url: str) -> bool:
    """Leaves only the page's links, so that the pages behind it stay reachable. Says whether it was indexed."""
    changes.erase(cursor, project_id, url)  # first, to wait for a closing crawl that is making its staged change
    pages.discard(cursor, pages.stop_keeping(cursor, project_id, url))
    page = versions.current(cursor, project_id, url)
    if page is None:
        return False
    stub = prepare(url, Content(links=page.links, withheld=REMOVED), NOT_FETCHED, None, filetype=page.filetype)
    was_indexed = replace_pages(cursor, project_id, [stub], as_history=False)
    changes.erase(cursor, project_id, url)  # that crawl has since kept the former version
    return any(was_indexed.values())
