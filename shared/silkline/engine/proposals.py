"""Proposes how to mend the queries that found nothing, or nothing that anyone chose."""

import re
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from silkline.accounts.users import User
from silkline.engine import rights
from silkline.engine.api import engine_for
from silkline.engine.installation import Installation
from silkline.engine.visitors import as_visitors_see
from silkline.errors import ClusterUnavailableError, SearchTooCostlyError, UsageError
from silkline.model.mending import query_key
from silkline.model.proposals import Nearest, Proposal, Proposals
from silkline.model.results import SearchResults
from silkline.projects import mendings
from silkline.query.parsing import MAX_PREFIXES, parse_query
from silkline.search.proposing import NoMeaningError

_SHOWN = 10
_LEAST_PREFIX = 5
_NO_MODEL = "Proposals go by spelling and shared words alone, since [search] model is none."
_NO_VECTORS = "Proposals go by spelling and shared words alone, until the pages have vectors: see `silkline status`."


def propose(installation: Installation, user: User, name: str, queries: Iterable[str], seconds: float) -> Proposals:
    """In order, for as many as there is time for."""
    with installation.database.snapshot() as cursor:
        mending = mendings.get(cursor, rights.managed(cursor, user, name).id)
    hidden = {(pin.query, pin.url) for pin in mending.pins if pin.hidden}
    with_synonyms = {entry.casefold() for rule in mending.synonyms for entry in rule.words}
    queries = list(dict.fromkeys(queries))
    proposals: list[Proposal] = []
    notices, ends_at = set(), None
    for query in queries:
        if ends_at and time.monotonic() > ends_at:
            notices.add(f"There was time for {len(proposals):,} of {len(queries):,} proposals.")
            break
        proposal = Proposal(query=query)
        try:
            try:
                near = _nearest(installation, user, name, query)
            except NoMeaningError as error:
                near = None
                usual = _NO_VECTORS if installation.settings.search.model else _NO_MODEL
                notices.add(f"Proposals go by spelling and shared words alone, since {error}." if error.args else usual)
            near = None if near and (query_key(query), near.url) in hidden else near
            proposal = _proposal(installation, user, name, query, near)
        except (UsageError, SearchTooCostlyError):  # a stored query may be cut short, or past a new limit
            pass
        except ClusterUnavailableError:
            notices.add("There are no more proposals for now, since OpenSearch is not answering.")
            proposals.append(proposal)
            break
        if known := with_synonyms & _runs(query):
            is_new = proposal.synonym and proposal.synonym[0].casefold() not in known
            proposal = replace(proposal, has_synonym=True, synonym=proposal.synonym if is_new else None)
        proposals.append(proposal)
        ends_at = ends_at or time.monotonic() + seconds  # the first may have had to load the model
    return Proposals(proposals, sorted(notices))


def _nearest(installation: Installation, user: User, name: str, query: str) -> Nearest | None:
    parsed = parse_query(query)
    return installation.searching(
        lambda cursor: installation.searcher.nearest(cursor, rights.generations(cursor, user, name), parsed)
    )


def _proposal(installation: Installation, user: User, name: str, query: str, near: Nearest | None) -> Proposal:
    """A misspelling comes first, since a model makes little of one."""
    search = partial(engine_for(installation, user).search, project=name, limit=_SHOWN)
    today = as_visitors_see(partial(search, query))
    shown = [hit.url for hit in today.results]
    proposal = Proposal(query=query, first=next(iter(shown), None), pinned=any(hit.pinned for hit in today.results))
    if today.suggestion and (hits := search(today.suggestion).results):
        proposal = replace(proposal, url=hits[0].url, title=hits[0].title, by="spelling", synonym=_respelt(today))
    elif near:
        proposal = replace(proposal, url=near.url, title=near.title, by="meaning", synonym=near.synonym)
    elif hits := today.results or search(_loosened(query), match="any").results:
        proposal = replace(proposal, url=hits[0].url, title=hits[0].title, by="words")
    return replace(proposal, position=shown.index(proposal.url) + 1) if proposal.url in shown else proposal


def _runs(query: str) -> set[str]:
    """Each word, and each few in a row."""
    words = re.findall(r"\w+", query.casefold())
    return {" ".join(words[first : first + size]) for first in range(len(words)) for size in (1, 2, 3)}


def _respelt(found: SearchResults) -> list[str] | None:
    """The first word that the suggestion changes."""
    pairs = zip(re.findall(r"\w+", found.query), re.findall(r"\w+", found.suggestion or ""), strict=False)
    return next(([typed, better] for typed, better in pairs if typed != better), None)


def _loosened(query: str) -> str:
    """Without quotes and filters, and with long words cut to their starts."""
    words = re.findall(r"\w+", parse_query(query).prose.lower())[:MAX_PREFIXES]
    return " ".join(
        f"{word[: max(_LEAST_PREFIX, len(word) * 2 // 3)]}*" if word[_LEAST_PREFIX:] else word for word in words
    )
