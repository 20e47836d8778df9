"""Collects the links of one HTML page."""

import re
from functools import lru_cache

from silkline.extraction.model import UnreadableError
from silkline.model.links import Link, LinkKind, as_link
from silkline.util import urls
from silkline.util.cleaning import clean_each

MAX_ANCHOR_TEXT = 200

# Pages in one folder share most of their links.
_in_folder = lru_cache(maxsize=1 << 14)(urls.resolve)
_NEEDS_PAGE = re.compile(r"\s*+(?:https?:)?(?:[?#]|\s*$)", re.IGNORECASE)


def _cut(url: str | None) -> str | None:
    """An overlong URL stays too long to be fetched, so that the log says why it was not."""
    return url and url[: urls.MAX_URL_LENGTH + 1]


def resolve_links(base: str, found: list[tuple[LinkKind, str, str]], limit: int) -> list[Link]:
    """Each distinct link among the (kind, reference, text) triples; broken ones are dropped."""
    folder = base.partition("?")[0].rpartition("/")[0] + "/"
    distinct = dict.fromkeys(found)
    targets = {
        reference: _cut(urls.resolve(base, reference))
        if len(reference) > urls.MAX_URL_LENGTH or _NEEDS_PAGE.match(reference)
        else _in_folder(folder, reference)
        for reference in {reference for _, reference, _ in distinct}
    }
    texts = clean_each([text[:MAX_ANCHOR_TEXT] for _, _, text in distinct])
    links = dict.fromkeys(
        (kind, url, text)
        for (kind, reference, _), text in zip(distinct, texts, strict=True)
        if (url := targets.get(reference))
    )
    if len(links) > limit and len(set(targets.values()) - {None}) > limit:
        raise UnreadableError(f"it links to more than {limit:,} URLs ([limits] links)")
    return list(map(as_link, links))
