"""Compares a page with what now stands in its place. Pure."""

import re
from collections.abc import Iterable
from functools import cached_property

from silkline.model.links import unpack_links
from silkline.model.rules import site
from silkline.pages.store import NewPage
from silkline.pages.text import unpack_text
from silkline.pages.versions import Version
from silkline.util import urls
from silkline.util.compression import decompress

_WORD = re.compile(r"\w+")
_NOTICE_LENGTH = 1000  # characters: more than an error, maintenance or login page has to say
_LOGIN_ADDRESS = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[-_]?(?:in|on)|sso|saml2?|o?auth(?:n|2|orize|enticate)?|idp|adfs|sessions?/new"
    r"|anmeld(?:en|ung)|connexion|inloggen|iniciar-sesion|accedi)(?![a-z])",
    re.IGNORECASE,
)
_LOGIN_WORDS = re.compile(r"\b(?:log|sign)[- ]?(?:in|on)\b|\bsession (?:has )?(?:expired|timed out)", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(rb"""type\s*=\s*["']?password\b""", re.IGNORECASE)


class Shape:
    """As much of one version of a page as tells whether another can stand for it."""

    def __init__(self, page: NewPage | Version, packed_body: bytes | None = None) -> None:
        self.url, self.title, self.withheld = page.url, page.title, page.withheld
        self._page = page
        self._packed_body = page.body if isinstance(page, NewPage) else packed_body

    @cached_property
    def text(self) -> str:
        page = self._page
        return unpack_text(page.text, page.frame_ends) if isinstance(page, NewPage) else page.text

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.text))

    @cached_property
    def links(self) -> int:
        """How many other pages of its site it leads to."""
        page = self._page
        targets = {link.url for link in (unpack_links(page.links) if isinstance(page, NewPage) else page.links)}
        targets.discard(self.url)
        return sum(site(target) == site(self.url) for target in targets)

    @property
    def has_password_field(self) -> bool:
        return bool(self._packed_body and _PASSWORD_FIELD.search(decompress(self._packed_body)))


def share_kept(old: Shape, new: Shape) -> float:
    """Of the old version's distinct words. A version with none has nothing to show that the new one is the same."""
    return len(old.words & new.words) / len(old.words) if old.words else 0.0


def has_shrunk(old: Shape, new: Shape) -> bool:
    return len(new.text) * 4 < len(old.text)


def is_dead_end(old: Shape, new: Shape) -> bool:
    """A page that led somewhere is now a short notice that leads nowhere."""
    return len(new.text) <= _NOTICE_LENGTH and share_kept(old, new) < 0.5 and new.links * 10 <= old.links > 0


def is_login(old: Shape, new: Shape | None, redirects: Iterable[str]) -> bool:
    """`new` is None if the last of the `redirects` was not fetched."""
    if new is not None and share_kept(old, new) >= 0.5 and not new.has_password_field:
        return False
    if not _has_login_address(old.url) and any(map(_has_login_address, redirects)):
        return True
    if new is None or len(new.text) > _NOTICE_LENGTH or share_kept(old, new) >= 0.75:
        return False
    return new.has_password_field or (_asks_for_login(new) and not _asks_for_login(old))


def _has_login_address(url: str) -> bool:
    return _LOGIN_ADDRESS.search(urls.host(url) + urls.path(url)) is not None


def _asks_for_login(page: Shape) -> bool:
    return len(page.text) <= _NOTICE_LENGTH and _LOGIN_WORDS.search(f"{page.title} {page.text}") is not None
