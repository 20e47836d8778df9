"""One HTTP request as a view sees it, and the replies that it can give."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode, urljoin

import jinja2
from chalice.app import Request, Response

from silkline.accounts.users import User
from silkline.config.values import yes_or_no
from silkline.engine.api import Engine, engine_for
from silkline.engine.installation import Installation
from silkline.errors import SignInError, UsageError
from silkline.model.results import pieces
from silkline.util.cleaning import clean_text
from silkline.web import bodies
from silkline.web.routing import STATUSES, Route, status_of
from silkline.web.sessions import Caller

HTML = "text/html; charset=utf-8"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@dataclass(frozen=True)
class RequestContext:
    request: Request
    installation: Installation
    default_project: str
    route: Route

    @cached_property
    def caller(self) -> Caller:
        return Caller(self.request, self.installation)

    @property
    def user(self) -> User:
        if self.caller.user is None:
            raise SignInError("this needs an account: sign in, or send an API token as `Authorization: Bearer`")
        return self.caller.user

    @property
    def address(self) -> str:
        return str(self.request.context.get("identity", {}).get("sourceIp", ""))

    @property
    def is_api(self) -> bool:
        return self.route.path.startswith("/api/") or self.route.path == "/healthz"

    @property
    def engine(self) -> Engine:
        return engine_for(self.installation, self.caller.user)

    @cached_property
    def form(self) -> bodies.Form:
        return (
            bodies.read_form(self.request) if self.request.method == "POST" and not self.is_api else bodies.Form({}, {})
        )

    @property
    def body(self) -> dict[str, Any]:
        assert self.route.body is not None
        return bodies.read_json(self.request, self.route.body)

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The query string, and over it a posted form."""
        return {**dict((self.request.query_params or {}).items()), **self.form.fields}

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
        kept = {name: value for name, value in query.items() if value or value == 0}
        return (
            self._root
            + quote(path.removeprefix("/"), errors="replace")
            + ("?" + urlencode(kept, errors="replace") if kept else "")
        )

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
        usual: dict[str, object] = {
            "query": "",
            "kept": {},
            "user": self.caller.user,
            "form_token": self.caller.form_token,
        }
        usual["typed"] = self.parameters
        return reply(self.render(template, **usual | values), HTML, status)

    def form_page(self, act: Callable[[], Response], show: Callable[[int, str | None], Response]) -> Response:
        """Shows a form, or acts on it. After a mistake it is shown again with what was typed."""
        if self.request.method != "POST":
            return show(200, None)
        try:
            return act()
        except tuple(STATUSES) as error:
            return show(status_of(error), str(error))

    def redirect(self, path: str, **query: object) -> Response:
        return reply("", "text/plain", 303, Location=self.link(path, **query))

    def problem(self, status: int, message: str) -> Response:
        """Asks the database nothing, since that may be the problem."""
        if self.is_api:
            return json_reply({"error": message}, status)
        query = vars(self).get("parameters", {}).get("q", "")
        return reply(self.render("problem.html", message=message, query=query, kept={}), HTML, status)


def reply(body: str, content_type: str, status: int = 200, **headers: str) -> Response:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(body, {**_HEADERS, "Content-Type": content_type, **named}, status)


def json_reply(value: object, status: int = 200) -> Response:
    return reply(json.dumps(value, default=vars), "application/json", status)


def attachment(file_name: str) -> str:
    return f"attachment; filename*=UTF-8''{quote(file_name)}"


def row_id(text: str) -> int:
    """No row has the id 0."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0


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
    environment.filters["when"] = lambda stamp: f"{stamp[:10]} {stamp[11:16]} UTC"
    environment.filters["sentence"] = lambda text: f"{text[:1].upper()}{text[1:]}."
    environment.tests["web_address"] = lambda url: url.startswith(("http://", "https://"))
    return environment
