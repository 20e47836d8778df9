"""Builds the Chalice app from the route tables."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

from chalice.app import Chalice, Request, Response

from silkline.engine.installation import Installation
from silkline.errors import DatabaseBusyError, NotFoundError, UsageError
from silkline.options import DEFAULT_PROJECT
from silkline.web import copy_routes, search_routes
from silkline.web.call import Call

log = logging.getLogger("silkline.web")

View = Callable[..., Response]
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


def create_app(installation: Installation, default_project: str = DEFAULT_PROJECT) -> App:
    app = App("silkline", configure_logs=False, env={})

    def register(path: str, methods: list[str], view: View) -> None:
        def handle(**path_values: str) -> Response:
            return _answer(view, Call(app.current_request, installation, default_project), path_values)

        with_head = [*methods, "HEAD"] if "GET" in methods else methods
        app.route(path, methods=with_head, content_types=_CONTENT_TYPES, name=view.__name__)(handle)

    for route in (*search_routes.ROUTES, *copy_routes.ROUTES):
        register(*route)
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
