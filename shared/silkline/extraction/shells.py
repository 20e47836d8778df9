"""Tells an empty shell, whose text a browser would get from its scripts, from a page that only has little to say."""

import re

from selectolax.lexbor import LexborNode

from silkline.extraction.model import Content

MAX_SHELL_TEXT = 200
_MAX_EXAMINED = 500  # elements

_RUNNING_TYPE = re.compile(r"\s*(?:module|(?:text|application)/(?:x-)?(?:(?:java|ecma)script|babel|jsx))?\s*(?:;|$)")
_ANALYTICS = re.compile(
    r"analytics|googletagmanager|gtag\b|gtm\.js|\bga\.js|adsbygoogle|doubleclick|matomo|piwik|_paq\b|plausible|umami"
    r"|fathom|goatcounter|hotjar|clarity\.ms|fbevents|insights|statcounter|metrika|segment\.(?:com|io)|mixpanel"
    r"|cookie(?:bot|law|consent)|/cdn-cgi/|\b(?:beacon|pixel|stats|track(?:er|ing)?)(?:\.min)?\.js"
)
_WRITES = re.compile(
    r"(?:innerHTML|outerHTML|innerText|textContent)\s*\+?=|document\.write|\bimport\b|attachShadow|customElements"
    r"|\.(?:append(?:Child)?|prepend|insertAdjacent\w+|replaceChildren|html|load|render|\$?mount)\(|new Vue\b"
)
# As on a button that says "show" and then "hide".
_SETS_LABEL = re.compile(r"""(?:innerHTML|innerText|textContent)\s*=\s*(["'])\w{1,20}\1\s*[;}]""")
_MOUNT_ID = re.compile(
    r"_*(?:(?:react|vue|ng|q|main)[_-]?)?(?:app|root|mount|next|nuxt|gatsby|svelte|swagger-ui)", re.I
)
_MOUNT_ATTRIBUTES = frozenset("ng-app data-ng-app ng-view ui-view data-reactroot v-cloak data-app".split())
_HOLDERS = frozenset("div main section article ul ol table tbody p".split())
_SEARCH_PAGE = re.compile(r"^[^?#]*[^/?#]/search(?:\.html|/|/index\.html)$")
_WAITING = re.compile(
    r"\b(?:loading|please wait|lädt|wird geladen|chargement|cargando|carregando|caricamento|laden|загрузка)"
    r"(?:[\w ]{0,30}(?:…|\.\.\.)|\W*$)|加载中|読み込み中|\{\{[^{}]{1,80}\}\}",
    re.IGNORECASE,
)
_NOTICE = re.compile(
    r"(?:enabl|requir|need|turn on|without|support|activ|aktiv|habilit|включ).{0,60}javascript"
    r"|javascript.{0,60}(?:enabl|disabl|requir|turned off|activ|aktiv|habilit|有効|启用)",
    re.IGNORECASE | re.DOTALL,
)


def running(scripts: list[LexborNode]) -> list[LexborNode]:
    """Those that are code, and not data or templates."""
    return [node for node in scripts if _RUNNING_TYPE.match((node.attributes.get("type") or "").lower())]


def is_waiting(text: str) -> bool:
    """Whether a short text says that more is to come."""
    return _WAITING.search(text) is not None


def asks_for_scripts(text: str) -> bool:
    return _NOTICE.search(text[:1000]) is not None


def is_shell(
    url: str, content: Content, body: LexborNode | None, scripts: list[LexborNode], fallbacks: list[LexborNode]
) -> bool:
    """`fallbacks` are the page's <noscript> elements."""
    text = content.text
    if body is None or len(text) > MAX_SHELL_TEXT or not any(map(_may_write, running(scripts))):
        return False
    if not text or is_waiting(text) or has_mount(body):
        return True
    if _SEARCH_PAGE.search(url):
        return False  # it stays empty without a query
    if all(_only_sets_labels(script) for script in running(scripts) if _may_write(script)):
        return False
    if asks_for_scripts(text):
        return True
    has_notice = any(asks_for_scripts(node.text_lexbor()) for node in fallbacks[:5])
    titles = body.css("h1")  # an earlier one may be the site's name
    if not titles:
        return has_notice or _has_empty_holder(body)
    if any(section.heading == text for section in content.sections):
        return has_notice or _has_empty_holder(body.css_first("main") or body)
    # It has something to say. Many a site has a notice or an empty element on every page, but seldom both.
    parent = titles[-1].parent or body
    return _has_empty_holder(body if has_notice else parent.parent or body)


def has_mount(body: LexborNode | None) -> bool:
    """Whether an element waits for a framework to fill it."""
    return any(
        not _MOUNT_ATTRIBUTES.isdisjoint(node.attributes)
        or ((_MOUNT_ID.fullmatch(node.id or "") or "-" in (node.tag or "")) and _is_empty(node))
        for node in (_first_elements(body) if body else ())
    )


def _has_empty_holder(part: LexborNode) -> bool:
    return any(node.tag in _HOLDERS and node.id and _is_empty(node) for node in _first_elements(part))


def _first_elements(body: LexborNode) -> list[LexborNode]:
    return [node for _, node in zip(range(_MAX_EXAMINED), body.traverse(), strict=False) if node.is_element_node]


def _may_write(script: LexborNode) -> bool:
    if source := script.attributes.get("src"):
        return not _ANALYTICS.search(source.lower())
    code = script.text_lexbor()
    # A tracker's snippet is short, and an inlined bundle may well mention one.
    return _WRITES.search(code) is not None and not (len(code) < 2000 and _ANALYTICS.search(code))


def _only_sets_labels(script: LexborNode) -> bool:
    return not script.attributes.get("src") and not _WRITES.search(_SETS_LABEL.sub("", script.text_lexbor()))


def _is_empty(node: LexborNode) -> bool:
    return not any(
        child.is_element_node or (child.is_text_node and (child.text_content or "").strip())
        for child in node.iter(include_text=True)
    )
