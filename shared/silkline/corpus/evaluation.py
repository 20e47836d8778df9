"""Scores a ranking on queries whose right pages are known."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from urllib.parse import unquote

from silkline.corpus.records import Columns, Row, read_rows
from silkline.errors import UsageError
from silkline.util import urls
from silkline.util.cleaning import clean_text

DEPTH = 10
_COLUMNS = Columns(
    {
        **dict.fromkeys(("query", "q", "question"), "query"),
        **dict.fromkeys(("urls", "url", "pages", "page", "expected", "relevant"), "urls"),
        "kind": "kind",
    },
    ({"query"}, {"urls"}),
    "a `query` column and a `urls` column",
)
_FOLDER_END = re.compile(r"/(?:index\.html?)?$")


@dataclass(frozen=True)
class LabelledQuery:
    query: str
    urls: list[str]  # any of them is right
    kind: str


@dataclass(frozen=True)
class Miss:
    query: str
    urls: list[str]
    first: str | None  # what came first instead


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    queries: int
    mrr: float  # at 10
    ndcg: float  # at 10
    top3: float  # the share of the queries that have a right page among the first three
    mrr_by_kind: dict[str, float]
    misses: list[Miss]  # no right page is among the first ten


def read_queries(path: Path) -> list[LabelledQuery]:
    """Rows that repeat a query add to its pages."""
    found: dict[str, LabelledQuery] = {}
    for row in read_rows(path, _COLUMNS):
        own = _labelled(path, row)
        earlier = found.get(own.query, own)
        found[own.query] = replace(earlier, urls=list(dict.fromkeys(earlier.urls + own.urls)))
    if not found:
        raise UsageError(f'{path} has no queries: write lines like {{"query": "opening hours", "urls": ["/visit"]}}')
    return list(found.values())


def _labelled(path: Path, row: Row) -> LabelledQuery:
    query, given, problem = row.values.get("query"), row.values.get("urls"), row.problem
    pages = re.split(r"[,;|]?\s+|[,;|](?=/|https?:)", given) if isinstance(given, str) else given
    pages = pages if isinstance(pages, list) else [pages]
    names = [name for page in pages if isinstance(page, str | int) and (name := clean_text(str(page)))]
    if not problem and not (isinstance(query, str | int) and str(query).strip()):
        problem = "it has no `query`"
    if problem or not names:  # leaving it out would change the score unseen
        raise UsageError(f"{path}, line {row.line}: {problem or 'it has no `urls`'}")
    return LabelledQuery(clean_text(str(query)), names, clean_text(str(row.values.get("kind") or "")).lower())


def evaluate(queries: Sequence[LabelledQuery], search: Callable[[str], list[str]]) -> Evaluation:
    """`search` gives the URLs of a query's first `DEPTH` results."""
    reciprocals, gains, misses = [], [], []
    by_kind: dict[str, list[float]] = {}
    for own in queries:
        shown = search(own.query)
        places = {place for label in own.urls if (place := _place(label, shown))}
        reciprocals.append(1 / min(places, default=math.inf))
        ideal = range(1, min(len(own.urls), DEPTH) + 1)
        gains.append(sum(map(_gain, places)) / sum(map(_gain, ideal)))
        by_kind.setdefault(own.kind, []).append(reciprocals[-1])
        if not places:
            misses.append(Miss(own.query, own.urls, next(iter(shown), None)))
    return Evaluation(
        queries=len(queries),
        mrr=round(mean(reciprocals), 4),
        ndcg=round(mean(gains), 4),
        top3=round(sum(own > 1 / 4 for own in reciprocals) / len(queries), 4),
        mrr_by_kind={kind: round(mean(own), 4) for kind, own in by_kind.items() if kind},
        misses=misses,
    )


def _gain(place: int) -> float:
    return 1 / math.log2(place + 1)


def _place(label: str, shown: Sequence[str]) -> int | None:
    return next((place for place, url in enumerate(shown, 1) if _names(label, url)), None)


def _names(label: str, url: str) -> bool:
    """A label is a URL, a path from the site's root, the end of a path, or an imported page's id."""
    if label == url or "://" not in url:
        return label == url
    if "://" in label or label.startswith("/"):
        return _plain(urls.resolve(url, label) or "") == _plain(url)
    return _plain(url).endswith(_plain("/" + label.partition("#")[0]) or "\0") or (
        _plain(urls.resolve(url, "/" + label) or "") == _plain(url)
    )


def _plain(url: str) -> str:
    return _FOLDER_END.sub("", unquote(url))
