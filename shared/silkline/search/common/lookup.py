"""What reading a query, and suggesting one, must ask of an index."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from silkline.db import Cursor
from silkline.index.lexicon import Lexicon
from silkline.model.options import Rank
from silkline.query.tree import Filter, Leaf, Node, Phrase, Word


class Lookup(Protocol):
    """For one search. A node matches by all its words, as in the `bm25` ranking."""

    @property
    def cursor(self) -> Cursor: ...

    @property
    def facet_names(self) -> Collection[str]:
        """Of the projects' own facets."""

    @property
    def main_languages(self) -> Collection[str]: ...

    @property
    def has_joining_language(self) -> bool: ...

    def lexicons(self) -> Sequence[Lexicon]: ...

    def counts(self, leaves: Iterable[Leaf], rank: Rank = "bm25") -> Mapping[Leaf, int]:
        """How many pages have each. Ask for many at once."""

    def count(self, node: Node) -> int: ...

    def places(self, phrase: Phrase, most_pages: int) -> list[tuple[int, int]]:
        """Each page's id and position at which it starts in its best pages. One in a title is at 0."""

    def with_folder(self, wanted: Filter) -> Filter:
        """The filter, ready to be matched."""


class Completed(NamedTuple):
    pages: Mapping[str, int]  # for each ending, the pages that have it
    titled: list[int]  # ids of the pages whose title has an ending and all the words before it, the shortest first


class Completing(Lookup, Protocol):
    def completed(
        self, context: Sequence[Word], within: Node | None, endings: Mapping[str, int], most_titles: int
    ) -> Completed:
        """Among the pages that match `within`, or without it those that have the context's words as they are written.

        `endings` are whole words, each with about how many pages have it.
        """

    def values(self, facet: str, within: Node) -> Counter[str]:
        """The matching pages by site, lang or filetype."""
