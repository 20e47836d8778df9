"""One search over projects that are on different back ends. Each scores by its own pages, and none folds another's."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from silkline.errors import UsageError
from silkline.model.options import MAX_LIMIT
from silkline.model.results import FacetValue, Hit, SearchResults
from silkline.search.request import Request

Search = Callable[[Request], SearchResults]
_MAX_DEPTH = 10_000


def joined(searches: Sequence[Search], request: Request) -> SearchResults:
    began, end = time.perf_counter(), request.offset + request.limit
    first = replace(request, offset=0, limit=min(end, MAX_LIMIT) if request.limit else 0, correct=False)
    parts = _strictest([(search, search(first)) for search in searches])
    is_sure = any(found.total and not found.relaxed and not found.suggestion for _, found in parts)
    suggestion = None if is_sure else next((found.suggestion for _, found in parts if found.suggestion), None)
    corrected = False
    if suggestion and request.correct and all(found.relaxed or not found.total for _, found in parts):
        instead = _strictest([(search, search(replace(first, query=suggestion))) for search in searches])
        if corrected := not (any(found.total for _, found in parts) and instead[0][1].relaxed):
            parts, first = instead, replace(first, query=suggestion)
    total = sum(found.total for _, found in parts)
    hits = (
        [hit for part in parts for hit in _up_to(*part, first, end)] if request.limit and request.offset < total else []
    )
    hits.sort(key=lambda hit: (hit.date if request.sort == "date" else "", hit.pinned, hit.score), reverse=True)
    return SearchResults(
        query=request.query,
        total=total,
        relaxed=any(found.relaxed for _, found in parts),
        suggestion=suggestion,
        corrected=corrected,
        results=hits[request.offset : end],
        facets=_facets([found for _, found in parts]) if request.facets else None,
        notices=list(dict.fromkeys(notice for _, found in parts for notice in found.notices)),
        took_ms=round((time.perf_counter() - began) * 1000, 2),
    )


def _strictest(parts: list[tuple[Search, SearchResults]]) -> list[tuple[Search, SearchResults]]:
    """Pages with some of the words count only if none has them all."""
    strict = [part for part in parts if part[1].total and not part[1].relaxed]
    return strict or sorted(parts, key=lambda part: not part[1].total)


def _up_to(search: Search, found: SearchResults, request: Request, end: int) -> list[Hit]:
    if (end := min(end, found.total)) > _MAX_DEPTH:
        raise UsageError(
            f"these projects are on two back ends, so results end at {_MAX_DEPTH:,}: search each by itself"
        )
    hits = list(found.results)
    for offset in range(request.limit, end, MAX_LIMIT):
        hits += search(replace(request, offset=offset, limit=min(end - offset, MAX_LIMIT), facets=False)).results
    return hits


def _facets(parts: Sequence[SearchResults]) -> dict[str, list[FacetValue]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for found in parts:
        for name, values in (found.facets or {}).items():
            counts[name].update({own.value: own.count for own in values})
    return {
        name: [FacetValue(*item) for item in sorted(own.items(), key=lambda item: (-item[1], item[0]))]
        for name, own in counts.items()
    }
