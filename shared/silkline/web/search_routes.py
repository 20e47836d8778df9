"""The search page, the search API, the health check and the static files."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chalice.app import Response

from silkline.errors import NotFoundError, SilklineError
from silkline.results import SearchResults
from silkline.web.call import Call, json_reply, reply

log = logging.getLogger("silkline.web")

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE_LINKS = 7


def search_page(call: Call) -> Response:
    query = call.text("q").strip()
    kept = {name: call.text(name) for name in ("project", "rank", "match") if call.text(name)}
    if not query:
        return call.page("home.html", query="", kept=kept, index=call.engine.status(call.project))
    size = call.installation.settings.search.results
    number = max(call.number("page") or 1, 1)
    found = _search(call, query, limit=size, offset=(number - 1) * size)
    last = math.ceil(found.total / size)
    first = max(min(number - _PAGE_LINKS // 2, last - _PAGE_LINKS + 1), 1)
    return call.page(
        "results.html",
        query=query,
        kept=kept,
        found=found,
        index=None if found.total else call.engine.status(call.project),
        number=number,
        first_rank=(number - 1) * size + 1,
        last_page=last,
        page_numbers=range(first, min(first + _PAGE_LINKS - 1, last) + 1),
    )


def search_api(call: Call) -> Response:
    found = _search(call, call.text("q"), limit=call.number("limit"), offset=call.number("offset") or 0)
    return json_reply(found)


def _search(call: Call, query: str, *, limit: int | None, offset: int) -> SearchResults:
    choices: dict[str, Any] = {name: call.text(name).lower() for name in ("rank", "match") if call.text(name)}
    return call.engine.search(query, project=call.project, limit=limit, offset=offset, **choices)


def health(call: Call) -> Response:
    try:
        with call.installation.database.snapshot() as cursor:
            cursor.execute("SELECT 1")
    except SilklineError as error:
        log.error("health check: %s", error)
        return json_reply({"status": "database unavailable"}, 503)
    return json_reply({"status": "ok"})


def static_file(call: Call, name: str) -> Response:
    if name not in _STATIC:
        raise NotFoundError("there is no such page")
    path = _STATIC[name]
    content_type = f"{_STATIC_TYPES[path.suffix]}; charset=utf-8"
    return reply(path.read_text(encoding="utf-8"), content_type, Cache_Control="max-age=3600")


ROUTES: list[tuple[str, list[str], Callable[..., Response]]] = [
    ("/", ["GET", "POST"], search_page),
    ("/api/search", ["GET"], search_api),
    ("/healthz", ["GET"], health),
    ("/static/{name}", ["GET"], static_file),
]
