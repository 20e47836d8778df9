"""The cached copy of a page, served so that nothing in it can run or load."""

from chalice.app import Response

from silkline.engine import rights
from silkline.errors import NotFoundError
from silkline.web.context import RequestContext
from silkline.web.rendering import render
from silkline.web.replies import HTML, reply
from silkline.web.routing import Route

# A sandbox has no scripts, forms, automatic refresh or access to our origin.
_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
# Larger pages are shown as text: a Lambda's reply holds 6 MB, and rewriting HTML is slow.
_MAX_HTML_BYTES = 2 << 20
_MAX_TEXT_LENGTH = 700_000


def cached_copy(context: RequestContext) -> Response:
    from silkline.corpus.copies import browsable
    from silkline.pages import versions

    url, user = context.params.text("url"), context.caller.user
    with context.installation.database.snapshot() as cursor:
        project = rights.readable(cursor, user, context.project)
        page = None if project is None or "\0" in url else versions.current(cursor, project.id, url)
        if page is None or page.withheld:
            raise NotFoundError("there is no cached copy of that page")
        raw = versions.body(cursor, page.edition) if page.filetype == "html" else None
    markup = None
    if raw is not None and len(raw) <= _MAX_HTML_BYTES:
        copy = browsable(raw, page.edition.content_type, page.url, lambda _: None)
        # The policy is the defence. This is for a browser or proxy that drops it.
        for active in copy.select("script, iframe, frame, object, embed, link, meta[http-equiv]"):
            active.decompose()
        for element in copy.find_all():
            element.attrs = {name: value for name, value in element.attrs.items() if not name.startswith("on")}
        markup = copy.decode()
    body = render("cached.html", context.links, page=page, markup=markup, text=page.text[:_MAX_TEXT_LENGTH])
    return reply(body, HTML, Content_Security_Policy=_POLICY, X_Robots_Tag="noindex")


ROUTES = [Route("GET", "/cached", cached_copy, access="search")]
