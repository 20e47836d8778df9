"""What a segment knows of each of its documents, a column at a time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues, Facets
from silkline.index import deadline
from silkline.index.blocks import DamagedIndexError, reporting_damage
from silkline.util.arrays import Mask, from_planes, to_planes
from silkline.util.compression import Buffer, compress, decompressing

# Each column's type, and its values for one document. They are stored in these groups, so that each can be read alone.
Columns = Mapping[str, tuple[str, tuple[int, ...]]]
PAGES: Columns = {"page": ("<i8", ())}
FACTS: Columns = {
    "lengths": ("<u4", (len(Field),)),
    "facets": ("<u4", ()),  # its row in the segment's facet table
    "day": ("<u4", ()),
    "url_key": ("<u8", ()),
}
FINGERPRINTS: Columns = {
    "title_key": ("<u8", ()),
    "address_key": ("<u8", ()),
    "text_key": ("<u8", ()),
    "sketch": ("<u8", (2,)),
    "deference": ("<u4", ()),
}
STANDING: Columns = {
    "names": ("<u4", (2,)),
    "translation_key": ("<u8", ()),
    "locale": ("<u4", ()),
    "link_share": ("<u4", ()),
    "code_share": ("<u4", ()),
    "series": ("<u8", ()),
}
ORIGINS: Columns = {"version": ("<u4", ())}  # of the index, when the document was analysed; 0 stands for 1
_GROUPS = (PAGES, FACTS, FINGERPRINTS, STANDING, ORIGINS)
_ALL: Columns = {name: kind for group in _GROUPS for name, kind in group.items()}
# Whoever needs one of these needs the others, so they are unpacked in one pass.
_TOGETHER = (("lengths", "facets", "day"), ("names", "locale", "link_share", "code_share"), tuple(FINGERPRINTS))
_Arrays = dict[str, NDArray[Any]]


class DocValues:
    """The last axis of every column runs over the documents."""

    def __init__(self, columns: dict[str, NDArray[Any]]) -> None:
        self.columns = columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __len__(self) -> int:
        return int(next(iter(self.columns.values())).shape[-1])

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls({name: np.zeros((*shape, size), kind) for name, (kind, shape) in _ALL.items()})

    @classmethod
    def of(cls, documents: Mapping[int, Document]) -> tuple[Self, list[Facets]]:
        """`documents` are by their pages' ids."""
        values = dict(
            zip(DocumentValues._fields, zip(*(own.values for own in documents.values()), strict=True), strict=True)
        )
        facet_table = {facets: place for place, facets in enumerate(set(values["facets"]))}
        values["facets"], values["page"] = tuple(facet_table[facets] for facets in values["facets"]), tuple(documents)
        values["lengths"] = tuple(own.lengths for own in documents.values())
        values["version"] = tuple(own.version for own in documents.values())
        return cls({name: np.array(values[name], kind).T for name, (kind, _) in _ALL.items()}), list(facet_table)

    def where(self, kept: Mask) -> "DocValues":
        return DocValues({name: column[..., kept] for name, column in self.columns.items()})

    def pack(self, group: Columns) -> bytes:
        rows = (row for name in group for row in np.atleast_2d(self[name]))
        return compress(b"".join(to_planes(row) if row.itemsize == 4 else row.tobytes() for row in rows))


class PackedValues:
    """One segment's, unpacked when they are first needed. A group that an earlier format lacks is None: zeros."""

    def __init__(self, size: int, groups: Iterable[tuple[Columns, Buffer | None]]) -> None:
        self._size, self._groups = size, list(groups)
        self._unpacked: _Arrays = {}
        self.memory = sum(len(packed or b"") + size * _width(group) for group, packed in self._groups)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._unpacked[name] if name in self._unpacked else JoinedValues([self])[name]

    def fill(self, columns: _Arrays) -> None:
        """They must be of one group. It keeps them in place of any copies of its own, so do not change them."""
        if columns.keys() <= self._unpacked.keys():
            for name, column in columns.items():
                column[...] = self._unpacked[name]
        else:
            group, packed = next(own for own in self._groups if columns.keys() <= own[0].keys())
            if packed is not None:
                _unpack(self._size, group, packed, columns)
        self._unpacked |= columns


def _width(group: Columns) -> int:
    return sum(np.dtype(kind).itemsize * math.prod(shape) for kind, shape in group.values())


@reporting_damage()
def _unpack(size: int, group: Columns, packed: Buffer, columns: _Arrays) -> None:
    """Into zeros, a row at a time, since fresh memory costs more than the unpacking."""
    space, left = np.empty(8 * size, np.uint8), len(columns)
    with decompressing(packed) as fill:
        for name, (kind, shape) in group.items():
            data = space[: np.dtype(kind).itemsize * size]
            for row in np.atleast_2d(columns[name]) if name in columns else [None] * math.prod(shape):
                if fill(data.data) < len(data):
                    raise DamagedIndexError
                if row is not None:
                    row[:] = from_planes(data.data) if row.itemsize == 4 else data.view(kind)
            if not (left := left - (name in columns)):
                return


class JoinedValues(DocValues):
    """Those of some segments, end to end. A column is unpacked when it is first asked for."""

    def __init__(self, parts: Sequence[PackedValues]) -> None:
        super().__init__({})
        self._parts, self._size = parts, sum(map(len, parts))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            names = next((own for own in _TOGETHER if name in own), (name,))
            columns, start = {own: np.zeros((*_ALL[own][1], self._size), _ALL[own][0]) for own in names}, 0
            with deadline.paused():
                for part in self._parts:
                    part.fill({own: column[..., start : start + len(part)] for own, column in columns.items()})
                    start += len(part)
            self.columns = columns | self.columns
        return self.columns[name]

    def whole(self) -> DocValues:
        return DocValues({name: self[name] for name in _ALL})
