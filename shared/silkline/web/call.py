"""One HTTP request as a view sees it, and the replies that it can give."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urljoin

import jinja2
from chalice.app import Request, Response

from silkline.cleaning import clean_text
from silkline.config.values import yes_or_no
from silkline.engine.api import Engine
from silkline.engine.installation import Installation
from silkline.errors import UsageError
from silkline.results import pieces

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@dataclass(frozen=True)
class Call:
    request: Request
    installation: Installation
    default_project: str

    @property
    def engine(self) -> Engine:
        return Engine(self.installation)

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The query string, and over it a posted form."""
        found = dict((self.request.query_params or {}).items())
        return {**found, **_form(self.request)} if self.request.method == "POST" else found

    @property
    def project(self) -> str:
        return self.text("project") or self.default_project

    def text(self, name: str) -> str:
        return self.parameters.get(name, "")

    def number(self, name: str) -> int | None:
        text = self.text(name).strip()
        if text and not (text.isascii() and text.isdigit() and len(text) < 10):
            raise UsageError(f"{name} is {text[:40]!r}: it must be a whole number")
        return int(text) if text else None

    def switch(self, name: str, *, default: bool = False) -> bool:
        try:
            return yes_or_no(self.text(name)) if self.text(name) else default
        except ValueError:
            raise UsageError(f"{name} is {self.text(name)[:40]!r}: it must be true or false") from None

    @property
    def base_url(self) -> str:
        """The front page's address. Unless it is a setting it is the client's word, so it is for that client alone."""
        if public_url := self.installation.settings.server.public_url:
            return public_url
        headers = self.request.headers
        scheme = "https" if headers.get("x-forwarded-proto") == "https" else "http"
        return urljoin(f"{scheme}://{headers.get('host', 'localhost')}{self._asked}", self._root)

    def cross_origin_headers(self) -> dict[str, str]:
        """Never with credentials, so another site reads only what a stranger may."""
        allowed, origin = self.installation.settings.server.allowed_origins, self.request.headers.get("origin")
        if "*" in allowed:
            return {"Access-Control-Allow-Origin": "*"}
        return {"Vary": "Origin"} | ({"Access-Control-Allow-Origin": str(origin)} if origin in allowed else {})

    def link(self, path: str, **query: object) -> str:
        """A relative link, which holds under API Gateway's stage, a custom domain or a proxy's prefix."""
        kept = {name: value for name, value in query.items() if value not in (None, "")}
        return self._root + path.removeprefix("/") + ("?" + urlencode(kept, errors="replace") if kept else "")

    @property
    def _asked(self) -> str:
        return str(self.request.context.get("path", self.request.context["resourcePath"]))

    @cached_property
    def _root(self) -> str:
        route, asked = str(self.request.context["resourcePath"]), self._asked
        if route == "/":
            # API Gateway serves /stage as well as /stage/.
            return "./" if asked.endswith("/") else f"./{asked.rpartition('/')[2]}/"
        return "../" * (route.count("/") - 1 + asked.endswith("/")) or "./"

    def render(self, template: str, **values: object) -> str:
        return _templates().get_template(template).render(link=self.link, **values)

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        return reply(self.render(template, **{"query": "", "kept": {}, **values}), "text/html; charset=utf-8", status)

    def problem(self, status: int, message: str) -> Response:
        route = self.request.context["resourcePath"]
        if route.startswith("/api/") or route == "/healthz":
            return json_reply({"error": message}, status)
        return self.page("problem.html", status, message=message, query=self.text("q"))


def reply(body: str, content_type: str, status: int = 200, **headers: str) -> Response:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(body, {**_HEADERS, "Content-Type": content_type, **named}, status)


def json_reply(value: object, status: int = 200) -> Response:
    return reply(json.dumps(value, default=vars), "application/json", status)


def _form(request: Request) -> dict[str, str]:
    body = request.raw_body if isinstance(request.raw_body, bytes) else request.raw_body.encode()
    content_type = request.headers.get("content-type", "")
    if not content_type.startswith("multipart/"):
        return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    from email import message_from_bytes, policy

    message: Any = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
    return {
        part.get_param("name", "", "content-disposition"): (part.get_payload(decode=True) or b"").decode(
            errors="replace"
        )
        for part in message.iter_parts()
    }


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["pieces"] = pieces
    environment.filters["number"] = "{:,}".format
    environment.filters["counted"] = lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}"
    environment.filters["readable"] = lambda url: clean_text(unquote(url)).removeprefix("https://")
    environment.tests["web_address"] = lambda url: url.startswith(("http://", "https://"))
    return environment
