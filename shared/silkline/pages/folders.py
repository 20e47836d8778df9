"""Finds the pages whose URL lies in a folder."""

from collections.abc import Iterable

from silkline.db import Cursor
from silkline.db.prepared import Prepared, array

_IN_FOLDER = Prepared(
    """SELECT id FROM pages, lower(substr(url, strpos(url, '//') + 2)) AS address
       WHERE id = ANY($1::bigint[])
         AND starts_with(split_part(substr(address, strpos(address, '/')), '?', 1) || '/', $2::text || '/')"""
)


def in_folder(cursor: Cursor, page_ids: Iterable[int], folder: str) -> list[int]:
    """`folder` is a path in lower case, with no slash at its end."""
    return [page_id for (page_id,) in _IN_FOLDER.rows(cursor, array(page_ids), folder)]
