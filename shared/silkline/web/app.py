"""Builds the Chalice app from the route tables."""

import logging
from contextvars import ContextVar
from urllib.parse import unquote

from chalice.app import Chalice, Request, Response

from silkline.engine.installation import Installation
from silkline.errors import DatabaseBusyError, SignInError
from silkline.model.options import DEFAULT_PROJECT
from silkline.web import (
    account_routes,
    console_routes,
    copy_routes,
    export_routes,
    favourite_routes,
    project_api,
    search_routes,
    site_routes,
)
from silkline.web.context import RequestContext, json_reply
from silkline.web.routing import STATUSES, Route, status_of

log = logging.getLogger("silkline.web")

# Chalice takes a request with no Content-Type, as most GETs are, for JSON.
_CONTENT_TYPES = [
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "application/json",
    "text/plain",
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

    return json_reply(document(ROUTES, context.base_url))


ROUTES = [
    *search_routes.ROUTES,
    *copy_routes.ROUTES,
    *site_routes.ROUTES,
    *account_routes.ROUTES,
    *console_routes.ROUTES,
    *project_api.ROUTES,
    *export_routes.ROUTES,
    *favourite_routes.ROUTES,
    Route("GET", "/api/openapi.json", openapi_document, access="open", cross_origin=True),
]


def create_app(installation: Installation, default_project: str = DEFAULT_PROJECT) -> App:
    app = App("silkline", configure_logs=False, env={})
    app.api.binary_types.append("multipart/form-data")  # or API Gateway would read an uploaded file as UTF-8

    def register(route: Route) -> None:
        def handle(**path_values: str) -> Response:
            context = RequestContext(app.current_request, installation, default_project, route)
            response = _answer(context, {name: unquote(value) for name, value in path_values.items()})
            if route.cross_origin:
                response.headers.update(context.cross_origin_headers())
            if context.caller.is_known:
                response.headers.setdefault("Cache-Control", "private, no-store")
            if context.caller.needs_cookie:
                response.headers["Set-Cookie"] = context.caller.cookie(secure=context.base_url.startswith("https:"))
            return response

        methods = route.methods.replace("GET", "GET HEAD").split()
        app.route(route.path, methods=methods, content_types=_CONTENT_TYPES, name=route.view.__name__)(handle)

    for route in ROUTES:
        register(route)
    return app


def _admit(context: RequestContext) -> None:
    access = context.route.access
    if access == "account" or (access == "search" and not context.installation.settings.accounts.public_search):
        context.user  # noqa: B018 - raises for a stranger
    # A posted search changes nothing, and other sites' search boxes may send it.
    if context.request.method not in ("GET", "HEAD") and access != "search":
        if not context.is_api:
            context.caller.check_form(context.form.fields.get("form_token", ""))
        elif context.caller.bearer is None:
            raise SignInError("a change through the API needs an API token, sent as `Authorization: Bearer`")


def _answer(context: RequestContext, path_values: dict[str, str]) -> Response:
    try:
        _admit(context)
        return context.route.view(context, **path_values)
    except DatabaseBusyError as error:
        log.warning("%s", error)
        response = context.problem(503, "the database is waking up or very busy: please try again in a few seconds")
        response.headers["Retry-After"] = "5"
    except tuple(STATUSES) as error:
        if isinstance(error, SignInError) and not context.is_api:
            return account_routes.ask_to_sign_in(context, path_values)
        response = context.problem(status_of(error), str(error))
        if isinstance(error, SignInError):
            response.headers["WWW-Authenticate"] = "Bearer"
    except Exception:
        log.exception("%s %s failed", context.request.method, context.route.path)
        response = context.problem(500, "something went wrong on our side: please try again in a moment")
    return response
