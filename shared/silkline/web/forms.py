"""Reads a posted form."""

from typing import NamedTuple
from urllib.parse import parse_qsl

from silkline.errors import UsageError

_MAX_PARTS = 1000
_MAX_NESTED_PARTS = 20


class Form(NamedTuple):
    """The fields and uploaded files of a posted form."""

    fields: dict[str, str]
    files: dict[str, bytes]  # by the name that each had on the sender's machine


def read_form(body: bytes, content_type: str) -> Form:
    """Of a damaged form, it gives what comes before the damage."""
    if not content_type.startswith("multipart/"):
        return Form(dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)), {})
    lowered = body.lower()
    if lowered.count(b"content-disposition") > _MAX_PARTS or lowered.count(b"multipart/") > _MAX_NESTED_PARTS:
        raise UsageError("the form has too many parts")
    from silkline.web.form_parts import read_parts

    form = Form({}, {})
    for name, file_name, data in read_parts(body, content_type, _MAX_PARTS):
        if file_name:
            form.files[file_name] = data
        else:
            form.fields[name] = data.decode(errors="replace")
    return form
