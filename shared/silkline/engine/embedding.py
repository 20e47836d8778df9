"""Gives pages their vectors now, for a caller who waits."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from silkline.accounts.users import OPERATOR
from silkline.engine import rights
from silkline.engine.installation import Installation
from silkline.engine.searchable import catch_up
from silkline.engine.status import unembedded
from silkline.errors import UsageError
from silkline.index import outdated
from silkline.indexing import embedder
from silkline.indexing.cluster import shipping
from silkline.indexing.isolation import not_set_aside
from silkline.indexing.upgrading import upgrade_step

_WAIT_SECONDS = 0.5  # while another process has the project


@dataclass(frozen=True)
class EmbedReport:
    embedded: int  # pages
    unembedded: int
    seconds: float


def run(step: Callable[[], tuple[int, int]], progress: Callable[[EmbedReport], None] | None) -> EmbedReport:
    """Repeats `step`, here or in the admin function, until no page is left."""
    began, embedded = time.monotonic(), 0
    while True:
        before, left = step()
        embedded += max(before - left, 0)
        report = EmbedReport(embedded, left, round(time.monotonic() - began, 3))
        if progress:
            progress(report)
        if not left:
            return report


def step(installation: Installation, project: str) -> tuple[int, int]:
    """A few seconds' work. Returns how many pages lacked vectors before it, and how many do now."""
    database, settings = installation.database, installation.settings
    if settings.search.model is None:
        raise UsageError("[search] model is none: name a model, or take the setting out for the default")

    def look() -> tuple[dict[int, int], list[int]]:
        with database.snapshot() as cursor:
            project_ids = [own for own, _ in rights.generations(cursor, OPERATOR, project)]
            left = {own: unembedded(cursor, settings, own)[0] for own in project_ids}
            return left, [own for own in outdated.projects(cursor) if own in left]

    # Pages count only once they are indexed, and a crawl that was stopped may have left some waiting.
    with database.snapshot() as cursor:
        to_index = not_set_aside(cursor, [own for own, _ in rights.generations(cursor, OPERATOR, project)])
    for project_id in to_index:
        catch_up(installation, project_id)
    before, to_upgrade = look()
    # An upgrade stores each page anew, so it comes first.
    if to_upgrade and upgrade_step(database, settings):
        return 0, max(sum(before.values()), 1)
    for project_id in filter(before.get, before):
        if embedder.embed_batch(database, settings, project_id):
            shipping.catch_up(database, settings, project_id)
            break
    else:
        time.sleep(_WAIT_SECONDS * any(before.values()))
    return sum(before.values()), sum(look()[0].values())
