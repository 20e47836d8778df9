"""One part of a query's score on each document that has it, and the highest that it can be in each tile."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from silkline.index.tiles import Tiling
from silkline.util.arrays import Floats, Ints, Mask
from silkline.util.caching import cached_property

_SEARCHING_COST = 8  # of a document, in those that are written into a table instead


class Scores(ABC):
    count: int  # of the documents that have it
    memory: int

    @property
    @abstractmethod
    def mask(self) -> Mask:
        """The documents that have it. The caller must not change it."""

    @abstractmethod
    def at(self, documents: Ints) -> Floats:
        """0 for those that lack it. They must be distinct and in order."""

    @property
    @abstractmethod
    def bounds(self) -> Floats:
        """For each tile, a score that none of its documents passes."""

    @property
    def documents(self) -> Ints:
        return self.mask.nonzero()[0]


class Listed(Scores):
    """They have all been worked out."""

    def __init__(self, documents: Ints, values: Floats, tiling: Tiling) -> None:
        self._documents, self._values, self._tiling = documents, values, tiling
        self.count = len(documents)
        self.memory = documents.nbytes + values.nbytes

    @property
    def documents(self) -> Ints:
        return self._documents

    @property
    def mask(self) -> Mask:
        mask = np.zeros(self._tiling.size, np.bool_)
        mask[self._documents] = True
        return mask

    def at(self, documents: Ints) -> Floats:
        if not self.count:
            return np.zeros(len(documents))
        if len(documents) * _SEARCHING_COST < self.count + self._tiling.size // 20:
            places = self._documents.searchsorted(documents.astype(self._documents.dtype, copy=False))
            is_here = self._documents.take(places, mode="clip") == documents
            found: Floats = self._values.take(places, mode="clip") * is_here
            return found
        table = np.zeros(self._tiling.size, self._values.dtype)
        table[self._documents] = self._values
        return table.take(documents)

    @property
    def bounds(self) -> Floats:
        return self._tiling.maxima(self._documents, self._values)


class Derived(Scores):
    """A function of other scores that never falls as they rise, so it turns their bounds into its own."""

    def __init__(self, parts: Sequence[Scores], function: Callable[[list[Floats]], Floats], tiling: Tiling) -> None:
        self._parts, self._function, self._tiling = parts, function, tiling
        self._bits = tiling.pack(reduce(np.logical_or, (own.mask for own in parts)))
        self.count = int(np.bitwise_count(self._bits).sum())
        self.memory = 8 * tiling.count + sum(own.memory for own in parts)

    @property
    def mask(self) -> Mask:
        return self._tiling.unpack(self._bits)

    def at(self, documents: Ints) -> Floats:
        return self._function([own.at(documents) for own in self._parts])

    @cached_property
    def bounds(self) -> Floats:
        return self._function([own.bounds for own in self._parts])
