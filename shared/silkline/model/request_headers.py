"""Turns a login, headers and cookies, as the user gives them, into request headers."""

import base64
import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from silkline.errors import UsageError

_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:\s*([\t -~]*)", re.ASCII)
_OURS = frozenset(("host", "content-length", "transfer-encoding", "connection", "accept-encoding"))


def request_headers(auth: str | None, headers: Iterable[str], cookies: Iterable[str]) -> dict[str, str]:
    """No message repeats a value, since it may be a secret."""
    lines = list(headers)
    if jar := "; ".join(cookies):
        lines.append(f"Cookie: {jar}")
    if auth:
        if ":" not in auth:
            raise UsageError("auth has no colon: write it as user:password")
        lines.append(f"Authorization: Basic {base64.b64encode(auth.encode(errors='replace')).decode()}")
    found = {}
    for line in lines:
        header = _HEADER.fullmatch(line)
        if header is None or header[1].lower() in _OURS:
            raise UsageError(
                "a header or cookie cannot be sent: write one line of ASCII, like `X-Token: abc` or `id=abc`"
            )
        found[header[1].title()] = header[2].strip()
    return found


def login_in(typed_url: str) -> str | None:
    """`user:password`, from https://user:password@host/."""
    try:
        login = urlsplit(typed_url.strip()).netloc.rpartition("@")[0]
    except ValueError:
        return None
    return unquote(login if ":" in login else f"{login}:") if login else None
