"""The installation's half of a folder's import. It is sent files, and never opens a path.

Each step is one call, with JSON in and out, so that `folder_sync` can run on another machine.
"""

import hashlib
import time
from base64 import b64decode
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from silkline.corpus.walking import format_by_name
from silkline.db import Cursor
from silkline.db.locks import Lock, lock
from silkline.engine import alerting, history
from silkline.engine.installation import Installation
from silkline.engine.searchable import catch_up
from silkline.errors import SilklineError
from silkline.extraction.model import UnreadableError
from silkline.frontier.entries import REMOVED
from silkline.frontier.notes import note_imported
from silkline.indexing import indexer, unread_scans
from silkline.indexing.anchor_text import rebuild_anchor_text
from silkline.indexing.cluster import placing
from silkline.indexing.faceting import Definitions
from silkline.indexing.files import ImportedFile, prepare_file
from silkline.indexing.preparing import PreparedPage, replace_pages
from silkline.indexing.scanning import read_scans
from silkline.model.imported import Folder
from silkline.pages import imported
from silkline.pages import store as pages
from silkline.projects import access
from silkline.projects import store as projects

_LISTED_AT_ONCE = 2000
# A call that has worked this long leaves the rest of its files to the next. So does one with this much text.
_SECONDS, _TEXT_BYTES = 30, 16 << 20
_TAKEN = "its address is that of a crawled page, a row or another file"


class Result(NamedTuple):
    """What came of one file."""

    outcome: str  # added, changed, skipped or failed
    reason: str = ""
    ended_page: bool = False  # it was in the index, and now is withheld
    is_shell: bool = False


def _folder(cursor: Cursor, folder_id: int) -> Folder:
    folder = imported.get(cursor, folder_id)
    if folder is None or projects.get(cursor, folder.project_id) is None:
        raise SilklineError("another command took the folder or its project away meanwhile")
    return folder


def _list_folders(installation: Installation, project: str) -> list[dict[str, Any]]:
    with installation.database.snapshot() as cursor:
        return list(map(asdict, imported.folders_of(cursor, projects.find(cursor, project) or 0)))


def _begin(installation: Installation, project: str, former_root: str, root: str, base_url: str | None) -> Any:
    """`former_root` is where the folder was at its last import. A base URL of None leaves the saved one."""
    with installation.database.transaction() as cursor:
        project_id = projects.lock(cursor, projects.ensure(cursor, project)).id
        placing.place(cursor, installation.settings, project_id)
        known = [own.id for own in imported.folders_of(cursor, project_id) if own.root == former_root]
        folder_id = known[0] if known else imported.add(cursor, project_id, root)
        imported.place(cursor, folder_id, root, base_url)
        if not known:
            history.log(cursor, project_id, f"began to import {root}")
        return {"folder": asdict(_folder(cursor, folder_id)), "page_bytes": installation.settings.limits.page_bytes}


def _list_files(installation: Installation, folder_id: int, after: str | None) -> list[list[Any]]:
    """Each one's path, stamp and digest, why it is withheld, and whether it has the name that it would get today."""
    with installation.database.snapshot() as cursor:
        folder = _folder(cursor, folder_id)
        found = imported.files_after(cursor, folder_id, after, _LISTED_AT_ONCE)
    return [[own.path, own.stamp, own.digest, own.withheld, own.url == folder.name_of(own.path)] for own in found]


def _add_piece(installation: Installation, folder_id: int, digest: str, number: int, data: str) -> None:
    with installation.database.transaction() as cursor:
        imported.add_piece(cursor, _folder(cursor, folder_id).id, digest, number, b64decode(data))


def _restamp(installation: Installation, folder_id: int, stamps: dict[str, str]) -> None:
    with installation.database.transaction() as cursor:
        imported.restamp(cursor, folder_id, stamps)


def _store(installation: Installation, folder_id: int, files: list[dict[str, Any]]) -> list[Result]:
    """Gives the results of the first files, or of all."""
    database, ends_at = installation.database, time.monotonic() + _SECONDS
    with database.snapshot() as cursor:
        folder = _folder(cursor, folder_id)
        facets = Definitions.of(cursor, folder.project_id)
        refusals = _refusals(cursor, folder, [file["path"] for file in files])
    results: dict[str, Result] = {}
    new: dict[str, PreparedPage] = {}
    shells, size = set(), 0
    for file in files:
        if (path := file["path"]) in refusals:
            results[path] = Result("skipped", refusals[path])
            continue
        try:
            whole = _whole(installation, folder, file)
            new[path], is_shell = prepare_file(database, installation.settings, facets, folder, whole)
            shells |= {path} if is_shell else set()
            size += len(new[path].page.text)
        except UnreadableError as error:
            results[path] = Result("failed", str(error))
        if time.monotonic() > ends_at or size > _TEXT_BYTES:
            break
    done = files[: len(results) + len(new)]
    results |= database.retrying(lambda cursor: _commit(cursor, folder, new, done))
    _catch_up(installation, folder.project_id)
    return [results[file["path"]]._replace(is_shell=file["path"] in shells) for file in done]


