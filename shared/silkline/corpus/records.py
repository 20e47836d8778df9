"""Reads documents from CSV or JSON Lines, as people and their programs save them, a row at a time."""

import csv
import gzip
import io
import itertools
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from w3lib.encoding import html_to_unicode

from silkline.errors import SilklineError, UsageError

MAX_ROW_LENGTH = 16 << 20
_HEADER_WITHIN_LINES = 30
_SEPARATORS = ",;\t|"
_NAMES = {
    "url": "url",
    "id": "id",
    "_id": "id",
    "title": "title",
    "text": "text",
    "body": "body",
    "date": "date",
    "lang": "lang",
    "language": "lang",
}


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, Any]
    problem: str | None = None


def read_rows(path: Path) -> Iterator[Row]:
    try:
        with _open_text(path) as file:
            lines = _lines(file)
            head = list(itertools.islice(lines, _HEADER_WITHIN_LINES))
            is_json = any(line.lstrip().startswith("{") for line in head[:3]) or ".json" in path.name.lower()
            header = _find_header(head)
            if header is not None:
                yield from _csv_rows(itertools.chain(head[header[0] + 1 :], lines), *header)
            elif "".join(head).lstrip().startswith("["):
                raise UsageError(f"{path} is one JSON array: save it as JSON Lines, an object on each line")
            elif is_json:
                yield from _json_rows(itertools.chain(head, lines))
            else:
                raise UsageError(
                    f"{path} has no header that names a `url` or `id` column and a `title`, `text` or `body` column: "
                    "add one, and save it as CSV or JSON Lines"
                )
    except (OSError, EOFError, zlib.error) as error:
        raise SilklineError(
            f"cannot read {path} ({getattr(error, 'strerror', None) or error}): check the file"
        ) from error


def _open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_gzipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_gzipped else path.open("rb")  # type: ignore[return-value]


def _open_text(path: Path) -> IO[str]:
    with _open_bytes(path) as file:
        # Plain ASCII says nothing of the encoding, and a <meta> in a document's text is not about the file.
        blocks = iter(lambda: file.read(1 << 16) + file.readline(1 << 20), b"")
        sample = next((block for block in blocks if not block.isascii()), b"").replace(b"<", b" ")
    encoding = html_to_unicode(None, sample)[0] if sample else "utf-8"
    return io.TextIOWrapper(_open_bytes(path), encoding, errors="surrogateescape" if encoding == "utf-8" else "replace")


def _lines(file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_LENGTH), ""), 1):
        if len(line) >= MAX_ROW_LENGTH:
            raise SilklineError(f"line {number} is longer than {MAX_ROW_LENGTH:,} characters: split or remove it")
        yield line.removeprefix("\ufeff")


def _column(name: str) -> str:
    return _NAMES.get(name.strip().casefold(), "")


def _find_header(head: list[str]) -> tuple[int, str, list[str]] | None:
    """Its place, its separator and its columns. A title or a `sep=` line may stand above it."""
    for place, line in enumerate(head):
        for separator in _SEPARATORS if len(line) < 10_000 and not line.lstrip().startswith(("{", "[")) else ():
            columns = [
                _column(name) for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            if {"url", "id"} & set(columns) and {"title", "text", "body"} & set(columns):
                return place, separator, columns
    return None


def _csv_rows(lines: Iterator[str], place: int, separator: str, columns: list[str]) -> Iterator[Row]:
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise UsageError(f"the header names the column `{twice[0]}` twice: rename one")
    csv.field_size_limit(MAX_ROW_LENGTH)
    pending: list[str] = []  # lines to read again, last first
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := pending.pop() if pending else next(lines, ""):
            taken.append(line)
            yield line

    number, reader = place + 2, csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # A stray quote has swallowed the rows after it. Only its own line is at fault.
            yield Row(number, {}, "its quotation marks do not pair up: double those inside a quoted value")
            pending += reversed(taken[1:])
            number, reader = number + 1, csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
            continue
        if any(cell.strip() for cell in cells[len(columns) :]):
            yield Row(number, {}, f"it has more values than the header: quote a value that holds {separator!r}")
        elif any(cell.strip() for cell in cells) and [_column(cell[:20]) for cell in cells] != columns:
            yield Row(number, dict(zip(columns, cells, strict=False)))
        number += len(taken)


def _json_rows(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                value = json.loads(line, strict=False)
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                yield Row(number, {_column(name): item for name, item in value.items()})
            else:
                yield Row(number, {}, "it is not a JSON object on one line")
