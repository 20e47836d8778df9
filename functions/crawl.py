"""Visits the batches in its SQS messages, and queues their children."""

from typing import Any

from functions import begin
from silkline.cloud.crawling import Record, handle_records


def handle(event: dict[str, Any], context: Any) -> dict[str, Any]:
    deployment, seconds_left = begin(context)
    failed = handle_records(deployment, [Record.of(record) for record in event["Records"]], seconds_left)
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}
