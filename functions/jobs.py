"""Does tasks, such as the parts of a reindex. Several copies run at once."""

from typing import Any

from functions import begin
from silkline.crawl.tasks import task_step
from silkline.frontier import signals

_TASK_SECONDS = 120


def handle(_event: object, context: Any) -> None:
    deployment, seconds_left = begin(context)
    reserve = min(_TASK_SECONDS, seconds_left() / 2)
    while seconds_left() > reserve and task_step(deployment.database, deployment.settings):
        deployment.wake_indexer()
    with deployment.database.transaction() as cursor:
        signals.clear_wakeup(cursor, "jobs")
    if seconds_left() <= reserve:
        deployment.start_function("jobs")
