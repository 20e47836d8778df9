"""Splits a multipart form with the `multipart` library, and forgives what scripts that write their own get wrong."""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from multipart import (  # type: ignore[import-untyped]
    MultipartError,
    MultipartSegment,
    PushMultipartParser,
    parse_options_header,
)

_MAX_HEADERS = 100
_MAX_HEADER_BYTES = 1 << 16
_EXTENDED_NAME = re.compile(r"filename\*=[\w-]*'[\w-]*'([^;\s]+)", re.I)  # RFC 5987, which the library leaves out


class _Parser(PushMultipartParser):  # type: ignore[misc]
    def _create_segment(self, headerlist: list[tuple[str, str]]) -> MultipartSegment:
        """The library's hook for taking parts that are not marked as form-data."""
        return MultipartSegment(headerlist)


def read_parts(body: bytes, content_type: str, max_parts: int) -> Iterator[tuple[str, str, bytes]]:
    """Each part's field name, file name and content, up to the first damage."""
    boundary = parse_options_header(content_type)[1].get("boundary", "").encode(errors="replace")
    if b"--" + boundary + b"\r\n" not in body:  # lines end in a bare LF
        body = body.replace(b"\n", b"\r\n")
    parts: list[tuple[MultipartSegment, bytearray]] = []
    with suppress(MultipartError):
        parser = _Parser(
            boundary,
            max_segment_count=max_parts,
            max_header_count=_MAX_HEADERS,
            max_header_size=_MAX_HEADER_BYTES,
            header_charset="latin-1",  # never fails, so a file name in another encoding costs only its accents
        )
        for event in parser.parse(body):
            if isinstance(event, MultipartSegment):
                parts.append((event, bytearray()))
            elif event:
                parts[-1][1].extend(event)
    for part, data in parts:
        yield _as_utf8(part.name or ""), _file_name(part), _decoded(part, bytes(data))


def _as_utf8(header_text: str) -> str:
    return header_text.encode("latin-1", errors="replace").decode(errors="replace")


def _file_name(part: MultipartSegment) -> str:
    if part.filename:
        return _as_utf8(part.filename).strip()
    extended = _EXTENDED_NAME.search(part.header("Content-Disposition", ""))
    return unquote(extended[1]) if extended else ""


def _decoded(part: MultipartSegment, data: bytes) -> bytes:
    with suppress(binascii.Error):
        match part.header("Content-Transfer-Encoding", "").lower():
            case "base64":
                return binascii.a2b_base64(data + b"==")
            case "quoted-printable":
                return binascii.a2b_qp(data)
    return data
