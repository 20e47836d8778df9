"""Builds the Chalice app from the route tables."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from urllib.parse import unquote

from chalice.app import Chalice, Request, Response

from silkline.accounts import audit
from silkline.engine.installation import Installation
from silkline.errors import ClusterUnavailableError, DatabaseBusyError, SignInError
from silkline.model.options import DEFAULT_PROJECT
from silkline.web import (
    account_routes,
    admin_routes,
    alert_routes,
    change_routes,
    console_routes,
    copy_routes,
    export_routes,
    favourite_pages,
    favourite_routes,
    health_routes,
    insight_routes,
    mcp_routes,
    mending_routes,
    metrics_routes,
    oidc_routes,
    project_api,
    reading_routes,
    search_routes,
    sharing_routes,
    site_routes,
)
from silkline.web.admitting import admit
from silkline.web.context import RequestContext
from silkline.web.entering import ask_to_sign_in
from silkline.web.links import Links
from silkline.web.problems import problem, unlisted
from silkline.web.replies import cross_origin_headers, json_reply
from silkline.web.routing import STATUSES, Route, is_api, status_of

log = logging.getLogger("silkline.web")

# Chalice takes a request with no Content-Type, as most GETs are, for JSON.
_CONTENT_TYPES = [
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "application/json",
    "text/plain",
    "text/ping",
]
_request: ContextVar[Request] = ContextVar("request")


class App(Chalice):
    """Chalice keeps the current request in one attribute, where threads would see each other's."""

    @property
    def current_request(self) -> Request:
        return _request.get()

    @current_request.setter
    def current_request(self, request: Request) -> None:
        _request.set(request)


def openapi_document(context: RequestContext) -> Response:
    from silkline.web.openapi import document

    return json_reply(document(ROUTES, context.links.base_url))


ROUTES = [
    *search_routes.ROUTES,
    *reading_routes.ROUTES,
    *mcp_routes.ROUTES,
    *change_routes.ROUTES,
    *alert_routes.ROUTES,
    *copy_routes.ROUTES,
    *site_routes.ROUTES,
    *account_routes.ROUTES,
    *console_routes.ROUTES,
    *project_api.ROUTES,
    *sharing_routes.ROUTES,
    *admin_routes.ROUTES,
    *metrics_routes.ROUTES,
    *oidc_routes.ROUTES,
    *insight_routes.ROUTES,
    *mending_routes.ROUTES,
    *health_routes.ROUTES,
    *export_routes.ROUTES,
    *favourite_routes.ROUTES,
    *favourite_pages.ROUTES,
    Route("GET", "/api/openapi.json", openapi_document, access="open", cross_origin=True),
]


def create_app(installation: Installation, default_project: str = DEFAULT_PROJECT) -> App:
    """`default_project` is searched when a request names none."""
    app = App("silkline", configure_logs=False, env={})
    app.api.binary_types.append("multipart/form-data")  # or API Gateway would read an uploaded file as UTF-8

    def register(route: Route) -> None:
        def handle(**path_values: str) -> Response:
            context = RequestContext(app.current_request, installation, default_project, route)
            response = _answer(context, {name: unquote(value) for name, value in path_values.items()})
            if route.cross_origin:
                allowed = installation.settings.server.allowed_origins
                response.headers.update(cross_origin_headers(allowed, context.request.headers.get("origin")))
            if context.caller.is_known:
                response.headers.setdefault("Cache-Control", "private, no-store")
            if context.caller.needs_cookie:
                response.headers["Set-Cookie"] = context.caller.cookie(context.links.base_url)
            return response

        methods = route.methods.replace("GET", "GET HEAD").split()
        app.route(route.path, methods=methods, content_types=_CONTENT_TYPES, name=route.view.__name__)(handle)

    def refuse_unlisted(request: Request | None, respond: Callable[[Request | None], Response]) -> Response:
        if request is None:
            return respond(request)
        links = Links.of(request, installation.settings.server)
        # Not `app.routes[...]`: it is a defaultdict, which would keep every path that is tried.
        if request.method not in (methods := app.routes.get(request.path, {})):
            return unlisted(links, methods)
        response = respond(request)
        if response.status_code == 415:  # Chalice's own refusal, in its own shape
            return problem(links, 415, f"the Content-Type must be one of {', '.join(_CONTENT_TYPES)}")
        return response

    for route in ROUTES:
        register(route)
    app.register_middleware(refuse_unlisted, "http")
    return app


def _problem(context: RequestContext, status: int, message: str) -> Response:
    # Only parameters that were read already: reading them may be what failed.
    query = context.params.text("q") if "params" in vars(context) else ""
    return problem(context.links, status, message, query)


def _answer(context: RequestContext, path_values: dict[str, str]) -> Response:
    try:
        admit(context, path_values)
        actor = context.user.name if context.route.access in ("account", "admin") else "a visitor"
        with audit.acting("api" if is_api(context.route.path) else "console", actor):
            return context.route.view(context, **path_values)
    except DatabaseBusyError as error:
        log.warning("%s", error)
        response = _problem(context, 503, "the database is waking up or very busy: please try again in a few seconds")
        response.headers["Retry-After"] = "5"
    except ClusterUnavailableError as error:
        log.warning("%s", error)  # it names the nodes, which is not for visitors
        response = _problem(
            context, 503, "search is unavailable, since OpenSearch is not answering: please try again later"
        )
        response.headers["Retry-After"] = "5"
    except tuple(STATUSES) as error:
        if isinstance(error, SignInError) and not is_api(context.route.path):
            return ask_to_sign_in(context, path_values)
        response = _problem(context, status_of(error), str(error))
        if isinstance(error, SignInError):
            response.headers["WWW-Authenticate"] = "Bearer"
    except Exception:
        log.exception("%s %s failed", context.request.method, context.route.path)
        response = _problem(context, 500, "something went wrong on our side: please try again in a moment")
    return response
