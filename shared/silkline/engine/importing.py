"""Indexes the rows of a file as documents. The file is read where it lies, and sent on in batches."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from silkline.corpus.facet_columns import FacetColumns, cells_of
from silkline.corpus.records import Row
from silkline.db import Cursor
from silkline.engine import alerting, history
from silkline.engine.import_report import ImportReport
from silkline.engine.installation import Installation
from silkline.engine.searchable import catch_up, settle
from silkline.extraction.dates import parse_date, parse_typed_date
from silkline.extraction.model import MAX_TITLE_LENGTH, Content
from silkline.frontier.notes import note_imported
from silkline.indexing import indexer
from silkline.indexing.cluster import placing
from silkline.indexing.faceting import Definitions
from silkline.indexing.preparing import prepare, replace_pages
from silkline.model.imported import ROW_TYPE
from silkline.pages.facets import PageFacets
from silkline.pages.store import NOT_FETCHED, Edition
from silkline.projects import access
from silkline.projects import store as projects
from silkline.util import urls
from silkline.util.cleaning import clean_text

# Escaped as JSON, a batch must fit in a Lambda's 6 MB.
_REMOTE_BYTES = 6_000_000
_BATCH_CHARACTERS, _BATCH_DOCUMENTS = 900_000, 2000
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
Document = dict[str, Any]


def import_rows(
    rows: Iterable[Row], send: Callable[[list[Document]], dict[str, int]], *, remote: bool = False
) -> ImportReport:
    """Passes the valid rows to `send` in batches, and counts the rest."""
    columns = FacetColumns()
    report = ImportReport(facets=columns.chosen)
    for batch in _batches(rows, report, remote):
        labels = columns.labels([document.pop("cells") for document in batch])
        stored = send([document | {"facets": own} for document, own in zip(batch, labels, strict=True)])
        report.count(added=stored["imported"] - stored["updated"], changed=stored["updated"])
    if report.imported:
        send([])
    return report


def _batches(rows: Iterable[Row], report: ImportReport, remote: bool) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = encoded_size = 0
    for row in rows:
        document = row.problem or _document(row)
        if remote and isinstance(document, dict) and len(json.dumps(document)) > _REMOTE_BYTES:
            document["lines"] = ""  # its words matter more
        if remote and len(json.dumps(document)) > _REMOTE_BYTES:
            document = f"it is over the {_REMOTE_BYTES:,} bytes that --remote can send: split or shorten it"
        if isinstance(document, str):
            report.failed += 1
            report.note(document, row=row.line)
            continue
        if document["date"]:
            day = parse_typed_date(document["date"])
            if day is None:
                reason = f"it went in without its date {document['date'][:40]!r}: write that like 2024-03-14"
                report.note(reason, row=row.line)
            document["date"] = day.isoformat() if day else ""
        own = sum(map(len, document.values()))
        own += sum(len(name) + len(value) + 2 for name, values in document["cells"].items() for value in values)
        encoded = len(json.dumps(document)) if remote else 0  # an emoji takes 12 bytes
        is_full = size + own > _BATCH_CHARACTERS or encoded_size + encoded > _REMOTE_BYTES // 2
        if batch and (is_full or len(batch) >= _BATCH_DOCUMENTS):
            yield batch
            batch, size, encoded_size = [], 0, 0
        batch.append(document)
        size += own
        encoded_size += encoded
    if batch:
        yield batch


def _document(row: Row) -> Document | str:
    """The row's document, or what is wrong with it."""
    given = {name: value for name, value in row.values.items() if value is not None}
    if wrong := [name for name, value in given.items() if isinstance(value, list | dict)]:
        return f"its `{wrong[0]}` is not text"
    if any(isinstance(value, str) and _UNDECODED.search(value) for value in given.values()):
        return "it is not in UTF-8, unlike the rows before it"
    texts = {name: clean_text(str(value)) for name, value in given.items()}
    name = texts.get("url") or texts.get("id")
    if not name:
        return "it has no `url` or `id`"
    url = urls.resolve("about:blank", name) if "://" in name and "#" not in name else None
    if len((url or name).encode()) > urls.MAX_URL_LENGTH:
        return f"its `url` or `id` is longer than {urls.MAX_URL_LENGTH:,} bytes"
    if not texts.keys() & {"title", "text", "body"}:
        return "it has no `title`, `text` or `body`"
    kept = {key: texts.get(key, "") for key in ("title", "date", "lang")}
    lines = str(given.get("text" if texts.get("text") else "body", "")).splitlines()
    return {
        "url": url or name,
        "lines": _CONTROLS.sub(" ", "\n".join(lines)).strip("\n") if lines[1:] else "",
        "text": texts.get("text") or texts.get("body", ""),
        "cells": cells_of(row.extras),
        **kept,
    }


def store(
    installation: Installation,
    project: str,
    documents: Sequence[Document] = (),
    folder_step: str | None = None,
    arguments: dict[str, Any] | None = None,
) -> Any:
    """The installation's half of every import: a batch of rows, or one of a folder's steps."""
    if folder_step is None:
        return _store_rows(installation, project, documents)
    from silkline.engine.folder_steps import STEPS

    return STEPS[folder_step](installation, **arguments or {})


def _store_rows(installation: Installation, project: str, documents: Sequence[Document]) -> dict[str, int]:
    """Returns once they are searchable. An empty batch says that no more will come."""
    database = installation.database
    with database.transaction() as cursor:
        project_id = projects.ensure(cursor, project)
        placing.place(cursor, installation.settings, project_id)
        removed = access.removed_among(cursor, project_id, [document["url"] for document in documents])
        definitions = Definitions.of(cursor, project_id)
        if not documents:
            history.log(cursor, project_id, "imported the rows of a file")
    new = {}
    for document in documents:
        if document["url"] not in removed:
            title, published = document["title"][:MAX_TITLE_LENGTH], parse_date(document["date"])
            content = Content(title, document["text"], language=document["lang"], published=published)
            raw = document.get("lines", "").encode() or None
            edition = Edition(hashlib.sha256(raw).digest(), ROW_TYPE, "", "") if raw else NOT_FETCHED
            prepared = prepare(document["url"], content, edition, raw, filetype="txt")
            prepared = prepared.with_facets(PageFacets(imported=document.get("facets", ())))
            new[document["url"]] = definitions.applied(prepared, None, (), installation.settings)

    def commit(cursor: Cursor) -> dict[str, bool]:
        replaced = replace_pages(cursor, project_id, new.values())
        note_imported(cursor, project_id, [url for url in replaced if new[url].page.body])
        return replaced

    replaced = database.retrying(commit)
    catch_up(installation, project_id)
    while indexer.merge_step(database, project_id):
        pass
    if not documents:
        settle(installation, project_id)
        alerting.attend_now(installation, project_id)
    imported = len(documents) - sum(document["url"] in removed for document in documents)
    return {"imported": imported, "updated": len(replaced) + imported - len(new)}
