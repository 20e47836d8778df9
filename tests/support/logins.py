"""Sites that want a login, and downloads from them."""

import base64

from silkline.engine import downloading
from tests.support.site import html, reply


def members_only(text="everywhere classified", links=(), login="ann:hunter2"):
    def route(handler):
        is_member = handler.headers["Authorization"] == f"Basic {base64.b64encode(login.encode()).decode()}"
        (reply(html(text, links)) if is_member else reply("", 401))(handler)

    return route


def download(silk, url, **options):
    """The operator's. Gives the HTML of its pages."""
    crawl_id = downloading.begin(silk.installation, detached=False, urls=[url], delay=0, **options).crawl_id
    silk.finish(crawl_id)
    pages = downloading.pages_of(lambda after: downloading.part(silk.installation, crawl_id, after), {})
    return "".join(page.body.decode() for page in pages)
