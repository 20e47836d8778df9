"""Reads a JSON body, and checks it against the dataclass that describes it."""

import json
from dataclasses import MISSING, fields
from typing import Any, get_type_hints

from silkline.errors import UsageError


def read_json(body: bytes, kind: type) -> dict[str, Any]:
    """Only the fields that were given, so that a PATCH leaves the others alone."""
    import msgspec  # here, since a search has no body

    try:
        # Not msgspec's decoder, which refuses the byte order marks and UTF-16 that Windows programs send.
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise UsageError("the body must be a JSON object")
    hints = get_type_hints(kind)
    for name in given.keys() - hints.keys():
        raise UsageError(f"there is no field {name[:40]!r}: choose from {', '.join(hints)}")
    for field in fields(kind):
        if field.default is MISSING and field.name not in given:
            raise UsageError(f"{field.name} is missing")
    for name, value in given.items():  # one at a time, so that the message can name the field
        try:
            _check_storable(msgspec.convert(value, hints[name]))
        except (ValueError, msgspec.ValidationError):
            raise UsageError(f"{name} cannot be {value!r:.60}: see api/openapi.json") from None
    return given


def _check_storable(value: object) -> None:
    """Raises ValueError for what has the right type, and still fits no column of PostgreSQL."""
    if isinstance(value, tuple):
        for item in value:
            _check_storable(item)
    elif isinstance(value, str):
        if b"\0" in value.encode():  # a lone surrogate fails to encode
            raise ValueError(value)
    elif isinstance(value, int | float) and not abs(value) < 2**31:  # NaN too
        raise ValueError(value)
