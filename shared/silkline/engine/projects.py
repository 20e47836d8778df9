"""Creates, shows, changes and deletes projects, on behalf of a user."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

from silkline.accounts import users
from silkline.accounts.users import OPERATOR, User
from silkline.corpus import seed_search
from silkline.corpus.reports import Report, compile_report
from silkline.corpus.tables import SourceStatus, source_statuses
from silkline.crawl.report import CrawlReport, report_of
from silkline.crawl.start import can_go_on
from silkline.db import Cursor
from silkline.engine import history, logins, owners, rights
from silkline.engine.installation import Installation
from silkline.errors import ForbiddenError, NotFoundError, UsageError
from silkline.frontier import crawls, holds, lock_frontier, tasks
from silkline.frontier.holds import Hold
from silkline.index import writing
from silkline.model import facets
from silkline.model.options import DEFAULT_PROJECT
from silkline.model.project_settings import ProjectSettings
from silkline.model.rules import Rules, Source
from silkline.projects import credentials, events, sources
from silkline.projects import store as projects
from silkline.projects.events import Event
from silkline.projects.store import Project
from silkline.util.cleaning import clean_text
from silkline.util.times import now, stamp
from silkline.util.urls import parse_typed

MAX_SOURCES = 20_000
_MAX_PROJECTS_OF_A_USER = 100
_SHOWN = 1000


@dataclass(frozen=True, kw_only=True)
class ProjectSummary(ProjectSettings):
    """A project as a list shows it."""

    name: str
    owner: str | None  # None if it is the admins'
    published: bool
    documents: int
    state: str  # new, starting, running, stopped or idle
    next_run_at: str | None
    schedule_paused: bool = False  # it is set to run again, but will not until it is started


@dataclass(frozen=True, kw_only=True)
class Run(CrawlReport):
    """One crawl of a project, with its number."""

    run: int
    started_at: str


@dataclass(frozen=True, kw_only=True)
class ProjectDetails(ProjectSummary):
    """A project as its own page shows it."""

    signed_in_to: list[str]  # the origins whose pages may have needed credentials
    holds: list[Hold]
    source_count: int
    sources: list[SourceStatus]  # the first
    runs: list[Run]  # the latest first, as is the history
    history: list[Event]
    warnings: list[str] = field(default_factory=list)  # what its settings will not do as one would expect


def create(
    installation: Installation, user: User, name: str, owner: str | None = None, **changes: Any
) -> ProjectDetails:
    give_credentials = logins.among(installation, user, None, changes)
    with installation.database.transaction() as cursor:
        if not user.is_admin:
            if name == DEFAULT_PROJECT:
                raise UsageError(f"the name {name!r} is taken: choose another")
            if sum(own.name[0] != "~" for own in projects.owned_by(cursor, user.id)) >= _MAX_PROJECTS_OF_A_USER:
                raise ForbiddenError(f"an account has at most {_MAX_PROJECTS_OF_A_USER} projects: delete one")
        holder = user if owner is None else owners.new_owner(cursor, user, owner)
        project = projects.create(cursor, name, None if holder is None or holder is OPERATOR else holder.id)
        history.note(cursor, project.id, user, "created the project", more=f"it belongs to {owner}" if owner else "")
        _change(cursor, installation, user, give_credentials(cursor, project), **changes)
    return show(installation, user, name)


def change(
    installation: Installation, user: User, name: str, logins_seen: str | None = None, **changes: Any
) -> ProjectDetails:
    """A change holds from the next run, but for facets, which a worker reads from the stored pages.

    `logins_seen` is the `logins_version` of the form that asks for it.
    """
    share_with_owner = changes.get("share_with_owner") is True
    give_credentials = logins.among(installation, user, name, changes)
    with installation.database.transaction() as cursor:
        project = projects.lock(cursor, rights.managed(cursor, user, name).id)
        widens = changes.get("published") or "owner" in changes
        if widens and logins_seen not in (None, credentials.logins_version(cursor, project.id)):
            raise UsageError(
                f"the project {name} got other credentials after this form was opened: look at them, and save again"
            )
        if "owner" in changes:
            owners.hand_over(cursor, user, project, changes.pop("owner"), share_with_owner=share_with_owner)
        _change(cursor, installation, user, give_credentials(cursor, project), **changes)
    if changes.keys() & {"facets", "every"}:
        installation.wake()
    return show(installation, user, name)


def _change(
    cursor: Cursor,
    installation: Installation,
    user: User,
    project: Project,
    urls: Iterable[str] = (),
    files: dict[str, list[str]] | None = None,
    remove_urls: Iterable[str] = (),
    published: bool | None = None,
    left_out: Sequence[str] = (),
    **settings: Any,
) -> None:
    """`files` gives the URLs that were read from each file, and `left_out` what was wrong with other lines."""
    project_settings, least_delay = project.settings.changed(settings), installation.settings.crawler.delay
    if project_settings.query:
        from silkline.query.parsing import check_topic  # it loads NumPy, which most commands do without

        check_topic(project_settings.query)
    if project_settings.seeds_from and project_settings.seeds_from != project.settings.seeds_from:
        seed_search.check_available(installation.settings, project_settings.seeds_from)
    search = project_settings.seeds_from, project_settings.query
    if search != (project.settings.seeds_from, project.settings.query) and (refusal := seed_search.refusal(*search)):
        raise UsageError(refusal)
    least_allowed = least_delay if project.settings.delay is None else min(least_delay, project.settings.delay)
    if not user.is_admin and project_settings.delay is not None and project_settings.delay < least_allowed:
        raise ForbiddenError(f"only an admin can set a delay below {least_delay:g} seconds")
    projects.save_settings(cursor, project.id, project_settings)
    if project_settings.facets != project.settings.facets:
        from silkline.indexing.faceting import queue_renewal  # it loads the parsers

        tasks.cancel(cursor, project.id, facets.TASK)
        queue_renewal(cursor, project.id)
    before, after = asdict(project.settings.in_force), asdict(project_settings.in_force)
    notes = [f"set {key} to {_shown(value)}" for key, value in after.items() if value != before[key]]
    if published is not None and published != project.published:
        rights.owned(cursor, user, project.name, "publish it or make it private")
        notes.append(credentials.set_published(cursor, project.id, published))
    for url in map(parse_typed, remove_urls):
        if not sources.remove(cursor, project.id, url, user.id):
            raise NotFoundError(f"{url} is not a source of {project.name}")
        notes.append(f"removed the source {url}")
    known = sources.added_at(cursor, project.id)
    for origin, given in {"typed": urls, **{f"file: {name}": own for name, own in (files or {}).items()}}.items():
        if added := add_sources(cursor, installation, project, map(parse_typed, given), origin, trusted=user.is_admin):
            notes.append(f"added {added:,} source{'s' * (added > 1)} ({origin})")
    if notes:
        new_urls = sorted(sources.added_at(cursor, project.id).keys() - known)
        history.note(cursor, project.id, user, "; ".join(notes), more=history.some(new_urls))
    if left_out:
        events.note(cursor, project.id, events.SILKLINE, f"{events.LEFT_OUT} {'; '.join(left_out)}")
    latest = crawls.latest(cursor, project.id)
    is_stopped = project.next_run_at is None and before["every"] not in (None, "never")
    if before["every"] != after["every"] and latest and latest.state != "paused" and not is_stopped:
        projects.schedule(cursor, project.id, project_settings.run_after(latest.started_at, latest.started_at))


def restore_source(installation: Installation, user: User, name: str, url: str) -> None:
    """Takes back the user's last removal of a source, if that was of `url`."""
    with installation.database.transaction() as cursor:
        project = projects.lock(cursor, rights.managed(cursor, user, name).id)
        if sources.last_removed(cursor, project.id, user.id) == url:
            sources.restore(cursor, project.id, user.id)
            history.note(cursor, project.id, user, f"put back the source {url}")
        elif url not in sources.added_at(cursor, project.id):
            raise NotFoundError(f"the removal of {url} can no longer be undone: add it again under Settings")


