"""The console: the list of projects, their form, and each one's page."""

from typing import Any

from chalice.app import Response

from silkline.config import values
from silkline.corpus import letters, seed_search
from silkline.corpus.seed_files import read_seeds, read_typed
from silkline.engine import projects, rights, runs, undo
from silkline.engine.pages import explain
from silkline.errors import ForbiddenError, UsageError
from silkline.model.rules import MAX_DELAY
from silkline.projects import credentials, events
from silkline.web.call import HTML, Call, reply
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


def _changes(call: Call) -> dict[str, Any]:
    changes: dict[str, Any] = {name: call.text(name).strip() for name in _TEXTS}
    for name, read in _READERS.items():
        text = call.text(name).strip()
        try:
            changes[name] = read(text) if text else None
        except ValueError as expected:
            raise UsageError(f"{name.replace('_', ' ')} is {text[:40]!r}: it must be {expected}") from None
    typed = read_typed(call.text("sources"))
    if typed.problems and not typed.urls:
        raise UsageError(f"in the sources, {typed.problems[0]}")
    files = {name: read_seeds(data, name) for name, data in call.form.files.items()}
    left_out = typed.problems + [f"{name}, {problem}" for name, seeds in files.items() for problem in seeds.problems]
    sources = {"urls": typed.urls, "files": {name: seeds.urls for name, seeds in files.items()}, "left_out": left_out}
    return changes | sources | {"published": call.switch("published")}


def _form(call: Call, status: int, error: str | None, **more: object) -> Response:
    services = seed_search.available(call.installation.settings)
    return call.page("project_form.html", status, error=error, services=services, **more)


def project_list(call: Call) -> Response:
    own = projects.managed_by(call.installation, call.user)
    return call.page("projects.html", own=own) if own else call.redirect("/new-project")


def new_project(call: Call) -> Response:
    def act() -> Response:
        changes = _changes(call)
        if not (changes["urls"] or changes["files"] or changes["seeds_from"]):
            raise UsageError("a project needs somewhere to start: give at least one source")
        name = projects.create(call.installation, call.user, call.text("name").strip(), **changes).name
        try:
            runs.request(call.installation, call.user, name)
        except ForbiddenError:  # the project exists now, so its own page says why it does not start
            return call.redirect(f"/projects/{name}", over_quota=1)
        return call.redirect(f"/projects/{name}")

    return call.form_page(act, lambda status, error: _form(call, status, error, project=None))


def _as_field(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    return " ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


def project_settings(call: Call, name: str) -> Response:
    with call.installation.database.snapshot() as cursor:
        project = rights.managed(cursor, call.user, name)
        signed_in_to = credentials.signed_in_to(cursor, project.id)
        logins = credentials.logins_version(cursor, project.id)

    def act() -> Response:
        untouched = set(_SETTINGS) - set(edited(call, _SETTINGS))
        changes = {key: value for key, value in _changes(call).items() if key not in untouched}
        projects.change(call.installation, call.user, name, call.text("logins"), **changes)
        return call.redirect(f"/projects/{name}")

    def show(status: int, error: str | None) -> Response:
        # Only what was set, so that the defaults of a query go when it goes.
        stored = vars(project.brief) | {"published": project.published}
        typed = call.parameters if error else {key: _as_field(stored[key]) for key in _SETTINGS}
        hidden = {f"was_{key}": typed.get(f"was_{key}", _as_field(stored[key])) for key in _SETTINGS}
        return _form(
            call,
            status,
            error,
            project=project,
            typed=typed,
            hidden=hidden | {"logins": logins},
            signed_in_to=signed_in_to,
        )

    return call.form_page(act, show)


def project_page(call: Call, name: str) -> Response:
    installation, user = call.installation, call.user

    def act() -> Response:
        if call.text("remove_url"):
            projects.change(installation, user, name, remove_urls=[call.text("remove_url")])
        elif call.text("undo"):
            done = undo.begin(installation, user, name, call.number("undo"))
            return call.redirect(f"/projects/{name}", undone="private" if done.made_private else "yes")
        elif call.text("action") == "stop":
            runs.stop(installation, user, name)
        else:
            runs.request(installation, user, name, allow_held=call.text("action") == "allow")
        return call.redirect(f"/projects/{name}")

    def show(status: int, error: str | None) -> Response:
        project = projects.show(installation, user, name)
        try:
            why = explain(installation, call.text("url"), name, user) if call.text("url") else None
        except UsageError as mistake:
            why, error = None, str(mistake)
        latest = project.history[:1]
        return call.page(
            "project.html",
            status,
            error=error,
            project=project,
            report=projects.report(installation, user, name) if project.runs else None,
            why=why,
            run_to_undo=undo.next_run(installation, user, name),
            warnings=[own.text for own in latest if own.text.startswith(events.COULD_NOT_START)]
            + [own.text for own in project.history[:3] if own.text.startswith(events.LEFT_OUT)],
        )

    return call.form_page(act, show)


def report_page(call: Call, name: str) -> Response:
    report = projects.report(call.installation, call.user, name, call.number("run"))
    return reply(letters.render(report, "html"), HTML, Content_Security_Policy=_REPORT_POLICY)


def confirm_deletion(call: Call, name: str) -> Response:
    if call.request.method != "POST":
        return call.page("delete.html", project=projects.show(call.installation, call.user, name))
    projects.delete(call.installation, call.user, name)
    return call.redirect("/projects")


ROUTES = [
    Route("GET", "/projects", project_list),
    Route("GET POST", "/new-project", new_project),
    Route("GET POST", "/projects/{name}", project_page),
    Route("GET POST", "/projects/{name}/settings", project_settings),
    Route("GET", "/projects/{name}/report", report_page),
    Route("GET POST", "/projects/{name}/delete", confirm_deletion),
]
