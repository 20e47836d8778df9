"""The seam between a search and each way of finding documents."""

from typing import Protocol

from silkline.index.reading import View
from silkline.model.results import Factor
from silkline.query.parsing import Query
from silkline.search.request import Request
from silkline.util.arrays import Floats, Ints


class Retrieved(Protocol):
    """What one retriever found. It scores in two phases: all that it finds cheaply, and a shortlist with care."""

    @property
    def documents(self) -> Ints:
        """Live and within the filters, in rising order."""

    @property
    def scores(self) -> Floats:
        """One for each of `documents`. Higher is better."""

    def rescore(self, documents: Ints) -> Floats:
        """What a closer look adds to the scores of a few documents. It is never negative."""

    def focuses(self, documents: Ints) -> list[int]:
        """For each document, the position of the word at which its best passage starts."""

    def explain(self, documents: Ints) -> list[list[Factor]]:
        """For each document, the parts of its score."""


class Retriever(Protocol):
    def retrieve(self, view: View, query: Query, request: Request) -> Retrieved: ...
