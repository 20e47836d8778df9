"""Knows the links that would end the crawler's own session."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from silkline.db import Cursor
from silkline.frontier import entries
from silkline.frontier.entries import Entry
from silkline.model.links import unpack_links
from silkline.pages import store as pages

SKIPPED = "it looks like a link to log out, which would end the crawl's session; a start URL is never skipped"

# Compared without case, spaces or punctuation, and only as a whole.
_PHRASES = (
    "logout logoff signout signoff logmeout signmeout endsession abmelden abmeldung ausloggen déconnexion deconnexion "
    "sedéconnecter medéconnecter déconnecter cerrarsesión cerrarsesion desconectar desconectarse salir sair "
    "terminarsessão encerrarsessão esci disconnetti uitloggen afmelden loggaut loggut logud kirjauduulos wyloguj "
    "wylogujsię odhlásit odhlásitse kijelentkezés deconectare çıkışyap oturumukapat αποσύνδεση выйти выход вийти "
    "تسجيلالخروج התנתק ログアウト サインアウト 退出登录 登出 注销 로그아웃 đăngxuất"
)
_LOGOUT = re.compile(f"(?:user|account|do|wp|saml|sso)?(?:{'|'.join(_PHRASES.casefold().split())})")
# As in "Log out (ann)".
_ASIDE = re.compile(r"(?<=\w)\s*[(\[].*")
_MANUAL_PAGE = re.compile(r"/(?:docs?|documentation|help|manual|guides?|reference|blog)/.*\.(?:html?|md|txt|pdf)$")
_ACTION_KEYS = ("action", "act", "do", "mode", "cmd", "op", "task", "route", "page", "title")


def _says_logout(text: str) -> bool:
    return _LOGOUT.fullmatch(re.sub(r"[\W_]+", "", text.casefold())) is not None


def _last_name(path: str) -> str:
    """Of /a/logout.php, and of MediaWiki's Special:UserLogout."""
    return re.split(r"[/:]", re.sub(r"\.\w{1,6}$", "", path.rstrip("/")))[-1]


def is_logout(url: str, anchor_texts: list[str]) -> bool:
    parts = urlsplit(url)
    if _MANUAL_PAGE.search(parts.path) and not parts.query:
        return False
    names = [_last_name(unquote(parts.path)), *(_ASIDE.sub("", text) for text in anchor_texts)]
    for key, value in parse_qsl(parts.query, keep_blank_values=True):
        names += [_last_name(value), value.rpartition(".")[2]] if key.lower() in _ACTION_KEYS else [key]
    return any(map(_says_logout, names))


def among(cursor: Cursor, project_id: int, linked: list[Entry]) -> list[str]:
    """Each is judged by its URL, and by what the page that led to it calls it."""
    parents = entries.by_ids(cursor, [entry.parent_id or 0 for entry in linked])
    texts: dict[str, list[str]] = {entry.url: [] for entry in linked}
    for page in pages.current(cursor, project_id, [parent.url for parent in parents.values()]).values():
        for link in unpack_links(page.links):
            if link.url in texts:
                texts[link.url].append(link.text)
    return [url for url, own in texts.items() if is_logout(url, own)]
