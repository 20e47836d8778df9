from collections.abc import Callable
from dataclasses import dataclass

from chalice.app import Response

View = Callable[..., Response]


@dataclass(frozen=True)
class Route:
    """One with a `gives` is part of the JSON API. Its view's docstring describes it in the OpenAPI document."""

    methods: str
    path: str
    view: View
    takes: str = ""  # names from `openapi.PARAMETERS`
    gives: object = None  # the type of its reply
    cross_origin: bool = False  # may be read from `[server] allowed_origins`
