"""What the index function does in one call."""

import logging
from collections.abc import Callable

from silkline.cloud import telemetry
from silkline.cloud.installation import Deployment
from silkline.crawl import upkeep
from silkline.frontier import signals

log = logging.getLogger(__name__)

# The largest merge takes about a minute on a full core.
_STEP_SECONDS = 300


def index_while_there_is_time(deployment: Deployment, seconds_left: Callable[[], float]) -> None:
    database = deployment.database
    reserve = min(_STEP_SECONDS, seconds_left() / 2)
    grown: set[int] = set()
    steps = 0
    while seconds_left() > reserve and (indexed := upkeep.index_step(database)):
        grown.update(indexed)
        steps += len(indexed)
    # From here on, new pages start another call and don't wait for the merges of this one.
    with database.transaction() as cursor:
        signals.clear_wakeup(cursor, "index")
    grown.update(upkeep.index_step(database))
    for project_id in grown:
        while seconds_left() > reserve and upkeep.merge_step(database, project_id):
            log.info("merged segments", extra={"ids": {"project_id": project_id}})
    while seconds_left() > reserve and (upkeep.close_step(database) or upkeep.index_step(database)):
        pass
    if seconds_left() <= reserve:
        deployment.wake_indexer()
    deployment.wake_jobs()  # a closed crawl may have a report to mail
    telemetry.emit_metrics(deployment.settings.aws.stack, IndexBatches=steps)
