"""Chooses how to read what was typed."""

from dataclasses import dataclass

from silkline.index.reading import View
from silkline.query.parsing import Query, check_clauses, parse_query
from silkline.search.lexical.term_scorers import TermScorers
from silkline.search.request import Request


@dataclass(frozen=True)
class Reading:
    query: Query
    notices: tuple[str, ...] = ()


def interpret(view: View, scorers: TermScorers, request: Request, max_clauses: int) -> Reading:
    query = parse_query(request.query, runs_as_phrases=request.rank == "frequency")
    if query.root is not None:
        check_clauses(query.root, max_clauses)
    return Reading(query)
