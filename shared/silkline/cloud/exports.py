"""Exports in the stack's bucket."""

import os
from urllib.parse import quote

from silkline.accounts.users import OPERATOR
from silkline.cloud import names
from silkline.cloud.clients import client
from silkline.db import Cursor
from silkline.engine.installation import Installation
from silkline.projects import exports

_LINK_SECONDS = 3600
_PART_BYTES = 16 << 20


def link(export_id: str, file_name: str) -> str:
    wanted = {"Bucket": os.environ[names.BUCKET], "Key": export_id}
    disposition = {"ResponseContentDisposition": f"attachment; filename*=UTF-8''{quote(file_name)}"}
    return str(client("s3").generate_presigned_url("get_object", wanted | disposition, _LINK_SECONDS))


def store(installation: Installation, cursor: Cursor, export_id: str) -> None:
    """The bucket's own rule clears away the parts of an upload that broke off."""
    from silkline.engine.exports import contents

    # The task's transaction is idle while the export is read in another.
    cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    s3 = client("s3")
    upload = {"Bucket": os.environ[names.BUCKET], "Key": export_id}
    upload["UploadId"] = s3.create_multipart_upload(**upload)["UploadId"]
    parts: list[dict[str, object]] = []
    pending = bytearray()

    def send() -> None:
        number = len(parts) + 1
        parts.append(
            {"PartNumber": number, "ETag": s3.upload_part(**upload, PartNumber=number, Body=bytes(pending))["ETag"]}
        )
        pending.clear()

    for chunk in contents(installation, OPERATOR, export_id):
        if len(pending) >= _PART_BYTES:
            send()
        pending += chunk
    send()
    s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})
    exports.mark_ready(cursor, export_id)
