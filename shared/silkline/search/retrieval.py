"""The seam between a search and each way of finding documents."""

from typing import Protocol, TypeVar

from silkline.index.reading import View
from silkline.model.results import Factor
from silkline.query.parsing import Query
from silkline.search.request import Request
from silkline.util.arrays import Ints

Matches_co = TypeVar("Matches_co", covariant=True)


class Retriever(Protocol[Matches_co]):
    """Its matches work in two phases: they find documents cheaply, and look closely at a shortlist."""

    def retrieve(self, view: View, query: Query, request: Request) -> Matches_co: ...


class Evidence(Protocol):
    """What a way of ranking can say of the few documents that are shown."""

    def focuses(self, documents: Ints) -> list[int]:
        """For each document, the position of the word at which its snippet starts."""

    def explain(self, documents: Ints) -> list[list[Factor]]:
        """For each document, the parts of its score."""
