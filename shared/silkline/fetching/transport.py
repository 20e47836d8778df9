"""Connections that pass the address guard and end at a deadline, whatever the server does."""

import http.client
import io
import socket
import ssl
import time
from contextvars import ContextVar
from functools import cache
from typing import Any

import certifi
from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import NameResolutionError, NewConnectionError
from urllib3.util import create_urllib3_context, parse_url

from silkline import urls
from silkline.fetching.guard import Guard

_CONNECT_SECONDS = 10.0
# By time.monotonic(), for the request that this thread is making.
deadline: ContextVar[float] = ContextVar("deadline")


class AddressRefusedError(Exception):
    """The host resolves only to addresses that the guard keeps closed."""


def seconds_left() -> float:
    left = deadline.get() - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


class _TimedReader(io.RawIOBase):
    """A socket's time-out starts again with each byte, so a dripping server would never meet it."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket) -> None:
        self._raw = raw
        self._socket = sock

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = seconds_left()
        if (self._socket.gettimeout() or 0) > left + 0.1:  # setting it costs a system call
            self._socket.settimeout(left)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _TimedResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_TimedReader(self.fp.detach(), sock), 1 << 16)


class _Connection(HTTPConnection):
    response_class = _TimedResponse

    def __init__(self, *args: Any, guard: Guard, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._guard = guard

    def _new_conn(self) -> socket.socket:
        # The name is resolved once, so that DNS cannot give the guard one address and connect() another.
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (socket.gaierror, UnicodeError) as error:
            raise NameResolutionError(self.host, self, socket.gaierror(str(error))) from error
        addresses = [str(entry[4][0]) for entry in found]
        permitted = [address for address in addresses if self._guard.permits(self.host, self.port, address)]
        if not permitted:
            raise AddressRefusedError(addresses[0])
        failure: OSError | None = None
        for address in permitted:
            try:
                sock = socket.create_connection((address, self.port), min(_CONNECT_SECONDS, seconds_left()))
            except OSError as error:
                failure = error
            else:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return sock
        raise NewConnectionError(self, str(failure)) from failure


class _SecureConnection(_Connection, HTTPSConnection):
    pass


@cache
def _tls_context() -> ssl.SSLContext:
    # Shared, because loading the certificates costs as much as ten pages.
    context = create_urllib3_context()
    context.load_verify_locations(certifi.where())
    return context


class GuardedAdapter(HTTPAdapter):
    """Keeps connections open under one guard only: reusing another's would bypass the check."""

    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self._guard = guard
        self._pools: dict[str, HTTPConnectionPool] = {}

    def get_connection_with_tls_context(self, request: PreparedRequest, *_: Any, **__: Any) -> Any:
        origin = urls.origin(str(request.url))
        if origin not in self._pools:
            self._pools[origin] = self._new_pool(origin)
        return self._pools[origin]

    def _new_pool(self, origin: str) -> HTTPConnectionPool:
        parts = parse_url(origin)
        pool: HTTPConnectionPool
        if parts.scheme == "https":
            pool = HTTPSConnectionPool(str(parts.host), parts.port, ssl_context=_tls_context(), guard=self._guard)
            pool.ConnectionCls = _SecureConnection
        else:
            pool = HTTPConnectionPool(str(parts.host), parts.port, guard=self._guard)
            pool.ConnectionCls = _Connection
        return pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The shared TLS context verifies certificates."""

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        url = str(request.url)
        return url[len(urls.origin(url)) :]

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        """Hands back urllib3's response: wrapping it costs a quarter of a request's CPU time."""
        return resp

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()
        self._pools.clear()
