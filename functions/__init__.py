"""The Lambda handlers. app.py registers them, and `silkline.cloud` does their work."""

from collections.abc import Callable
from typing import Any

from silkline.cloud import telemetry
from silkline.cloud.installation import Deployment, deployment


def begin(context: Any) -> tuple[Deployment, Callable[[], float]]:
    """The installation, and a function that gives the seconds left in this call."""
    telemetry.begin_call(context.aws_request_id)
    return deployment(), lambda: context.get_remaining_time_in_millis() / 1000
