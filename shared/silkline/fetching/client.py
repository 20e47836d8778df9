"""The fetcher for HTTP: one request at a time, cut off at a total deadline."""

import http.client
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import requests
import urllib3

from silkline.config import Settings
from silkline.fetching import transport, wire
from silkline.fetching.fetcher import Blame, Credentials, FetchError, Response
from silkline.fetching.guard import AddressRefusedError, Guard
from silkline.util import urls

# An unwanted body this small is read, to keep the connection.
_DRAIN_BYTES = 1 << 15
_NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, http.client.HTTPException, OSError)


class HttpFetcher:
    """Keeps its connections open between requests, and turns every network error into a reason for the user."""

    def __init__(self, guard: Guard, settings: Settings, credentials: Credentials | None = None) -> None:
        self._adapter = transport.GuardedAdapter(guard, settings.crawler.ca_file, settings.crawler.proxies)
        self._has_proxies = bool(settings.crawler.proxies)
        self._seconds = settings.limits.fetch_seconds
        self._credentials = credentials or {}
        self._headers = {
            "User-Agent": settings.crawler.user_agent,
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": "gzip, deflate",
        }

    def close(self) -> None:
        self._adapter.close()

    @contextmanager
    def get(
        self, url: str, headers: Mapping[str, str] | None = None, *, method: str = "GET", body: bytes | None = None
    ) -> Iterator[Response]:
        """Follows no redirect. The deadline covers reading the body too."""
        sent = {**self._headers, **self._credentials.get(urls.origin(url), {}), **(headers or {})}
        wire.deadline.set(time.monotonic() + self._seconds)
        try:
            raw = self._send(method, url, sent, body)
            try:
                yield Response(
                    url, raw.status, raw.headers, partial(raw.read, decode_content=True), raw.length_remaining
                )
            finally:
                _discard(raw)
        except AddressRefusedError as error:
            reason = f"{urls.host(url)} is a private address ({error}); [crawler] allow_private can allow it"
            raise FetchError(reason, "guard") from error
        except _NETWORK_ERRORS as error:
            raise self._explain(error, url) from error

    def _send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Any:
        if method == "GET" and not (body or self._has_proxies) and (plain := wire.plain_get(url, headers)):
            return self._adapter.send_plain(urls.origin(url), plain, self._seconds)
        # A Session would quote the URL again and read the environment's proxies and passwords.
        request = requests.PreparedRequest()
        request.method, request.url, request.body = method, url, body or None
        request.headers = requests.structures.CaseInsensitiveDict(headers)
        request.headers.pop("Content-Length", None)
        request.prepare_content_length(request.body)
        return self._adapter.send(request, stream=True, timeout=self._seconds)

    def _explain(self, error: BaseException, url: str) -> FetchError:
        causes = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)

        def among(*kinds: type[BaseException]) -> bool:
            return any(isinstance(cause, kinds) for cause in causes)

        detail = getattr(causes[-1], "verify_message", None) or getattr(causes[-1], "strerror", None)
        detail = str(detail or type(causes[-1]).__name__)
        # Once connected, a proxy or TLS can fail over one page, which must not take the host's other pages with it.
        blame: Blame = (
            "host" if among(urllib3.exceptions.NewConnectionError, ssl.SSLCertVerificationError) else "moment"
        )
        if among(requests.exceptions.ProxyError):
            return FetchError("the proxy failed or refused ([crawler] proxies)", blame)
        if among(socket.gaierror, urllib3.exceptions.NameResolutionError):
            return FetchError(f"the name {urls.hostname(url)} was not found", "host")
        if among(urllib3.exceptions.NewConnectionError):
            return FetchError(f"no connection to {urls.host(url)} ({detail})", "host")
        if among(TimeoutError, requests.Timeout):
            return FetchError(f"no full answer within {self._seconds:g} s ([limits] fetch_seconds)", "slow")
        if among(ssl.SSLError, urllib3.exceptions.SSLError):
            return FetchError(f"no secure connection to {urls.host(url)} ({detail})", blame)
        if among(urllib3.exceptions.DecodeError):
            return FetchError("its compressed body is damaged", "page")
        return FetchError(f"the server broke off or sent no valid HTTP ({detail})", "moment")


def _discard(raw: urllib3.HTTPResponse) -> None:
    if not raw.isclosed() and raw.length_remaining is not None and raw.length_remaining <= _DRAIN_BYTES:
        raw.drain_conn()
    raw.close()
    raw.release_conn()
