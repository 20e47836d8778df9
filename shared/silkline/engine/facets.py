"""Brings a project's stored pages into line with its facets."""

import time

from silkline.engine.installation import Installation, existing_project
from silkline.errors import SilklineError
from silkline.frontier import tasks
from silkline.indexing.cluster import shipping
from silkline.indexing.faceting import queue_renewal, renew_some
from silkline.model.facets import TASK
from silkline.worker.tasks import task_step

_POLL_SECONDS = 0.1


def renew(installation: Installation, project: str) -> None:
    """Returns once searches go by the project's present facets."""
    with installation.database.transaction() as cursor:
        project_id = existing_project(cursor, project) or 0
        tasks.cancel(cursor, project_id, TASK)
        queue_renewal(cursor, project_id)
    while True:
        with installation.database.snapshot() as cursor:
            left, given_up = tasks.left(cursor, project_id, TASK)
        if given_up:
            raise SilklineError("reading the stored pages' facets kept failing: see the errors above")
        if not left:
            shipping.catch_up(installation.database, installation.settings, project_id)
            return
        if not task_step(installation.database, installation.settings, {TASK: renew_some}):
            time.sleep(_POLL_SECONDS)  # a worker has it
