"""Exports and backups, on their way through the stack's bucket."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

from silkline.accounts.users import OPERATOR
from silkline.cloud import names
from silkline.cloud.clients import client
from silkline.db import Cursor
from silkline.engine import exports, maintenance
from silkline.engine.installation import Installation
from silkline.projects.exports import mark_ready

_LINK_SECONDS = 3600
_PART_BYTES = 16 << 20


def _place(key: str) -> dict[str, str]:
    return {"Bucket": os.environ[names.BUCKET], "Key": key}


def link(key: str, file_name: str) -> str:
    """A signed URL from which the object can be fetched for a while."""
    disposition = {"ResponseContentDisposition": f"attachment; filename*=UTF-8''{quote(file_name)}"}
    return str(client("s3").generate_presigned_url("get_object", _place(key) | disposition, _LINK_SECONDS))


@contextmanager
def _uploading(key: str) -> Iterator[Callable[[bytes], None]]:
    """The bucket's own rule clears away the parts of an upload that broke off."""
    s3, upload = client("s3"), _place(key)
    upload["UploadId"] = s3.create_multipart_upload(**upload)["UploadId"]
    parts: list[dict[str, object]] = []
    pending = bytearray()

    def send() -> None:
        tag = s3.upload_part(**upload, PartNumber=len(parts) + 1, Body=bytes(pending))["ETag"]
        parts.append({"PartNumber": len(parts) + 1, "ETag": tag})
        pending.clear()

    def write(chunk: bytes) -> None:
        if len(pending) >= _PART_BYTES:
            send()
        pending.extend(chunk)

    yield write
    send()
    s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})


def store_export(installation: Installation, cursor: Cursor, export_id: str) -> None:
    # The task's transaction is idle while the export is read in another.
    cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    with _uploading(f"exports/{export_id}") as write:
        for chunk in exports.contents(installation, OPERATOR, export_id):
            write(chunk)
    mark_ready(cursor, export_id)


def _backup(installation: Installation) -> str:
    with _uploading(key := f"backups/{uuid.uuid4()}") as write:
        maintenance.back_up(installation, write)
    return link(key, "silkline.backup")


def _upload_place(_installation: Installation) -> dict[str, str]:
    key = f"backups/{uuid.uuid4()}"
    return {"key": key, "url": client("s3").generate_presigned_url("put_object", _place(key), _LINK_SECONDS)}


def _restore(installation: Installation, key: str) -> None:
    maintenance.restore(installation, client("s3").get_object(**_place(key))["Body"])


# What --remote needs beyond `engine.operations`.
OPERATIONS: dict[str, Callable[..., object]] = {"backup": _backup, "upload_place": _upload_place, "restore": _restore}
