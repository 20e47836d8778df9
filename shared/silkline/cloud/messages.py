"""The queue's messages: versioned ASCII JSON that a person can read.

Only the token has force. The rest describes the batch, and PostgreSQL has the last word on it.
"""

import json
import re
from dataclasses import dataclass

from silkline.frontier.leasing import Batch

VERSION = 1
WAKE = json.dumps({"version": VERSION, "kind": "wake"})
_TOKEN = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class BadMessageError(Exception):
    pass


@dataclass(frozen=True)
class Message:
    token: str | None = None  # None in a wake-up
    project: str | None = None
    crawl: int | None = None


def encode(batch: Batch, project: str) -> str:
    urls = [leased._asdict() for leased in batch.urls]
    return json.dumps(
        {
            "version": VERSION,
            "kind": "batch",
            "project": project,
            "crawl": batch.crawl_id,
            "token": batch.token,
            "urls": urls,
        }
    )


def decode(body: str) -> Message:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        raise BadMessageError("the message is not JSON") from None
    match data:
        case {"version": version} if version != VERSION:
            raise BadMessageError(f"the message's version is not {VERSION}")
        case {"version": _, "kind": "wake"}:
            return Message()
        case {"version": _, "kind": "batch", "token": str(token), "project": str(project), "crawl": int(crawl)}:
            if _TOKEN.fullmatch(token):
                return Message(token, project, crawl)
    raise BadMessageError("the message is neither a batch nor a wake-up")


def token_in(body: str) -> str | None:
    """Even a message that cannot be decoded may name a lease, whose URLs should be told."""
    found = _TOKEN.search(body)
    return found[0] if found else None
