"""What `silkline status` shows of a project."""

from dataclasses import dataclass, field

from silkline.accounts import unsent_resets
from silkline.config import Settings
from silkline.corpus.reports import Cause
from silkline.crawl.report import CrawlReport, report_of
from silkline.db import Cursor
from silkline.engine.unread import with_steps
from silkline.frontier import crawls, entries, holds, signals, workers
from silkline.frontier.holds import Hold
from silkline.index import outdated, queue, vector_sets, writing
from silkline.index.blocks import DamagedIndexError
from silkline.index.cluster import backlog, indexes
from silkline.index.cluster.indexes import ClusterIndex
from silkline.projects import setbacks, sources

_COMMONEST_FAILURES = 10


@dataclass(frozen=True, kw_only=True)
class WorkerStatus:
    machine: str
    pid: int
    pages: int
    pages_per_second: float


@dataclass(frozen=True, kw_only=True)
class ClusterStatus:
    """A project's index in OpenSearch, as last heard of. During a move there, it is the new one."""

    index: str
    waiting: int  # changes that it has yet to be sent
    knn: bool | None  # whether the cluster has the k-NN plugin; None until the index is made
    problem: str | None  # why it is behind
    refused: list[Cause]  # the pages that it would not take


@dataclass(frozen=True, kw_only=True)
class Status:
    project: str
    documents: int  # pages that a search can find now
    pending: int  # URLs that an unfinished crawl has yet to fetch
    indexing: int  # fetched pages that wait for the indexer
    workers: list[WorkerStatus]
    sources: list[str]
    crawl: CrawlReport | None  # the latest
    failures: list[Cause]  # its commonest
    dead_letters: int  # queue messages, of any project, given up since the last retry
    upgrading: int = 0  # pages that an earlier release indexed, and that have yet to be indexed again
    set_aside: str | None = None  # why its indexing has stopped, and how to mend it
    unembedded: int = 0  # pages that a search by meaning cannot find yet
    embedding_problem: str | None = None  # why they stay so
    holds: list[Hold] = field(default_factory=list)  # for each source, what the brake keeps as it was
    unsent_resets: int = 0  # accounts whose link to reset a password the mail server has not taken, in the last week
    backend: str = "embedded"  # the one that answers its searches
    moving_to: str | None = None  # the back end that a reindex is filling
    opensearch: ClusterStatus | None = None


def _outdated_pages(cursor: Cursor, project_id: int) -> int:
    try:
        return outdated.count(cursor, project_id)
    except DamagedIndexError:  # the status of a damaged project is wanted most
        return 0


def indexing(cursor: Cursor, project_id: int) -> int:
    live = indexes.live(cursor, project_id)
    return queue.waiting(cursor, project_id) + (backlog.waiting(cursor, live.id) if live else 0)


def _cluster(cursor: Cursor, settings: Settings, index: ClusterIndex) -> ClusterStatus:
    refused = backlog.refusals(cursor, index.id)
    return ClusterStatus(
        index=f"{settings.opensearch.prefix}-{index.key}",
        waiting=backlog.waiting(cursor, index.id),
        knn=index.has_knn,
        problem=index.problem,
        refused=[
            Cause(reason=reason, count=count, example=url) for count, reason, url in refused[:_COMMONEST_FAILURES]
        ],
    )


def unembedded(cursor: Cursor, settings: Settings, project_id: int) -> tuple[int, str | None]:
    """How many pages wait for vectors, and what stops them from getting any."""
    if settings.search.model is None:
        return 0, None
    return vector_sets.progress(cursor, project_id, str(settings.search.model)) or (
        writing.documents(cursor, project_id),
        None,
    )


def status_of(cursor: Cursor, settings: Settings, name: str, project_id: int | None) -> Status:
    project_id = project_id or 0
    crawl = crawls.latest(cursor, project_id)
    failures = entries.failures(cursor, project_id, crawl.id, _COMMONEST_FAILURES) if crawl and crawl.failed else []
    lacking, problem = unembedded(cursor, settings, project_id)
    in_cluster = indexes.of(cursor, project_id)
    is_filling = any(own.role == "filling" for own in in_cluster)
    return Status(
        backend="opensearch" if any(own.role == "live" for own in in_cluster) else "embedded",
        moving_to="opensearch" if is_filling else "embedded" if any(own.is_leaving for own in in_cluster) else None,
        opensearch=_cluster(cursor, settings, in_cluster[-1]) if in_cluster else None,
        project=name,
        documents=writing.documents(cursor, project_id),
        pending=crawl.pending if crawl and not crawl.is_over else 0,
        indexing=indexing(cursor, project_id),
        workers=[WorkerStatus(**worker._asdict()) for worker in workers.alive(cursor)],
        sources=[source.url for source in sources.of(cursor, project_id)],
        crawl=with_steps(cursor, settings, project_id, report_of(crawl)) if crawl else None,
        failures=[Cause(*row) for row in failures],
        dead_letters=signals.dead_letters(cursor),
        upgrading=_outdated_pages(cursor, project_id),
        set_aside=setbacks.advice(cursor, project_id),
        unembedded=lacking,
        embedding_problem=problem if lacking else None,
        holds=holds.in_force(cursor, project_id),
        unsent_resets=len(unsent_resets.of_last_week(cursor)),
    )
