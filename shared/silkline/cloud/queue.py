"""The calls that Silkline makes to SQS."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from silkline.cloud import telemetry

log = logging.getLogger(__name__)

MAX_DELAY_SECONDS = 900
_MAX_ENTRIES = 10
_MAX_REQUEST_BYTES = 256 * 1024
_SEND_ATTEMPTS = 3


class Queue:
    def __init__(self, sqs: Any, url: str) -> None:
        self._sqs = sqs
        self._url = url

    def send(self, bodies: Sequence[str]) -> list[str]:
        """Returns the bodies that SQS would not take. It can refuse some and still answer 200."""
        unsent = list(bodies)
        for attempt in range(_SEND_ATTEMPTS):
            if unsent:
                time.sleep(0.1 * attempt)
                unsent = [body for request in _requests(unsent) for body in self._send_together(request)]
        return unsent

    def _send_together(self, bodies: list[str]) -> list[str]:
        entries = [{"Id": str(number), "MessageBody": body} for number, body in enumerate(bodies)]
        telemetry.count(sqs_sends=1)
        failures = self._sqs.send_message_batch(QueueUrl=self._url, Entries=entries).get("Failed", [])
        for failure in failures:
            log.warning("SQS refused a message: %s", failure.get("Code"))
        return [bodies[int(failure["Id"])] for failure in failures]

    def send_later(self, body: str, seconds: int) -> None:
        telemetry.count(sqs_sends=1)
        self._sqs.send_message(QueueUrl=self._url, MessageBody=body, DelaySeconds=seconds)

    def redeliver_soon(self, receipt: str, seconds: int) -> None:
        self._sqs.change_message_visibility(QueueUrl=self._url, ReceiptHandle=receipt, VisibilityTimeout=seconds)

    def drain(self) -> None:
        # PurgeQueue works once a minute, and may take messages that arrive after it.
        while messages := self._sqs.receive_message(QueueUrl=self._url, MaxNumberOfMessages=10, WaitTimeSeconds=1).get(
            "Messages"
        ):
            entries = [{"Id": str(n), "ReceiptHandle": message["ReceiptHandle"]} for n, message in enumerate(messages)]
            self._sqs.delete_message_batch(QueueUrl=self._url, Entries=entries)


def _requests(bodies: list[str]) -> list[list[str]]:
    requests: list[list[str]] = []
    for body in bodies:
        last = requests[-1] if requests else []
        if 0 < len(last) < _MAX_ENTRIES and sum(map(len, last)) + len(body) <= _MAX_REQUEST_BYTES:
            last.append(body)
        else:
            requests.append([body])
    return requests
