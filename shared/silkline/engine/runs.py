"""Starts and stops a project's runs, on request or when they are due."""

import logging
import threading
import time
from collections.abc import Callable

from silkline.accounts import users
from silkline.accounts.users import User
from silkline.corpus import seed_search
from silkline.crawl.skipping import ads
from silkline.crawl.start import start
from silkline.db import Cursor
from silkline.engine import alerting, history, rights
from silkline.engine.crawling import NothingToCrawlError, Ticket, check_credentials
from silkline.engine.installation import Installation
from silkline.engine.projects import add_sources, restart_warning, sources_to_run, summary
from silkline.errors import DatabaseUnavailableError, ForbiddenError, SilklineError, UsageError
from silkline.frontier import crawls, holds, lock_frontier
from silkline.indexing.cluster import placing
from silkline.pages import store as pages
from silkline.projects import events, sources
from silkline.projects import store as projects
from silkline.projects.store import Project
from silkline.util.times import now

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


def begin(
    installation: Installation,
    user: User,
    name: str,
    *,
    detached: bool,
    only_resume: bool = False,
    allow_removals: bool = False,
) -> Ticket:
    """Resumes or joins an unfinished run, else starts one."""
    with installation.database.transaction() as cursor:
        project = rights.managed(cursor, user, name)
        if only_resume and not ((latest := crawls.latest(cursor, project.id)) and not latest.is_over):
            raise UsageError(f"{name} has no stopped run: `silkline project start` begins a new one")
        history.note(cursor, project.id, user, "started it" + ", allowing removals" * allow_removals)
    return _begin(installation, project, detached=detached, on_schedule=False, allow_removals=allow_removals)


def request(installation: Installation, user: User, name: str, *, allow_held: bool = False) -> None:
    """Makes a run due now. Finding its sources may take longer than a web request can.

    With `allow_held`, the run makes those of the held changes that it finds again.
    """
    with installation.database.transaction() as cursor:
        lock_frontier(cursor)  # or a repeated request could miss the run of the first, and queue another behind it
        project = rights.managed(cursor, user, name)
        if not project.settings.seeds_from and not sources.added_at(cursor, project.id):
            raise _no_sources(project)
        if allow_held:
            if not holds.of_project(cursor, project.id):
                raise UsageError(f"the project {name} has no held changes")
            holds.allow(cursor, project.id)
            history.note(cursor, project.id, user, "allowed the held changes")
        if summary(cursor, project).state not in ("starting", "running"):
            budget(cursor, installation, project.owner_id, project.id, 1)
            projects.schedule(cursor, project.id, now())
            history.note(cursor, project.id, user, "started it")
    installation.wake()


def stop(installation: Installation, user: User, name: str) -> None:
    """Pauses its run, and its schedule, until it is started again."""
    with installation.database.transaction() as cursor:
        lock_frontier(cursor)
        project = rights.managed(cursor, user, name)
        if latest := crawls.latest(cursor, project.id):
            crawls.pause(cursor, latest.id)
        projects.schedule(cursor, project.id, None)
        history.note(cursor, project.id, user, "stopped it")


def resume_schedule(installation: Installation, user: User, name: str) -> None:
    """Without a run now: the next is the first of its series that is still to come."""
    with installation.database.transaction() as cursor:
        project = projects.lock(cursor, rights.managed(cursor, user, name).id)
        if project.next_run_at is None and (latest := crawls.latest(cursor, project.id)):
            projects.schedule(cursor, project.id, project.settings.run_after(latest.started_at, now()))
            history.note(cursor, project.id, user, "resumed the schedule")
    installation.wake()


def button_label(cursor: Cursor, project: Project) -> str:
    """What starting the project would do now, as the console says it."""
    latest = crawls.latest(cursor, project.id)
    if latest is None or latest.state != "paused":
        return "Run now"
    return "Start a new run" if restart_warning(cursor, project) else "Resume"


def attend(installation: Installation) -> list[Ticket]:
    """Starts the runs that are due, and frees what deleted projects held. Any number of processes may call it."""
    database = installation.database
    with database.snapshot() as cursor:
        if not projects.need_attention(cursor):
            return []
    started = []
    while project := database.retrying(projects.claim_due):
        try:
            started.append(_begin(installation, project, detached=True, on_schedule=True))
        except DatabaseUnavailableError:
            raise
        except SilklineError as error:
            log.warning("%s: %s", project.name, error)
            with database.transaction() as cursor:
                events.note(cursor, project.id, events.SILKLINE, f"{events.COULD_NOT_START}: {error}")
    from silkline.indexing.storage import free_storage

    free_storage(database, installation.settings)
    return started


