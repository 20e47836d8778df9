"""Runs the commands given with --remote. Only IAM can invoke it."""

import os
from typing import Any

from functions import begin
from silkline.cloud import names, remote
from silkline.cloud.clients import client
from silkline.cloud.queue import Queue


def handle(event: dict[str, Any], context: Any) -> dict[str, Any]:
    deployment, _ = begin(context)
    if event.get("operation") == "retry":
        # The frontier knows the dead messages' URLs, and an empty queue ends the alarm.
        Queue(client("sqs"), os.environ[names.DEAD_LETTERS_URL]).drain()
    answer = remote.answer(deployment, event)
    if event.get("operation") == "migrate" and "result" in answer:
        deployment.wake_indexer()  # a new release may have an index to upgrade
    return answer
