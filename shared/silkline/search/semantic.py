"""Finds the documents that have a passage near the query in meaning."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from silkline.db import Cursor
from silkline.embedding import model as models
from silkline.embedding.model import Model
from silkline.embedding.model_files import ModelUnavailableError
from silkline.index import deadline, vector_sets
from silkline.index.reading import View
from silkline.index.vector_reading import Similarities, VectorReader
from silkline.index.vector_sets import Stamp
from silkline.query.parsing import Query
from silkline.search.request import Request
from silkline.util.arrays import Floats, Ints, Mask
from silkline.util.caching import cached_property

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10


@dataclass(frozen=True)
class SemanticMatches:
    """It looks in two phases: at every passage's signs, and at a shortlist's full vectors."""

    view: View
    reader: VectorReader
    model: Model
    stamps: Sequence[Stamp]
    prose: str

    @cached_property
    def vector(self) -> Floats:
        """Not made for a query that turns out to be in another language."""
        return self.model.embed(self.prose)

    def nearest(self, within: Mask, count: int) -> Ints:
        return self.reader.nearest(self.view.cursor, self.view.snapshot, self.stamps, self.vector, within, count)

    def similarities(self, documents: Ints) -> Similarities:
        page_ids = self.view.snapshot.pages.take(documents)
        return self.reader.similarities(self.view.cursor, page_ids, self.model.identity, self.vector)


@dataclass(frozen=True)
class SemanticRetriever:
    """For one search, and the vectors of its moment."""

    reader: VectorReader
    model: Model
    stamps: Sequence[Stamp]
    _by_prose: dict[str, SemanticMatches] = field(default_factory=dict)  # counting facets asks again and again

    def retrieve(self, view: View, query: Query, request: Request) -> SemanticMatches:
        matches = SemanticMatches(view, self.reader, self.model, self.stamps, query.prose)
        return self._by_prose.setdefault(query.prose, matches)


class Meaning:
    """What a process keeps for searching by meaning. It loads the model on meeting vectors, and never fetches it."""

    def __init__(self, model_name: Path | str | None) -> None:
        self._name = model_name
        self._reader = VectorReader()
        self._problem: str | None = None
        self._retry_at = 0.0

    def open(self, view: View, project_ids: Sequence[int]) -> SemanticRetriever | None:
        return self.of(view.cursor, project_ids)

    def of(self, cursor: Cursor, project_ids: Sequence[int]) -> SemanticRetriever | None:
        """None unless some of these projects have vectors by the model."""
        stamps = vector_sets.stamps(cursor, project_ids) if self._name else ()
        if not stamps or (model := self._model()) is None:
            return None
        stamps = tuple(stamp for stamp in stamps if stamp.model == model.identity)
        return SemanticRetriever(self._reader, model, stamps) if stamps else None

    def _model(self) -> Model | None:
        if self._name and time.monotonic() >= self._retry_at:
            try:
                with deadline.paused():
                    return models.load(self._name, may_download=False)
            except ModelUnavailableError as error:
                if self._problem != str(error):
                    log.warning("searching by words alone, since %s", error)
                self._problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
        return None
