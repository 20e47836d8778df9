"""The bytes of a request and its response. A response ends at a deadline, whatever the server does.

The libraries spend more on a head than the rest of a fetch costs. So a *plain* head, which leaves nothing to interpret,
is written or read here, and any other is left to them.
"""

import http.client
import io
import re
import socket
import time
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from urllib3 import HTTPHeaderDict

# Nothing in it needs escaping.
_PLAIN_URL = re.compile(
    r"https?://((?:[a-z0-9-]+\.)*[a-z0-9-]+(?::\d+)?)(/(?>[\w.~!$&'()*+,;=:@/?-]+|%[0-9A-F]{2})*+)", re.ASCII
)
_PLAIN_NAME = re.compile(r"(?!(?:host|content-length|transfer-encoding)$)[a-z0-9-]+", re.ASCII | re.IGNORECASE)
# Well within the limits of http.client, which are 100 lines of 64 KB.
_PLAIN_RESPONSE = re.compile(rb"HTTP/1\.1 ([2-5]\d\d) [ -~]*+\r\n((?>[\w-]++:[ -~]*+\r\n){1,90}+)\r\n")
_FIELD = re.compile(r"([^:]++): *+(.*)\r\n")
# RFC 9112, 5.2 and RFC 9110, 5.5: each of these in a value stands for a space.
_BREAK = re.compile(r"(?:(?<![ \t])[ \t]++)?\r\n[ \t]++|[\r\n\0]")
_BUFFER_BYTES = 1 << 16
# By time.monotonic(), for the request that this thread is making.
deadline: ContextVar[float] = ContextVar("deadline")


def seconds_left() -> float:
    """Until the deadline of this thread's request."""
    left = deadline.get() - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def plain_get(url: str, headers: Mapping[str, str]) -> bytes | None:
    """The request as it is sent, if it is plain."""
    parts, values = _PLAIN_URL.fullmatch(url), "".join(headers.values())
    if not (parts and values.isascii() and values.isprintable() and all(map(_PLAIN_NAME.fullmatch, headers))):
        return None
    if len(set(map(str.lower, headers))) < len(headers):
        return None
    fields = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
    return f"GET {parts[2]} HTTP/1.1\r\nHost: {parts[1]}\r\n{fields}\r\n".encode()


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


class TimedResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_TimedReader(self.fp.detach(), sock), _BUFFER_BYTES)

    def read_head(self) -> HTTPHeaderDict:
        """In place of `begin`, for the answer to a GET."""
        if (headers := self._read_plain_head()) is None:
            self.begin()
            headers = HTTPHeaderDict([(name, _BREAK.sub(" ", own).strip(" \t")) for name, own in self.headers.items()])
        return headers

    def _read_plain_head(self) -> HTTPHeaderDict | None:
        """Takes nothing from the stream unless the head is plain, and says how the body ends."""
        if not (head := _PLAIN_RESPONSE.match(self.fp.peek())):
            return None
        headers = HTTPHeaderDict()
        for name, value in _FIELD.findall(head[2].decode()):
            headers.add(name, value.rstrip())
        status, length, coding = int(head[1]), headers.getlist("Content-Length"), headers.getlist("Transfer-Encoding")
        if status in (http.client.NO_CONTENT, http.client.NOT_MODIFIED) and not coding:
            self.chunked, self.length = False, 0
        elif len(length) == 1 and length[0].isdigit() and len(length[0]) < 20 and not coding:
            self.chunked, self.length = False, int(length[0])
        elif coding == ["chunked"] and status == http.client.OK:
            self.chunked, self.chunk_left, self.length = True, None, None
        else:
            return None
        self.status, self.will_close = status, "close" in headers.get("Connection", "").lower()
        self.fp.read(head.end())
        return headers
