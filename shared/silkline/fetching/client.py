"""One request at a time, cut off at a total deadline and a size limit."""

import email.utils
import io
import socket
import ssl
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC
from typing import IO, Any, Literal, Self

import requests
import urllib3

from silkline.config import Settings
from silkline.fetching import transport
from silkline.fetching.guard import AddressRefusedError, Guard
from silkline.util import urls

Blame = Literal["page", "moment", "slow", "host", "guard"]

MAX_RETRY_AFTER = 3600.0
REDIRECTS = frozenset((301, 302, 303, 307, 308))
# Larger bodies wait on disk, since a hundred threads may each hold one.
_IN_MEMORY_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 17
# An unwanted body this small is read, to keep the connection.
_DRAIN_BYTES = 1 << 15
_NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, OSError)


class FetchError(Exception):
    def __init__(self, reason: str, blame: Blame) -> None:
        """`blame` says what to do next: give the page up, try it again, or delay the whole host."""
        super().__init__(reason)
        self.blame = blame


class Response:
    def __init__(self, url: str, raw: urllib3.BaseHTTPResponse) -> None:
        self.url = url
        self.status = raw.status
        self.headers = raw.headers
        self._raw = raw

    @property
    def location(self) -> str | None:
        target = self.headers.get("Location")
        if self.status not in REDIRECTS or not target:
            return None
        # http.client reads headers as Latin-1, but servers send paths as raw bytes, mostly UTF-8.
        return urls.join(self.url, "".join(c if c.isascii() else f"%{ord(c):02X}" for c in target))

    @property
    def cookies(self) -> str:
        pairs = (line.partition(";")[0].strip() for line in self.headers.getlist("Set-Cookie"))
        return "; ".join(pair for pair in pairs if pair.isascii() and pair.isprintable())

    @property
    def retry_after(self) -> float | None:
        """RFC 9110, 10.2.3: seconds, or a date."""
        value = self.headers.get("Retry-After", "").strip()
        with suppress(ValueError, OverflowError):
            if value.replace(".", "", 1).isdigit():
                return min(float(value), MAX_RETRY_AFTER)
            date = email.utils.parsedate_to_datetime(value)
            moment = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
            return min(max(moment - time.time(), 0), MAX_RETRY_AFTER)
        return None

    def body(self, limit: int, setting: str) -> IO[bytes]:
        too_large = FetchError(f"it is larger than {limit:,} bytes ([limits] {setting})", "page")
        if (self._declared_size() or 0) > limit:
            raise too_large
        body: IO[bytes] = io.BytesIO()
        while chunk := self._raw.read(_CHUNK_BYTES, decode_content=True):
            if body.tell() + len(chunk) > limit:
                body.close()
                raise too_large
            if isinstance(body, io.BytesIO) and body.tell() > _IN_MEMORY_BYTES:
                chunk = body.getvalue() + chunk
                body = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
            body.write(chunk)
        body.seek(0)
        return body

    def beginning(self, size: int) -> bytes:
        return self._raw.read(size, decode_content=True)

    def discard(self) -> None:
        size = self._declared_size()
        if size is not None and size <= _DRAIN_BYTES:
            self._raw.drain_conn()
        self._raw.close()
        self._raw.release_conn()

    def _declared_size(self) -> int | None:
        size: int | None = self._raw.length_remaining
        return size


class Client:
    def __init__(
        self, guard: Guard, settings: Settings, credentials: Mapping[str, Mapping[str, str]] | None = None
    ) -> None:
        """`credentials` holds extra headers by origin."""
        self._adapter = transport.GuardedAdapter(guard, settings.crawler.ca_file, settings.crawler.proxies)
        self._seconds = settings.limits.fetch_seconds
        self._credentials = credentials or {}
        self._headers = {
            "User-Agent": settings.crawler.user_agent,
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": "gzip, deflate",
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._adapter.close()

    @contextmanager
    def get(self, url: str, headers: Mapping[str, str] | None = None) -> Iterator[Response]:
        """Follows no redirect. The deadline covers reading the body too."""
        # A Session would quote the URL again and read the environment's proxies and passwords.
        request = requests.PreparedRequest()
        request.method, request.url = "GET", url
        request.headers = requests.structures.CaseInsensitiveDict(
            {**self._headers, **self._credentials.get(urls.origin(url), {}), **(headers or {})}
        )
        transport.deadline.set(time.monotonic() + self._seconds)
        try:
            raw: Any = self._adapter.send(request, stream=True, timeout=self._seconds)
            response = Response(url, raw)
            try:
                yield response
            finally:
                response.discard()
        except AddressRefusedError as error:
            reason = f"{urls.host(url)} is a private address ({error}); [crawler] allow_private can allow it"
            raise FetchError(reason, "guard") from error
        except _NETWORK_ERRORS as error:
            raise self._explain(error, url) from error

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
