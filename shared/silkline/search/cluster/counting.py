"""Counts results by facet. As in `search.counting`, a value's count is the number of results once it is chosen."""

from collections.abc import Callable, Collection

from silkline.cluster.client import Json
from silkline.index import deadline
from silkline.model.facets import value_key
from silkline.model.results import FacetValue
from silkline.search import counting
from silkline.search.cluster import candidates, clauses
from silkline.search.cluster.asking import View
from silkline.search.cluster.ranking import Ranking
from silkline.search.request import COMMON_FACETS, Request

_EXACT_GROUPS = 3000  # for each value, since each takes memory in the cluster
_MAX_SEARCHES = 12  # each for the count of one value
_FEW_RESULTS = 100  # of more, the handful that meaning or pins would add is not worth a search


def facets(
    view: View, names: Collection[str], ranking: Ranking, rank: Callable[[Request], Ranking]
) -> dict[str, list[FacetValue]]:
    """`names` are of the projects' own facets."""
    own_names, request = sorted(names)[: counting.MAX_OWN_FACETS], ranking.request
    folding = ranking.groups.counting(_EXACT_GROUPS)

    def values(field: str, name: str = "", *, times: int = 1, **inner: Json) -> Json:
        only = {"include": f'"{name}=".*'} if name else {}
        return {"terms": {"field": field, "size": counting.MAX_VALUES * times} | only, "aggs": inner}

    aggregations = {name: values(name, **folding) for name in COMMON_FACETS}
    aggregations |= {"site": values("site"), "sites": values("sites", times=4, **folding)}
    for name in own_names:
        aggregations |= {f"{name}=": values("facets", name, **folding), f"{name}==": values("labels", name, times=2)}
    results = clauses.either([ranking.matches, candidates.among(own.page for own in ranking.head)])
    (reply,) = view.ask([{"query": results, "size": 0, "aggs": aggregations}])

    def counts(aggregation: str) -> dict[str, int]:
        return {
            own["key"]: ranking.groups.count(own["doc_count"], own)
            for own in reply["aggregations"][aggregation]["buckets"]
        }

    found = {name: counts(name) for name in COMMON_FACETS}
    found["site"] |= {site: count for site, count in counts("sites").items() if site in found["site"]}
    for name in own_names:
        spellings = {
            value_key(value): value for own in reversed(counts(f"{name}==")) for value in [own[len(name) + 1 :]]
        }
        found[name] = {
            spellings.get(key, key): count
            for own, count in counts(f"{name}=").items()
            for key in [own[len(name) + 1 :]]
        }

    is_by_words = ranking.is_as_counted and not (ranking.hybrid or ranking.pins)
    due = []
    for name, own in found.items():
        own.pop("", None)
        chosen = request.value_of(name)
        for place, value in enumerate(own):
            if chosen and value_key(chosen) == value_key(value):
                own[value] = ranking.total
            elif chosen or not (is_by_words or ranking.total > _FEW_RESULTS):
                due.append((not chosen, place, name, value))
    for *_, name, value in sorted(due)[:_MAX_SEARCHES]:
        if deadline.share_left() > counting.TIME_TO_SPARE:
            found[name][value] = rank(request.choosing(name, value)).total
    return {
        name: sorted((FacetValue(*item) for item in own.items() if item[1]), key=lambda item: (-item.count, item.value))
        for name, own in found.items()
    }