def _shown(value: object) -> str:
    return (", ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)) or "the default"


def add_sources(
    cursor: Cursor, installation: Installation, project: Project, urls: Iterable[str], origin: str, *, trusted: bool
) -> int:
    """Says how many of the URLs were new. `trusted` sources may be on private addresses."""
    known = {source.url: source for source in sources.of(cursor, project.id)}
    given = list(dict.fromkeys(urls))
    added = sum(url not in known for url in given)
    if len(known) + added > MAX_SOURCES and added:
        raise UsageError(f"a project has at most {MAX_SOURCES:,} sources: split them between projects")
    fresh, origin = Rules(delay=installation.settings.crawler.delay), clean_text(origin)
    sources.save(
        cursor, project.id, [Source(url, known[url].rules if url in known else fresh, origin, trusted) for url in given]
    )
    return added


def summary(cursor: Cursor, project: Project) -> ProjectSummary:
    latest, settings = crawls.latest(cursor, project.id), project.settings.in_force
    state = (
        {"running": "running", "closing": "running", "paused": "stopped"}.get(latest.state, "idle") if latest else "new"
    )
    is_due = project.next_run_at is not None and project.next_run_at <= now()
    has_failed = project.next_attempt_at is not None and events.last_is_failure(cursor, project.id)
    return ProjectSummary(
        **vars(settings),
        name=project.name,
        owner=owner.name if (owner := users.get(cursor, project.owner_id)) else None,
        published=project.published,
        documents=writing.documents(cursor, project.id),
        state="starting" if is_due and state != "running" and not has_failed else state,
        next_run_at=stamp(project.next_attempt_at or project.next_run_at) if project.next_run_at else None,
        schedule_paused=bool(latest and not project.next_run_at and settings.every not in (None, "never")),
    )


def sources_to_run(cursor: Cursor, project: Project) -> list[Source]:
    """With the project's settings over their own rules."""
    over = cache(project.settings.over)
    return [replace(source, rules=over(source.rules)) for source in sources.of(cursor, project.id)]


def restart_warning(cursor: Cursor, project: Project) -> str | None:
    """What to say before a start that looks as if it would resume a stopped run, and will not."""
    latest = crawls.latest(cursor, project.id)
    if not latest or latest.state != "paused" or can_go_on(cursor, project, latest, sources_to_run(cursor, project)):
        return None
    return (
        f"the settings or sources have changed since run {latest.number} began, so it cannot be resumed. "
        "A new run starts again from the sources, and pages stay searchable meanwhile"
    )


def _warnings(cursor: Cursor, installation: Installation, project: Project) -> list[str]:
    found = [restart_warning(cursor, project)]
    if project.settings.email and not installation.settings.mail.host:
        found.append(
            f"no report will reach {project.settings.email}, since this server has no mail server: "
            "whoever runs it must set [mail] host and sender"
        )
    return list(filter(None, found))


def managed_by(installation: Installation, user: User) -> list[ProjectSummary]:
    with installation.database.snapshot() as cursor:
        return [summary(cursor, own) for own in rights.visible(cursor, user) if rights.may_manage(cursor, user, own)]


def show(installation: Installation, user: User, name: str) -> ProjectDetails:
    with installation.database.snapshot() as cursor:
        project = rights.managed(cursor, user, name)
        return ProjectDetails(
            **vars(summary(cursor, project)),
            signed_in_to=credentials.signed_in_to(cursor, project.id),
            holds=holds.in_force(cursor, project.id),
            source_count=len(sources.added_at(cursor, project.id)),
            sources=source_statuses(cursor, project.id, _SHOWN),
            runs=[
                Run(**vars(report_of(crawl)), run=crawl.number, started_at=stamp(crawl.started_at))
                for crawl in crawls.of_project(cursor, project.id, _SHOWN)
            ],
            history=events.latest(cursor, project.id, _SHOWN),
            warnings=_warnings(cursor, installation, project),
        )


def report(installation: Installation, user: User, name: str, run: int | None = None) -> Report:
    """The one that was saved with that run, or without a run one of the project as it is now."""
    with installation.database.snapshot() as cursor:
        runs = crawls.of_project(cursor, rights.managed(cursor, user, name).id)
        if not runs:
            raise NotFoundError(f"the project {name} has not run yet: start it first")
        if run is None or (run == len(runs) and not runs[0].is_over):
            return compile_report(cursor, runs[0])
        if not 1 <= run <= len(runs) or (saved := crawls.saved_report(cursor, runs[-run].id)) is None:
            raise NotFoundError(f"the project {name} has no finished run {run}")
        return Report.from_json(saved)


def delete(installation: Installation, user: User, name: str) -> None:
    """It is gone for everyone at once. Its storage is freed by `runs.attend`."""
    with installation.database.transaction() as cursor:
        project = rights.owned(cursor, user, name, "delete it")
        history.log(cursor, project.id, "deleted the project", actor=user.name)
        soft_delete(cursor, project.id)
    installation.wake()


def soft_delete(cursor: Cursor, project_id: int) -> None:
    """Stops its crawls and hides it. Its rows are freed later."""
    lock_frontier(cursor)
    for member in (project_id, *projects.downloads_of(cursor, project_id)):
        if (latest := crawls.latest(cursor, member)) and not latest.is_over:
            crawls.end(cursor, latest.id, "stopped")
    projects.soft_delete(cursor, project_id)
