"""Talks to a Silkline server, for someone who has only its address and a token."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import ZipFile

import requests

from silkline.cli.progress import showing_progress
from silkline.config.values import folder_address
from silkline.crawl.report import CrawlReport
from silkline.errors import SilklineError, UsageError

_SECONDS = 60
_POLL_SECONDS = 0.5


class _Bearer(requests.auth.AuthBase):
    """As a plain header, the token would be replaced by any login in ~/.netrc."""

    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def fetch(url: str, auth: _Bearer | None = None) -> Iterator[bytes]:
    try:
        with requests.get(url, auth=auth, stream=True, timeout=_SECONDS) as response:
            response.raise_for_status()
            yield from response.iter_content(1 << 18)
    except requests.RequestException as error:
        raise SilklineError(f"cannot fetch the finished file ({type(error).__name__}): try again") from error


def put(url: str, file: IO[bytes]) -> None:
    try:
        requests.put(url, data=file, timeout=_SECONDS).raise_for_status()
    except requests.RequestException as error:
        raise SilklineError(f"cannot send the file ({type(error).__name__}): it may have at most 5 GB") from error


class Server:
    def __init__(self, address: str, token: str | None) -> None:
        if not token or not (token.isascii() and token.strip().isprintable()):
            raise UsageError("--server needs --token or SILKLINE_TOKEN: make one on your account's page")
        try:
            self._base = folder_address(address)
        except (ValueError, IndexError):
            raise UsageError("--server must be the search page's address, like https://search.example.org/") from None
        self._auth = _Bearer(token.strip())

    @contextmanager
    def download(self, options: dict[str, Any]) -> Iterator[tuple[ZipFile, CrawlReport]]:
        seen = self._call("POST", "api/downloads", options)
        with showing_progress() as progress:
            while seen["state"] == "running":
                progress(_report(seen))
                time.sleep(_POLL_SECONDS)
                seen = self._call("GET", f"api/downloads/{seen['id']}")
        if seen["state"] != "ready":
            raise SilklineError(seen["error"] or "the server could not pack the download: see its log")
        with tempfile.TemporaryFile() as file:
            # The token goes to the address that the user gave and to no other. A link to S3 has its own signature.
            own = re.search(r"api/exports/[\w-]+/file$", seen["url"])
            file.writelines(fetch(self._base + own[0], self._auth) if own else fetch(seen["url"]))
            with ZipFile(file) as archive:
                yield archive, _report(seen)

    def _call(self, method: str, path: str, body: object = None) -> Any:
        try:
            response = requests.request(method, self._base + path, json=body, auth=self._auth, timeout=_SECONDS)
            answer = response.json()
        except requests.RequestException as error:
            raise SilklineError(
                f"no Silkline answers at {self._base} ({type(error).__name__}): check --server"
            ) from error
        if not response.ok:
            raise (UsageError if response.status_code == 400 else SilklineError)(answer.get("error") or str(answer))
        return answer


def _report(seen: dict[str, Any]) -> CrawlReport:
    """The server may be of an earlier release, with fewer fields, or of a later one."""
    return CrawlReport(
        **{name: value for name, value in seen["crawl"].items() if name in CrawlReport.__dataclass_fields__}
    )
