"""What the index function does in one call."""

import logging
from collections.abc import Callable
from functools import partial

from silkline.cloud import telemetry
from silkline.cloud.installation import Deployment
from silkline.crawl import finish
from silkline.frontier import signals
from silkline.indexing import indexer
from silkline.indexing.cluster import moving, shipping
from silkline.indexing.embedder import embed_step
from silkline.indexing.scanning import scan_step
from silkline.indexing.upgrading import upgrade_step
from silkline.projects import setbacks

log = logging.getLogger(__name__)

# The largest merge takes about a minute on a full core.
_STEP_SECONDS = 300


def index_while_there_is_time(deployment: Deployment, seconds_left: Callable[[], float]) -> None:
    database = deployment.database
    reserve = min(_STEP_SECONDS, seconds_left() / 2)
    index_step = partial(indexer.index_step, database, counts_deaths=True)
    merge_step = partial(indexer.merge_step, database, counts_deaths=True)
    close_step = partial(finish.close_step, database, counts_deaths=True)
    upgrade = partial(upgrade_step, database, deployment.settings, counts_deaths=True)
    scan = partial(scan_step, database, deployment.settings)  # idle, unless a layer brings Tesseract
    ship = partial(shipping.ship_step, database, deployment.settings)
    move = partial(moving.move_step, database, deployment.settings, counts_deaths=True)
    grown: set[int] = set()
    steps = 0
    while seconds_left() > reserve and (indexed := index_step()):
        grown.update(indexed)
        steps += len(indexed)
        ship()
    # From here on, new pages start another call and don't wait for the merges of this one.
    with database.transaction() as cursor:
        signals.clear_wakeup(cursor, "index")
    grown.update(index_step())
    for project_id in grown:
        while seconds_left() > reserve and merge_step(project_id):
            log.info("merged segments", extra={"ids": {"project_id": project_id}})
    while seconds_left() > reserve and (ship() or close_step() or index_step() or move() or upgrade() or scan()):
        pass
    deployment.wake_jobs()  # a closed crawl may have a report to mail
    while seconds_left() > reserve and (embed_step(database, deployment.settings) | ship()):
        pass
    if seconds_left() <= reserve:
        deployment.wake_indexer()
    elif deployment.settings.opensearch.url:
        deployment.set_clock()  # for what the cluster could not take yet
    report_health(deployment, IndexBatches=steps)


def report_health(deployment: Deployment, **counts: int) -> None:
    """An alarm watches the number of projects that are set aside."""
    with deployment.database.snapshot() as cursor:
        aside = setbacks.set_aside(cursor)
    for project_id, reason in aside.items():
        log.error("a project is set aside, since %s", reason, extra={"ids": {"project_id": project_id}})
    telemetry.emit_metrics(deployment.settings.aws.stack, **counts, ProjectsSetAside=len(aside))
