"""The OpenAPI document, written from the route table and the types of the replies."""

import dataclasses
import inspect
import re
import types
import typing
from collections.abc import Iterable
from typing import Any

from silkline.model.options import MATCHES, MAX_LIMIT, RANKS, SORTS
from silkline.query.parsing import MAX_LENGTH
from silkline.version import VERSION
from silkline.web.bodies import required
from silkline.web.routing import Route

Json = dict[str, Any]

_TOO_COSTLY = "The search passed its deadline, [limits] search_seconds, or would take too much memory"
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}


def _value(kind: str, description: str, **more: object) -> Json:
    return {"type": kind, "description": description, **more}


PARAMETERS: dict[str, Json] = {
    "q": _value(
        "string", "The query, of at most [limits] query_clauses words, phrases and filters", maxLength=MAX_LENGTH
    ),
    "project": _value("string", "The project's name, several with commas between, or * for all"),
    "rank": _value("string", "The ranking", enum=RANKS),
    "match": _value("string", "Whether a page needs every word", enum=MATCHES),
    "sort": _value("string", "The order of the results", enum=SORTS),
    "limit": _value("integer", "Results to give", minimum=0, maximum=MAX_LIMIT),
    "offset": _value("integer", "Results to skip", minimum=0, maximum=999_999_999),
    "site": _value("string", "Only this site and its subdomains"),
    "lang": _value("string", "Only this language"),
    "filetype": _value("string", "Only this type: html, pdf or txt"),
    "facets": _value("boolean", "Count the results by site, language and type"),
    "explain": _value("boolean", "Say why each page scored as it did"),
    "run": _value("integer", "The run's number", minimum=1, maximum=999_999_999),
    "url": _value("string", "A page's address"),
    "folder": _value("string", "Only this folder"),
    "correct": _value("boolean", "If the query finds nothing, give the results of its suggestion"),
}


def document(routes: Iterable[Route], base_url: str) -> Json:
    schemas: Json = {"Error": {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}}
    paths: Json = {}
    for route in routes:
        if route.gives is not None:
            paths.setdefault(route.path, {})[route.methods.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Silkline", "version": VERSION},
        "servers": [{"url": base_url.rstrip("/")}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, schemas: Json) -> Json:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    parameters += [{"name": name, "in": "query", "schema": PARAMETERS[name]} for name in route.takes.split()]
    body = {}
    if route.body is not None:
        fields = {name: _schema(hint, schemas) for name, hint in typing.get_type_hints(route.body).items()}
        shape = {
            "type": "object",
            "properties": fields,
            "required": required(route.body),
            "additionalProperties": False,
        }
        body = {"requestBody": {"required": True, **_content(shape)}}
    error = _content({"$ref": "#/components/schemas/Error"})
    return {
        **body,
        "security": {"open": [], "search": [{}, {"token": []}], "account": [{"token": []}]}[route.access],
        "operationId": route.view.__name__,
        "summary": inspect.getdoc(route.view),
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done", **_content(_schema(route.gives, schemas))},
            **({"422": {"description": _TOO_COSTLY, **error}} if route.searches else {}),
            "default": {"description": "What went wrong", **error},
        },
    }


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _schema(kind: Any, schemas: Json) -> Json:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        if kind.__name__ not in schemas:
            own: Json = {"type": "object"}
            schemas[kind.__name__] = own  # first, since a type may hold itself
            hints = typing.get_type_hints(kind)
            own |= {"properties": {name: _schema(hint, schemas) for name, hint in hints.items()}}
            own |= {"required": list(hints)}
        return {"$ref": f"#/components/schemas/{kind.__name__}"}
    if origin in (types.UnionType, typing.Union):
        return {"anyOf": [_schema(option, schemas) for option in arguments]}
    if origin is typing.Literal:
        return {"enum": list(arguments)}
    if origin in (list, tuple):
        return {"type": "array", "items": _schema(arguments[0], schemas)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1], schemas)}
    return {} if kind is Any else {"type": _SCALARS[kind]}
