"""Where a deployment goes, and what it will run on."""

import os
import sys

from silkline.cloud import names
from silkline.config import Settings
from silkline.errors import UsageError
from silkline.web.logos import check_logo

DEFAULT_PYTHON = "3.13"
_MAX_RENDER_SECONDS = 40  # delays may double it
EMULATED_API = "/_aws/execute-api/{api}"
_MAX_FETCH_SECONDS = 50


def endpoint() -> str:
    """An emulator's address, or nothing for AWS itself."""
    return os.environ.get("AWS_ENDPOINT_URL", "").rstrip("/")


def runtime_version(settings: Settings, *, emulated: bool) -> str:
    # MiniStack runs functions on its own interpreter, whatever runtime they name.
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    version = settings.aws.python or (own if emulated else DEFAULT_PYTHON)
    if version < "3.12" and not endpoint():
        raise UsageError(f"[aws] python is {version}: Lambda needs 3.12 or later for NumPy's wheels")
    return version


def check(settings: Settings) -> None:
    settings.check()
    check_logo(settings.server)
    aws, own_database = settings.aws, bool(settings.database.host)
    needed = aws.crawl_concurrency + names.UPKEEP_CONNECTIONS + 2
    mistakes = {
        "domain and certificate go together: set both": bool(aws.domain) != bool(aws.certificate),
        "subnets and security_groups go together: set both": bool(aws.subnets) != bool(aws.security_groups),
        "opensearch_domain needs [opensearch] url": aws.opensearch_domain and not settings.opensearch.url,
        "monthly_budget needs alarm_email": aws.monthly_budget and not aws.alarm_email,
        "subnets and database_secret are for your own database: set [database] host too": (
            not own_database and (aws.subnets or aws.database_secret)
        ),
        f"connections is too low for this crawl_concurrency: raise it to {needed} or more": aws.connections < needed,
    }
    for name, most in (("fetch_seconds", _MAX_FETCH_SECONDS), ("render_seconds", _MAX_RENDER_SECONDS)):
        if getattr(settings.limits, name) > most:
            raise UsageError(f"[limits] {name} must fit in a function's call: set it to {most} or less")
    for message, is_made in mistakes.items():
        if is_made:
            raise UsageError(f"[aws] {message}")
