"""What the crawl function does with the messages of one call."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from silkline.cloud import messages, names, telemetry
from silkline.cloud.dispatching import CRAWL_WAKEUP
from silkline.cloud.installation import Deployment
from silkline.crawl.visit import Visitor
from silkline.errors import DatabaseUnavailableError
from silkline.frontier import leases, lock_frontier, signals

log = logging.getLogger(__name__)

_WRAP_UP_SECONDS = 10
_INDEX_EVERY_SECONDS = 3
# Soon enough for the lease to outlast every delivery.
_REDELIVERY_SECONDS = 2


@dataclass(frozen=True)
class Record:
    """One SQS message, as Lambda delivers it."""

    id: str
    body: str
    receipt: str
    receives: int

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Record":
        receives = int(record.get("attributes", {}).get("ApproximateReceiveCount", 1))
        return cls(record["messageId"], record["body"], record.get("receiptHandle", ""), receives)


def handle_records(deployment: Deployment, records: list[Record], seconds_left: Callable[[], float]) -> list[str]:
    """Returns the ids of the messages that failed. If the database or SQS fails, so does the whole call."""
    telemetry.count(messages=len(records))
    failures: dict[Record, str] = {}
    batches: dict[Record, str] = {}
    for record in records:
        try:
            message = messages.decode(record.body)
        except messages.BadMessageError as error:
            failures[record] = str(error)
            continue
        if message.token is None:
            with deployment.database.transaction() as cursor:
                signals.clear_wakeup(cursor, CRAWL_WAKEUP)
        else:
            batches[record] = message.token
            log.info("visiting a batch", extra={"ids": {"project": message.project, "crawl": message.crawl}})

    visitor = Visitor(deployment.database, deployment.settings)
    if batches and (reason := _visit(deployment, visitor, list(batches.values()), seconds_left)):
        for record, token in batches.items():  # one at a time, to find which is at fault
            if len(batches) == 1 or (reason := _visit(deployment, visitor, [token], seconds_left)):
                failures[record] = reason or ""
    for record, cause in failures.items():
        _reject(deployment, record, cause)
    deployment.wake()
    telemetry.emit_metrics(deployment.settings.aws.stack, UrlsVisited=visitor.settled, MessagesFailed=len(failures))
    return [record.id for record in failures]


def _visit(
    deployment: Deployment, visitor: Visitor, tokens: list[str], seconds_left: Callable[[], float]
) -> str | None:
    """Returns the reason, if the visit failed."""
    indexed_at = time.monotonic()

    def pass_work_on(batch_ended: bool) -> None:
        nonlocal indexed_at
        try:
            if batch_ended:  # its host need not wait for the slowest of this call
                deployment.dispatch()
            if time.monotonic() > indexed_at + _INDEX_EVERY_SECONDS:
                indexed_at = time.monotonic()
                deployment.wake_indexer()
        except Exception:
            log.exception("could not pass work on; the end of the call tries again")

    # Half the call at most is kept back, so that a long fetch limit cannot stop all fetching.
    reserve = min(deployment.settings.limits.fetch_seconds + _WRAP_UP_SECONDS, seconds_left() / 2)
    try:
        visitor.visit(
            tokens,
            after_commit=pass_work_on,
            may_request=lambda: seconds_left() > reserve,
            stop=lambda: seconds_left() < min(_WRAP_UP_SECONDS, reserve / 2),
        )
    except DatabaseUnavailableError:
        raise
    except Exception as error:
        log.exception("a visit failed")
        with deployment.database.transaction() as cursor:
            lock_frontier(cursor)
            leases.unclaim(cursor, tokens)
        return f"its visit failed with {type(error).__name__}"
    return None


def _reject(deployment: Deployment, record: Record, reason: str) -> None:
    log.error("message %s failed: %s", record.id, reason)
    if record.receives >= names.MAX_RECEIVES:
        with deployment.database.transaction() as cursor:
            lock_frontier(cursor)
            signals.note_dead_letter(cursor, record.id, reason)
            if token := messages.token_in(record.body):
                leases.abandon(cursor, token, f"its message went to the dead-letter queue: {reason}")
    try:
        deployment.queue.redeliver_soon(record.receipt, _REDELIVERY_SECONDS)
    except Exception:
        log.warning("message %s will come again after the usual time", record.id)
