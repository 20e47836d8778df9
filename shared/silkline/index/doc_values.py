"""What a segment knows of each of its documents, a column at a time."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues, Facets
from silkline.util.arrays import Mask, from_planes, to_planes
from silkline.util.compression import Buffer, compress, decompress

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
ORIGINS: Columns = {"version": ("<u4", ())}  # of the index, when the document was analysed
_ALL: Columns = {**PAGES, **FACTS, **FINGERPRINTS, **STANDING, **ORIGINS}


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

    @classmethod
    def join(cls, parts: Sequence[Self], names: Iterable[str] = _ALL) -> Self:
        return cls({name: np.concatenate([part[name] for part in (cls.blank(0), *parts)], axis=-1) for name in names})

    def where(self, kept: Mask) -> "DocValues":
        return DocValues({name: column[..., kept] for name, column in self.columns.items()})

    def pack(self, group: Columns) -> bytes:
        rows = (row for name in group for row in np.atleast_2d(self[name]))
        return compress(b"".join(to_planes(row) if row.itemsize == 4 else row.tobytes() for row in rows))

    @classmethod
    def unpack(cls, size: int, groups: Iterable[tuple[Columns, Buffer | None]]) -> Self:
        """A group that an earlier format lacks is None, and comes out as zeros."""
        columns: dict[str, NDArray[Any]] = {}
        for group, packed in groups:
            if packed is None:
                columns |= {name: np.zeros((*shape, size), kind) for name, (kind, shape) in group.items()}
                continue
            data = memoryview(decompress(packed))
            for name, (kind, shape) in group.items():
                columns[name] = np.empty((*shape, size), kind)
                for row in np.atleast_2d(columns[name]):
                    own, data = data[: row.nbytes], data[row.nbytes :]
                    row[:] = from_planes(own) if row.itemsize == 4 else np.frombuffer(own, kind)
        return cls(columns)

    @property
    def memory(self) -> int:
        return sum(column.nbytes for column in self.columns.values())
