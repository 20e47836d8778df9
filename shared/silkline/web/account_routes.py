"""Signing in and out, making an account, and an account's own page."""

from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

from chalice.app import Response

from silkline.accounts import tokens
from silkline.accounts.users import User
from silkline.engine import accounts
from silkline.errors import NotFoundError
from silkline.web.call import Call, row_id
from silkline.web.routing import Route
from silkline.web.stale_forms import edited


def ask_to_sign_in(call: Call, path_values: dict[str, str]) -> Response:
    can_return = call.request.method == "GET" or call.route.access == "search"
    wanted = f"{call.route.path.format(**path_values)}?{urlencode(call.parameters, errors='replace')}"
    return call.redirect("/sign-in", next=wanted.removesuffix("?") if can_return and len(wanted) < 2000 else None)


def _enter(call: Call, user: User) -> Response:
    call.caller.sign_in(user, call.request.headers.get("user-agent", ""))
    path, _, query = (call.text("next") or "/projects").partition("?")
    response = call.redirect(path)  # always below our own front page, whatever `next` says
    response.headers["Location"] = str(response.headers["Location"]) + f"?{urlencode(parse_qsl(query))}" * bool(query)
    return response


def _form(call: Call, template: str, act: Callable[[], Response], **values: object) -> Response:
    return call.form_page(act, lambda status, error: call.page(template, status, error=error, **values))


def sign_in(call: Call) -> Response:
    def act() -> Response:
        return _enter(
            call, accounts.check_password(call.installation, call.text("name"), call.text("password"), call.address)
        )

    return _form(call, "sign_in.html", act, may_register=call.installation.settings.accounts.registration)


def sign_out(call: Call) -> Response:
    call.caller.sign_out()
    return call.redirect("/")


def register(call: Call) -> Response:
    given = {name: call.text(name) for name in ("name", "password", "nickname", "email")}
    token = call.text("token")
    accounts.check_registration(call.installation, token)
    return _form(
        call, "register.html", lambda: _enter(call, accounts.register(call.installation, call.address, token, **given))
    )


def reset(call: Call) -> Response:
    def act() -> Response:
        if call.text("token"):
            return _enter(call, accounts.reset_password(call.installation, call.text("token"), call.text("password")))
        accounts.ask_for_reset(call.installation, call.text("name"), call.address)
        return call.redirect("/reset", sent=1)

    return _form(call, "reset.html", act, can_mail=accounts.can_mail_reset(call.installation))


def account(call: Call) -> Response:
    user, database = call.user, call.installation.database

    def show(status: int, error: str | None, new_token: str | None = None) -> Response:
        with database.snapshot() as cursor:
            own = tokens.of(cursor, user.id)
        return call.page("account.html", status, error=error, tokens=own, new_token=new_token)

    def act() -> Response:
        match call.text("action"):
            case "password":
                accounts.change_password(call.installation, user, call.text("old"), call.text("new"), call.address)
                call.caller.sign_in(user, call.request.headers.get("user-agent", ""))
            case "profile":
                changes = {name: call.text(name) for name in edited(call, ("nickname", "email"))}
                if changes.get("email", user.email).strip() != user.email:  # whoever sets it can reset the password
                    accounts.check_password(call.installation, user.name, call.text("old"), call.address)
                accounts.change(call.installation, user.name, None, **changes)
            case "token":
                return show(200, None, accounts.issue_token(call.installation, user.name, call.text("label")))
            case _:
                with database.transaction() as cursor:
                    if not tokens.revoke(cursor, user.id, row_id(call.text("revoke"))):
                        raise NotFoundError("there is no such session or token")
        return call.redirect("/account", saved=1)

    return call.form_page(act, show)


ROUTES = [
    Route("GET POST", "/sign-in", sign_in, access="open"),
    Route("POST", "/sign-out", sign_out, access="open"),
    Route("GET POST", "/register", register, access="open"),
    Route("GET POST", "/reset", reset, access="open"),
    Route("GET POST", "/account", account),
]
