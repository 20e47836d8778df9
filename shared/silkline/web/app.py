"""Builds the Chalice app from the route tables."""

import logging
from contextvars import ContextVar

from chalice.app import Chalice, Request, Response

from silkline.engine.installation import Installation
from silkline.errors import DatabaseBusyError, NotFoundError, UsageError
from silkline.options import DEFAULT_PROJECT
from silkline.web import copy_routes, search_routes, site_routes
from silkline.web.call import Call, json_reply
from silkline.web.routing import Route, View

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


def openapi_document(call: Call) -> Response:
    from silkline.web.openapi import document

    return json_reply(document(ROUTES, call.base_url))


ROUTES = [
    *search_routes.ROUTES,
    *copy_routes.ROUTES,
    *site_routes.ROUTES,
    Route("GET", "/api/openapi.json", openapi_document, cross_origin=True),
]


def create_app(installation: Installation, default_project: str = DEFAULT_PROJECT) -> App:
    app = App("silkline", configure_logs=False, env={})

    def register(route: Route) -> None:
        def handle(**path_values: str) -> Response:
            call = Call(app.current_request, installation, default_project)
            response = _answer(route.view, call, path_values)
            if route.cross_origin:
                response.headers.update(call.cross_origin_headers())
            return response

        methods = route.methods.replace("GET", "GET HEAD").split()
        app.route(route.path, methods=methods, content_types=_CONTENT_TYPES, name=route.view.__name__)(handle)

    for route in ROUTES:
        register(route)
    return app


def _answer(view: View, call: Call, path_values: dict[str, str]) -> Response:
    try:
        return view(call, **path_values)
    except UsageError as error:
        return call.problem(400, str(error))
    except NotFoundError as error:
        return call.problem(404, str(error))
    except DatabaseBusyError as error:
        log.warning("%s", error)
        busy = call.problem(503, "the database is waking up or very busy: please try again in a few seconds")
        busy.headers["Retry-After"] = "5"
        return busy
    except Exception:
        log.exception("%s %s failed", call.request.method, call.request.context["resourcePath"])
        return call.problem(500, "something went wrong on our side: please try again in a moment")
