"""The health check and the static files."""

import logging
from dataclasses import dataclass
from pathlib import Path

from chalice.app import Response

from silkline.errors import NotFoundError, SilklineError
from silkline.web.context import RequestContext
from silkline.web.replies import json_reply, reply
from silkline.web.routing import Route

log = logging.getLogger("silkline.web")

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Health:
    status: str


def health(context: RequestContext) -> Response:
    """Whether the database answers."""
    try:
        with context.installation.database.snapshot() as cursor:
            cursor.execute("SELECT 1")
    except SilklineError as error:
        log.error("health check: %s", error)
        return json_reply({"status": "database unavailable", "error": "the database is unavailable"}, 503)
    return json_reply(Health("ok"))


def static_file(context: RequestContext, name: str) -> Response:
    if name not in _STATIC:
        raise NotFoundError("there is no such page")
    path = _STATIC[name]
    return reply(
        path.read_text(encoding="utf-8"),
        f"{_STATIC_TYPES[path.suffix]}; charset=utf-8",
        Cache_Control="max-age=3600",
        Access_Control_Allow_Origin="*",  # embed.js imports a module, which browsers ask for with CORS
    )


def robots_txt(context: RequestContext) -> Response:
    return reply("User-agent: *\nDisallow: /\n", "text/plain")


ROUTES = [
    Route("GET", "/healthz", health, gives=Health, access="open"),
    Route("GET", "/static/{name}", static_file, access="open"),
    Route("GET", "/robots.txt", robots_txt, access="open"),
]
