"""Reads what is posted: a form, or JSON that a dataclass describes."""

import dataclasses
import json
import math
import types
import typing
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from chalice.app import Request

from silkline.errors import UsageError

_MAX_FIELDS = 1000


class Form(NamedTuple):
    fields: dict[str, str]
    files: dict[str, bytes]  # by the name that each had on the sender's machine


def _bytes(request: Request) -> bytes:
    return request.raw_body if isinstance(request.raw_body, bytes) else request.raw_body.encode()


def read_form(request: Request) -> Form:
    body, content_type = _bytes(request), request.headers.get("content-type", "")
    if not content_type.startswith("multipart/"):
        return Form(dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)), {})
    if body.lower().count(b"content-disposition") > _MAX_FIELDS or body.lower().count(b"multipart/") > 20:
        raise UsageError("the form has too many parts")
    from email import message_from_bytes, policy

    message: Any = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
    form = Form({}, {})
    for part in message.iter_parts():
        data = part.get_payload(decode=True) or b""
        if part.get_filename():
            form.files[part.get_filename()] = data
        else:
            form.fields[str(part.get_param("name", "", "content-disposition"))] = data.decode(errors="replace")
    return form


def required(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.default is dataclasses.MISSING]


def read_json(request: Request, kind: type) -> dict[str, Any]:
    """Only the fields that were given."""
    try:
        given = json.loads(_bytes(request) or b"{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise UsageError("the body must be a JSON object")
    hints = typing.get_type_hints(kind)
    for name in given.keys() - hints.keys():
        raise UsageError(f"there is no field {name[:40]!r}: choose from {', '.join(hints)}")
    for name in set(required(kind)) - given.keys():
        raise UsageError(f"{name} is missing")
    for name, value in given.items():
        if not _fits(value, hints[name]):
            raise UsageError(f"{name} cannot be {value!r:.60}: see api/openapi.json")
    return given


def _fits(value: Any, kind: Any) -> bool:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is tuple:
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    if kind in (int, float):
        return type(value) in (int, kind) and abs(value) < 2**31 and math.isfinite(value)
    if kind is str and isinstance(value, str):
        return "\0" not in value and value.encode(errors="replace").decode() == value  # PostgreSQL holds no others
    return type(value) is kind