def _whole(installation: Installation, folder: Folder, file: dict[str, Any]) -> ImportedFile:
    raw = b64decode(file["data"])
    if file["has_pieces"]:
        with installation.database.snapshot() as cursor:
            raw = imported.joined_pieces(cursor, folder.id, file["digest"]) + raw
        if hashlib.sha256(raw).hexdigest() != file["digest"]:
            raise UnreadableError("another import of the folder took a part of it: import it again")
    modified: date | None = None
    with suppress(ValueError, OverflowError, OSError):
        modified = datetime.fromtimestamp(file["modified"], UTC).date()
    return ImportedFile(file["path"], raw, format_by_name(file["path"] or folder.root), modified)


def _refusals(cursor: Cursor, folder: Folder, paths: list[str]) -> dict[str, str]:
    """Why some of these files may not have the page that their name leads to."""
    names = {path: folder.name_of(path) for path in paths}
    removed = access.removed_among(cursor, folder.project_id, names.values())
    stored = pages.current(cursor, folder.project_id, names.values())
    owners: dict[str, tuple[int, str] | None] = {url: None for url, page in stored.items() if page.withheld != REMOVED}
    owners |= imported.owners(cursor, folder.project_id, names.values())
    return {
        path: REMOVED if name in removed else _TAKEN
        for path, name in names.items()
        if name in removed or owners.setdefault(name, (folder.id, path)) != (folder.id, path)
    }


def _commit(
    cursor: Cursor, folder: Folder, parsed: dict[str, PreparedPage], files: list[dict[str, Any]]
) -> dict[str, Result]:
    imported.drop_pieces(cursor, folder.id, [file["digest"] for file in files if file["has_pieces"]])
    if not parsed:
        return {}
    imported.set_settled(cursor, _folder(cursor, folder.id).id, False)
    # Again, since parsing took a while.
    results = {path: Result("skipped", reason) for path, reason in _refusals(cursor, folder, list(parsed)).items()}
    new = {path: prepared for path, prepared in parsed.items() if path not in results}
    old = {path: own for path, own in imported.files_at(cursor, folder.id, new).items() if own.digest}
    renamed = [own.url for path, own in old.items() if own.url != new[path].page.url]
    replace_pages(cursor, folder.project_id, new.values(), renamed)
    imported.save(cursor, folder, {file["path"]: file["stamp"] for file in files if file["path"] in new})
    note_imported(cursor, folder.project_id, [prepared.page.url for prepared in new.values()])
    for path, prepared in new.items():
        was_indexed = path in old and old[path].withheld is None
        if reason := prepared.page.withheld:
            results[path] = Result("skipped", reason, ended_page=was_indexed)
        else:
            results[path] = Result("changed" if was_indexed else "added")
    return results


def _remove(installation: Installation, folder_id: int, paths: list[str]) -> int:
    """Returns how many were in the index."""

    def work(cursor: Cursor) -> int:
        folder = _folder(cursor, folder_id)
        imported.set_settled(cursor, folder_id, False)
        gone = [own.url for own in imported.files_at(cursor, folder_id, paths).values() if own.digest]
        imported.forget(cursor, folder_id, paths)
        if gone:
            history.log(cursor, folder.project_id, f"took out the imported {history.some(gone)}", "removal")
        return sum(replace_pages(cursor, folder.project_id, [], gone).values())

    return installation.database.retrying(work)


def _catch_up(installation: Installation, project_id: int) -> None:
    catch_up(installation, project_id)
    while indexer.merge_step(installation.database, project_id):
        pass


def _finish(installation: Installation, folder_id: int) -> list[tuple[str, int, str]]:
    """Returns once all is searchable. Gives each reason for unread scans, with its count and one page."""
    database = installation.database
    with database.snapshot() as cursor:
        project_id = _folder(cursor, folder_id).project_id
    read_scans(database, installation.settings, project_id)
    _catch_up(installation, project_id)

    def settle(cursor: Cursor) -> None:
        if imported.set_settled(cursor, folder_id, True):
            lock(cursor, Lock.MERGE, project_id)
            rebuild_anchor_text(cursor, project_id)
        imported.tidy(cursor, folder_id)

    database.retrying(settle)
    catch_up(installation, project_id)
    indexer.store_layout(database, project_id)
    installation.wake()  # for the vectors
    alerting.attend_now(installation, project_id)
    with database.snapshot() as cursor:
        reasons = unread_scans.reasons(cursor, project_id)
        ours = sorted(url for url, own in imported.owners(cursor, project_id, reasons).items() if own[0] == folder_id)
    examples = {reasons[url]: url for url in reversed(ours)}
    return [(reason, count, examples[reason]) for reason, count in Counter(map(reasons.__getitem__, ours)).items()]


STEPS: dict[str, Callable[..., Any]] = {
    "list_folders": _list_folders,
    "begin": _begin,
    "list_files": _list_files,
    "add_piece": _add_piece,
    "restamp": _restamp,
    "store": _store,
    "remove": _remove,
    "finish": _finish,
}
