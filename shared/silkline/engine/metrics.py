"""The state of an installation as Prometheus metrics. It is read from the database, so any server gives the same."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from silkline.accounts.users import OPERATOR
from silkline.config import Settings
from silkline.db import Cursor
from silkline.engine import rights, status
from silkline.frontier import crawls, signals, workers
from silkline.index import writing
from silkline.index.cluster import backlog, indexes
from silkline.projects import setbacks
from silkline.version import VERSION

_OF_A_PROJECT = {
    "documents": "Pages that a search can find",
    "pending_urls": "URLs that an unfinished crawl has yet to fetch",
    "indexing_pages": "Fetched pages that wait for the indexer",
    "unembedded_pages": "Pages that a search by meaning cannot find yet",
    "held_pages": "Pages that the brake kept as they were in the latest crawl",
    "crawl_running": "Whether a crawl is running",
    "last_crawl_timestamp_seconds": "When a crawl last came to its end, or 0",
    "set_aside": "Whether indexing has stopped for a fault",
    "opensearch_failing": "Whether OpenSearch failed to take the latest changes",
    "opensearch_refused_pages": "Pages that OpenSearch would not take",
}


def of_installation(cursor: Cursor, settings: Settings) -> Iterator[Metric]:
    release = GaugeMetricFamily("silkline_build_info", "The release that answers", labels=["version"])
    release.add_metric([VERSION], 1)
    yield release
    yield GaugeMetricFamily("silkline_workers", "Processes that crawl", len(workers.alive(cursor)))
    yield GaugeMetricFamily("silkline_dead_letters", "Queue messages given up", signals.dead_letters(cursor))
    yield from _of_projects(cursor, settings)


def _of_projects(cursor: Cursor, settings: Settings) -> Iterator[Metric]:
    gauges = {
        name: GaugeMetricFamily(f"silkline_{name}", meaning, labels=["project"])
        for name, meaning in _OF_A_PROJECT.items()
    }
    visited = CounterMetricFamily("silkline_crawled_urls", "URLs settled by all crawls", labels=["project", "outcome"])
    set_aside = setbacks.set_aside(cursor)
    for project in rights.visible(cursor, OPERATOR):
        latest, totals = crawls.latest(cursor, project.id), crawls.totals(cursor, project.id)
        in_cluster = indexes.of(cursor, project.id)
        values = {
            "documents": writing.documents(cursor, project.id),
            "pending_urls": latest.pending if latest and not latest.is_over else 0,
            "indexing_pages": status.indexing(cursor, project.id),
            "unembedded_pages": status.unembedded(cursor, settings, project.id)[0],
            "held_pages": latest.held if latest else 0,
            "crawl_running": latest is not None and latest.state in ("running", "closing"),
            "last_crawl_timestamp_seconds": totals.last_done_at.timestamp() if totals.last_done_at else 0,
            "set_aside": project.id in set_aside,
            "opensearch_failing": any(own.has_failed for own in in_cluster),
            "opensearch_refused_pages": sum(
                count for own in in_cluster for count, *_ in backlog.refusals(cursor, own.id)
            ),
        }
        for name, gauge in gauges.items():
            gauge.add_metric([project.name], values[name])
        for outcome, count in totals.outcomes.items():
            visited.add_metric([project.name, outcome], count)
    yield from gauges.values()
    yield visited
