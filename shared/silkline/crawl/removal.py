"""Takes a page out of a project, and keeps it out."""

from silkline.crawl.preparing import prepare, replace_pages
from silkline.db import Cursor
from silkline.extraction.model import Content
from silkline.frontier.entries import REMOVED
from silkline.pages import store as pages
from silkline.pages import versions
from silkline.pages.store import NOT_FETCHED


def blank_page(cursor: Cursor, project_id: int, url: str) -> bool:
    """Leaves only the page's links, so that the pages behind it stay reachable. Says whether it was indexed."""
    pages.discard(cursor, pages.stop_keeping(cursor, project_id, url))
    page = versions.current(cursor, project_id, url)
    if page is None:
        return False
    stub = prepare(url, Content(links=page.links, withheld=REMOVED), NOT_FETCHED, None, filetype=page.filetype)
    return any(replace_pages(cursor, project_id, [stub], as_history=False).values())