def attend_in_thread(installation: Installation) -> None:
    """For as long as the process lives. Alerts have a thread of their own, so that a slow webhook delays no run."""

    def loop(work: Callable[[Installation], object], failure: str) -> None:
        while True:
            try:
                work(installation)
            except DatabaseUnavailableError:
                pass  # the main thread reports it
            except Exception:
                log.exception(failure)
            time.sleep(_POLL_SECONDS)

    threading.Thread(target=loop, args=(attend, "could not start the runs that are due"), daemon=True).start()
    threading.Thread(target=loop, args=(alerting.attend, "could not attend to alerts"), daemon=True).start()


def _no_sources(project: Project) -> NothingToCrawlError:
    return NothingToCrawlError(f"the project {project.name} has no sources: add a URL, a file or a search")


def _begin(
    installation: Installation, project: Project, *, detached: bool, on_schedule: bool, allow_removals: bool = False
) -> Ticket:
    settings = installation.settings
    problem = find_seeds(installation, project)
    ads.refresh_list(installation.database, settings)
    with installation.database.transaction() as cursor:
        lock_frontier(cursor)
        current = projects.get(cursor, project.id)
        if current is None or (on_schedule and current.next_run_at is None):
            raise SilklineError("it was stopped or deleted meanwhile")
        project_settings = current.settings.in_force
        own = sources_to_run(cursor, current)
        if not own:
            raise SilklineError(problem) if problem else _no_sources(project)
        check_credentials(cursor, installation, project.id, (source.url for source in own))
        most = budget(
            cursor, installation, current.owner_id, project.id, project_settings.max_pages or settings.crawler.max_pages
        )
        placing.place(cursor, settings, project.id)
        warning = restart_warning(cursor, current)
        crawl_id = start(
            cursor,
            project.id,
            own,
            max_pages=most,
            default_max_pages=most,
            detached=detached,
            cache_seconds=settings.crawler.cache_age,
            allow_removals=allow_removals,
        )
        due = current.next_run_at if on_schedule and current.next_run_at else now()
        projects.schedule(cursor, project.id, project_settings.run_after(due, now()))
    installation.wake()
    return Ticket(crawl_id, [], warning and f"WARNING: {warning}.")


def find_seeds(installation: Installation, project: Project) -> str | None:
    """Once for each query and number of results, so that later runs start from the same sources.

    Returns what went wrong, if anything. Then the next run asks again.
    """
    project_settings = project.settings
    origin = f"{project_settings.seeds_from}, top {project_settings.top}: {project_settings.query}"
    done = f"took all the results of {origin}"
    with installation.database.snapshot() as cursor:
        if not project_settings.seeds_from or events.has_happened(cursor, project.id, done):
            return None
    found, problem = seed_search.top_results(
        installation.settings, project_settings.seeds_from, project_settings.query, project_settings.top
    )
    with installation.database.transaction() as cursor:
        if added := add_sources(cursor, installation, project, found, origin, trusted=False):
            events.note(cursor, project.id, events.SILKLINE, f"added {added:,} sources ({origin})")
        events.note(
            cursor, project.id, events.SILKLINE, f"{events.LEFT_OUT} some sources: {problem}" if problem else done
        )
    return problem


def pages_in_use(cursor: Cursor, owner_id: int, apart_from: int | None = None) -> int:
    """What counts against an account's quota. An unfinished run counts with its whole budget."""
    used = 0
    for project in projects.owned_by(cursor, owner_id):
        if project.id != apart_from:
            latest = crawls.latest(cursor, project.id)
            used += max(pages.count(cursor, project.id), latest.max_pages if latest and not latest.is_over else 0)
    return used


def budget(cursor: Cursor, installation: Installation, owner_id: int | None, project_id: int, wanted: int) -> int:
    """As many of the wanted pages as the owner's quota allows."""
    owner = users.get(cursor, owner_id)
    if owner is None or owner.is_admin:
        return wanted
    quota = owner.page_quota or installation.settings.accounts.page_quota
    left = quota - pages_in_use(cursor, owner.id, apart_from=project_id)
    if left <= 0:
        raise ForbiddenError(
            f"the quota of {quota:,} pages is used up, counting all that unfinished runs may still keep: "
            "let those end, delete a project, or ask an admin for more"
        )
    return min(wanted, left)
