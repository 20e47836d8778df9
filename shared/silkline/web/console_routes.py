"""The console: the list of projects, their form, and each one's page."""

from typing import Any

from chalice.app import Response

from silkline.config import values
from silkline.corpus import notifications, seed_search
from silkline.corpus.seed_files import read_seeds, read_typed
from silkline.engine import projects, rights, runs, undo
from silkline.engine.pages import explain
from silkline.errors import ForbiddenError, UsageError
from silkline.model.rules import MAX_DELAY
from silkline.projects import credentials, events
from silkline.web.context import RequestContext
from silkline.web.replies import HTML, reply
from silkline.web.routing import Route
from silkline.web.stale_forms import edited

_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
_TEXTS = ("query", "scope", "every", "email", "seeds_from", "languages")
_READERS = {
    "depth": values.depth,
    "max_pages": values.whole(1),
    "top": values.whole(1),
    "delay": values.seconds(0, MAX_DELAY),
    "include": values.lines,
    "exclude": values.lines,
}
_SETTINGS = (*_TEXTS, *_READERS, "published")


def _changes(context: RequestContext) -> dict[str, Any]:
    changes: dict[str, Any] = {name: context.params.text(name).strip() for name in _TEXTS}
    for name, read in _READERS.items():
        text = context.params.text(name).strip()
        try:
            changes[name] = read(text) if text else None
        except ValueError as expected:
            raise UsageError(f"{name.replace('_', ' ')} is {text[:40]!r}: it must be {expected}") from None
    typed = read_typed(context.params.text("sources"))
    if typed.problems and not typed.urls:
        raise UsageError(f"in the sources, {typed.problems[0]}")
    files = {name: read_seeds(data, name) for name, data in context.form.files.items()}
    left_out = typed.problems + [f"{name}, {problem}" for name, seeds in files.items() for problem in seeds.problems]
    sources = {"urls": typed.urls, "files": {name: seeds.urls for name, seeds in files.items()}, "left_out": left_out}
    return changes | sources | {"published": context.params.switch("published")}


def _form(context: RequestContext, status: int, error: str | None, **more: object) -> Response:
    services = seed_search.available(context.installation.settings)
    return context.html.page("project_form.html", status, error=error, services=services, **more)


def project_list(context: RequestContext) -> Response:
    own = projects.managed_by(context.installation, context.user)
    return context.html.page("projects.html", own=own) if own else context.links.redirect("/new-project")


def new_project(context: RequestContext) -> Response:
    """The form that creates a project and starts its first run."""

    def act() -> Response:
        changes = _changes(context)
        if not (changes["urls"] or changes["files"] or changes["seeds_from"]):
            raise UsageError("a project needs somewhere to start: give at least one source")
        name = projects.create(context.installation, context.user, context.params.text("name").strip(), **changes).name
        try:
            runs.request(context.installation, context.user, name)
        except ForbiddenError:  # the project exists now, so its own page says why it does not start
            return context.links.redirect(f"/projects/{name}", over_quota=1)
        return context.links.redirect(f"/projects/{name}")

    return context.html.form_page(act, lambda status, error: _form(context, status, error, project=None))


def _as_field(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    return " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


def project_settings(context: RequestContext, name: str) -> Response:
    """The form that changes a project. Only the fields that were edited are saved."""
    with context.installation.database.snapshot() as cursor:
        project = rights.managed(cursor, context.user, name)
        signed_in_to = credentials.signed_in_to(cursor, project.id)
        logins = credentials.logins_version(cursor, project.id)

    def act() -> Response:
        untouched = set(_SETTINGS) - set(edited(context, _SETTINGS))
        changes = {key: value for key, value in _changes(context).items() if key not in untouched}
        projects.change(context.installation, context.user, name, context.params.text("logins"), **changes)
        return context.links.redirect(f"/projects/{name}")

    def show(status: int, error: str | None) -> Response:
        # Only what was set, so that the defaults of a query go when it goes.
        stored = vars(project.settings) | {"published": project.published}
        typed = context.params.values if error else {key: _as_field(stored[key]) for key in _SETTINGS}
        hidden = {f"was_{key}": typed.get(f"was_{key}", _as_field(stored[key])) for key in _SETTINGS}
        return _form(
            context,
            status,
            error,
            project=project,
            typed=typed,
            hidden=hidden | {"logins": logins},
            signed_in_to=signed_in_to,
        )

    return context.html.form_page(act, show)


def project_page(context: RequestContext, name: str) -> Response:
    """A project's state, with the buttons that start, stop and undo its runs."""
    installation, user = context.installation, context.user

    def act() -> Response:
        if context.params.text("remove_url"):
            projects.change(installation, user, name, remove_urls=[context.params.text("remove_url")])
        elif context.params.text("undo"):
            done = undo.begin(installation, user, name, context.params.number("undo"))
            return context.links.redirect(f"/projects/{name}", undone="private" if done.made_private else "yes")
        elif context.params.text("action") == "stop":
            runs.stop(installation, user, name)
        else:
            runs.request(installation, user, name, allow_held=context.params.text("action") == "allow")
        return context.links.redirect(f"/projects/{name}")

    def show(status: int, error: str | None) -> Response:
        project = projects.show(installation, user, name)
        try:
            why = explain(installation, context.params.text("url"), name, user) if context.params.text("url") else None
        except UsageError as mistake:
            why, error = None, str(mistake)
        latest = project.history[:1]
        return context.html.page(
            "project.html",
            status,
            error=error,
            project=project,
            report=projects.report(installation, user, name) if project.runs else None,
            why=why,
            index=context.engine.status(name),
            run_to_undo=undo.next_run(installation, user, name),
            warnings=[own.text for own in latest if own.text.startswith(events.COULD_NOT_START)]
            + [own.text for own in project.history[:3] if own.text.startswith(events.LEFT_OUT)],
        )

    return context.html.form_page(act, show)


def report_page(context: RequestContext, name: str) -> Response:
    report = projects.report(context.installation, context.user, name, context.params.number("run"))
    return reply(notifications.render(report, "html"), HTML, Content_Security_Policy=_REPORT_POLICY)


def confirm_deletion(context: RequestContext, name: str) -> Response:
    if context.request.method != "POST":
        return context.html.page("delete.html", project=projects.show(context.installation, context.user, name))
    projects.delete(context.installation, context.user, name)
    return context.links.redirect("/projects")


ROUTES = [
    Route("GET", "/projects", project_list),
    Route("GET POST", "/new-project", new_project),
    Route("GET POST", "/projects/{name}", project_page),
    Route("GET POST", "/projects/{name}/settings", project_settings),
    Route("GET", "/projects/{name}/report", report_page),
    Route("GET POST", "/projects/{name}/delete", confirm_deletion),
]
