"""Writes a download's pages into a folder: a file for each, and a manifest."""

import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZipFile

from silkline.corpus.formats import zipped
from silkline.errors import SilklineError

MANIFEST = "manifest.json"
_REDIRECTS = "redirects.json"
_MAX_SLUG_BYTES = 80
_MAX_REDIRECTS = 20


@dataclass(frozen=True)
class Page:
    """A fetched page, to be saved as a file."""

    url: str
    content_type: str
    body: bytes


def file_name(url: str) -> str:
    """Safe on every system, since it has no folders, and distinct by its hash even where case is ignored."""
    path = re.sub(r"\.x?html?$", "", unquote(url.split("/", 3)[3]))
    slug = re.sub(r"\W+", "-", path).encode()[-_MAX_SLUG_BYTES:].decode(errors="ignore").strip("-") or "index"
    return f"{slug}-{hashlib.sha256(url.encode()).hexdigest()[:10]}.html"


def make_folder(wanted: Path | None) -> Path:
    """The folder asked for, else the first free one named like url0."""
    try:
        if wanted is not None:
            wanted.mkdir(parents=True, exist_ok=True)
            return wanted
        for number in itertools.count():
            with suppress(FileExistsError):
                (folder := Path(f"url{number}")).mkdir()  # atomic, so two commands never share one
                break
    except OSError as error:
        raise SilklineError(
            f"cannot make the folder {error.filename} ({error.strerror}): choose another --out"
        ) from error
    return folder


def save(folder: Path, pages: Iterable[Page], redirects: dict[str, str], *, browsable: bool) -> int:
    """Returns the number of pages."""
    manifest = []
    try:
        for page in pages:
            manifest.append(_manifest_entry(page))
            (folder / file_name(page.url)).write_bytes(page.body)
        if browsable:
            _rewrite_links(folder, manifest, redirects)
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
    except OSError as error:
        raise SilklineError(f"cannot write in {folder} ({error.strerror}): choose another --out") from error
    return len(manifest)


def _rewrite_links(folder: Path, manifest: list[dict[str, str]], redirects: dict[str, str]) -> None:
    from silkline.corpus.copies import browsable

    files = {item["url"]: item["file"] for item in manifest}

    def local_name(url: str) -> str | None:
        for _ in range(_MAX_REDIRECTS):
            url = redirects.get(url, url)
        return files.get(url)

    for item in manifest:
        path = folder / item["file"]
        path.write_bytes(browsable(path.read_bytes(), item["content_type"], item["url"], local_name).encode())
        item["content_type"] = "text/html; charset=utf-8"


def as_zip(pages: Iterable[Page], redirects: Callable[[], dict[str, str]]) -> Iterator[bytes]:
    """The same folder, for a client of the HTTP API."""

    def files() -> Iterator[tuple[str, list[bytes]]]:
        manifest = []
        for page in pages:
            manifest.append(_manifest_entry(page))
            yield file_name(page.url), [page.body]
        yield MANIFEST, [json.dumps(manifest, indent=1).encode()]
        yield _REDIRECTS, [json.dumps(redirects(), indent=1).encode()]

    return zipped(files())


def from_zip(archive: ZipFile) -> tuple[Iterator[Page], dict[str, str]]:
    """No name in the archive is ever used as a path."""
    manifest = json.loads(archive.read(MANIFEST))
    pages = (Page(item["url"], item["content_type"], archive.read(item["file"])) for item in manifest)
    return pages, json.loads(archive.read(_REDIRECTS))


def _manifest_entry(page: Page) -> dict[str, str]:
    return {"url": page.url, "file": file_name(page.url), "content_type": page.content_type}
