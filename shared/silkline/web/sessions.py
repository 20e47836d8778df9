"""Who is calling, and whether they meant to.

One cookie serves both. Before sign-in it holds a random value, from which the forms' token is made all the same.
"""

import hashlib
import hmac
import re
import secrets
from functools import cached_property

from chalice.app import Request

from silkline.accounts import tokens
from silkline.accounts.users import User
from silkline.engine.installation import Installation
from silkline.errors import ForbiddenError, SignInError

_COOKIE = re.compile(r"(?:^|;)\s*silkline=([\w-]+)", re.ASCII)


class Caller:
    """The sender of one request, known by an API token or a session cookie."""

    def __init__(self, request: Request, installation: Installation) -> None:
        self._installation = installation
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        self.bearer = token.strip() if scheme.lower() == "bearer" else None
        found = _COOKIE.search(request.headers.get("cookie", ""))
        self._sent = self._secret = found[1] if found else ""

    @cached_property
    def user(self) -> User | None:
        if self.bearer is None and not self._sent.startswith(tokens.PREFIX):
            return None
        kind: tokens.Kind = "session" if self.bearer is None else "api"
        secret = self._sent if self.bearer is None else self.bearer
        user = self._installation.database.reading(lambda cursor: tokens.holder(cursor, kind, secret))
        if user is None and self.bearer is not None:
            raise SignInError("the API token is wrong or has been revoked")
        return user

    def form_token(self) -> str:
        """The CSRF token for this caller's forms. A stranger gets a cookie to derive it from."""
        self._secret = self._secret or "guest_" + secrets.token_urlsafe(24)
        return _token_for(self._secret)

    def check_form(self, token: str) -> None:
        """Raises unless a posted form carries this caller's CSRF token."""
        if not self._sent or not hmac.compare_digest(token.encode(errors="replace"), _token_for(self._sent).encode()):
            raise ForbiddenError("the form is out of date, or cookies are off: go back, reload it and try again")

    def sign_in(self, user: User, label: str) -> None:
        with self._installation.database.transaction() as cursor:
            tokens.spend(cursor, "session", self._sent)
            self._secret = tokens.issue(cursor, "session", user.id, label)

    def sign_out(self) -> None:
        with self._installation.database.transaction() as cursor:
            tokens.spend(cursor, "session", self._sent)
        self._secret = ""

    @property
    def is_known(self) -> bool:
        """Whether the reply may depend on who asked, and so must not be cached."""
        return bool(self._secret or self._sent or self.bearer)

    @property
    def needs_cookie(self) -> bool:
        """Whether the reply must set or clear the cookie."""
        return self._secret != self._sent

    def cookie(self, *, secure: bool) -> str:
        """With no Path, a browser takes the folder of the sign-in page, which is right under any stage or prefix."""
        seconds = int(tokens.SESSION_LIFE.total_seconds()) if self._secret else 0
        return f"silkline={self._secret}; Max-Age={seconds}; HttpOnly; SameSite=Lax{'; Secure' * secure}"


def _token_for(secret: str) -> str:
    return hashlib.sha256(f"form {secret}".encode()).hexdigest()
