"""Connections that pass the address guard and end at a deadline, whatever the server does."""

import itertools
import re
import socket
import ssl
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import certifi
from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPResponse, HTTPSConnectionPool, ProxyManager
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import NameResolutionError, NewConnectionError
from urllib3.util import create_urllib3_context, parse_url

from silkline.fetching.guard import Guard
from silkline.fetching.wire import TimedResponse, seconds_left
from silkline.util import urls

_CONNECT_SECONDS = 10.0
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")
_turns = itertools.count()


class _Connection(HTTPConnection):
    response_class = TimedResponse

    def __init__(self, *args: Any, guard: Guard, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._guard = guard

    def _new_conn(self) -> socket.socket:
        try:
            permitted = self._guard.addresses(self.host, self.port)
        except (socket.gaierror, UnicodeError) as error:
            raise NameResolutionError(self.host, self, socket.gaierror(str(error))) from error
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
def tls_context(private_ca: Path | None) -> ssl.SSLContext:
    # Shared, because loading the certificates costs as much as ten pages.
    context = create_urllib3_context()
    context.load_verify_locations(certifi.where())
    if private_ca is not None:
        context.load_verify_locations(private_ca)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # home-made authorities often lack its extensions
    return context


class GuardedAdapter(HTTPAdapter):
    """Keeps connections open under one guard only: reusing another's would bypass the check."""

    def __init__(self, guard: Guard, private_ca: Path | None, proxies: Sequence[str]) -> None:
        super().__init__()
        self._guard = guard
        self._private_ca = private_ca
        self._proxies = proxies
        self._pools: dict[tuple[str, str | None], HTTPConnectionPool] = {}

    def send_plain(self, origin: str, request: bytes, seconds: float) -> HTTPResponse:
        """Like `send`, on the same connections, for what `wire.plain_get` gave. Not through a proxy."""
        pool = self._pool(origin, None)
        connection: Any = pool._get_conn()
        with ExitStack() as on_failure:
            on_failure.callback(connection.close)
            if connection.is_closed:
                connection.connect()
            if connection.sock.gettimeout() != seconds:
                connection.sock.settimeout(seconds)
            connection.sock.sendall(request)
            response = on_failure.enter_context(TimedResponse(connection.sock, method="GET"))
            headers = response.read_head()
            on_failure.pop_all()
        if response.will_close:
            connection.close()  # the socket stays open until the response is closed too
        return HTTPResponse(
            response,
            headers,
            response.status,
            preload_content=False,
            original_response=response,
            pool=pool,
            connection=connection,
        )

    def get_connection_with_tls_context(self, request: PreparedRequest, *_: Any, **__: Any) -> Any:
        proxy = self._proxies[next(_turns) % len(self._proxies)] if self._proxies else None
        return self._pool(urls.origin(str(request.url)), proxy)

    def _pool(self, origin: str, proxy: str | None) -> HTTPConnectionPool:
        if (origin, proxy) not in self._pools:
            self._pools[origin, proxy] = self._proxy_pool(origin, proxy) if proxy else self._direct_pool(origin)
        return self._pools[origin, proxy]

    def _direct_pool(self, origin: str) -> HTTPConnectionPool:
        parts = parse_url(origin)
        pool: HTTPConnectionPool
        if parts.scheme == "https":
            context = tls_context(self._private_ca)
            pool = HTTPSConnectionPool(str(parts.host), parts.port, ssl_context=context, guard=self._guard)
            pool.ConnectionCls = _SecureConnection
        else:
            pool = HTTPConnectionPool(str(parts.host), parts.port, guard=self._guard)
            pool.ConnectionCls = _Connection
        return pool

    def _proxy_pool(self, origin: str, proxy: str) -> HTTPConnectionPool:
        """The proxy does the connecting, so the guard can only check what the name means here."""
        port = parse_url(origin).port or (443 if origin.startswith("https") else 80)
        with suppress(socket.gaierror, UnicodeError):  # behind a proxy there may be no DNS at all
            self._guard.addresses(urls.hostname(origin), port)
        self._guard.saw_only_public = False
        context = tls_context(self._private_ca)
        manager = ProxyManager(
            proxy, proxy_headers=self.proxy_headers(proxy), ssl_context=context, proxy_ssl_context=context
        )
        pool = manager.connection_from_url(origin)
        pool.ConnectionCls = _SecureConnection if pool.scheme == "https" else _Connection
        pool.conn_kw["guard"] = Guard(["0.0.0.0/0", "::/0"])  # the operator chose the proxy
        return pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The shared TLS context verifies certificates."""

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        # At the sight of one stray %, urllib3 would encode every other one again.
        url = _STRAY_PERCENT.sub("%25", str(request.url))
        return url if self._proxies and url.startswith("http:") else url[len(urls.origin(url)) :]

    def build_response(self, req: PreparedRequest, resp: Any) -> Any:
        """Hands back urllib3's response: wrapping it costs a quarter of a request's CPU time."""
        return resp

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()
        self._pools.clear()
