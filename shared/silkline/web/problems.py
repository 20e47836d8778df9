"""Error replies: JSON for the API, and a page elsewhere. They ask the database nothing, since it may be the problem."""

from collections.abc import Collection

from chalice.app import Response

from silkline.web.links import Links
from silkline.web.rendering import render
from silkline.web.replies import HTML, json_reply, reply
from silkline.web.routing import is_api


def problem(links: Links, status: int, message: str, query: str = "") -> Response:
    """`query` stays in the page's search box."""
    if is_api(links.request.path):
        return json_reply({"error": message}, status)
    return reply(render("problem.html", links, message=message, query=query, kept={}), HTML, status)


def unlisted(links: Links, methods: Collection[str]) -> Response:
    """The reply to a request that no route takes. `methods` are those that its path does take."""
    if not methods:
        is_json = is_api(links.request.path)
        return problem(
            links, 404, "there is no such route: see api/openapi.json" if is_json else "there is no such page"
        )
    allowed = ", ".join(methods)
    response = problem(links, 405, f"this address does not take {links.request.method[:20]}: use one of {allowed}")
    response.headers["Allow"] = allowed
    return response
