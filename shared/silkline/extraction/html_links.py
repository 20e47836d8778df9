"""Collects the links of one HTML page."""

from functools import lru_cache

from silkline import urls
from silkline.cleaning import clean_text
from silkline.extraction.model import UnreadableError
from silkline.links import Link, LinkKind

MAX_LINK_TEXT = 200

# Pages in one folder share most of their links.
_resolve_in_folder = lru_cache(maxsize=1 << 14)(urls.resolve)


def resolve_links(base: str, found: list[tuple[LinkKind, str, str]], limit: int) -> list[Link]:
    """Each distinct link among the (kind, reference, text) triples; broken ones are dropped."""
    folder = base.partition("?")[0].rpartition("/")[0] + "/"
    links: dict[Link, None] = {}
    for kind, reference, text in dict.fromkeys(found):
        target = reference.partition("#")[0].strip()
        if len(target) > urls.MAX_URL_LENGTH:
            continue
        depends_on_page = not target or target[0] == "?" or (target[:4].lower() == "http" and "//" not in target)
        url = urls.resolve(base, target) if depends_on_page else _resolve_in_folder(folder, target)
        if url is not None:
            links[Link(kind, url, clean_text(text)[:MAX_LINK_TEXT])] = None
    if len(links) > limit and len({link.url for link in links}) > limit:
        raise UnreadableError(f"it links to more than {limit:,} URLs ([limits] links)")
    return list(links)
