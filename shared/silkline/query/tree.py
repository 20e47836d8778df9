from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

FilterName = Literal["site", "lang", "filetype", "after", "before", "url"]


@dataclass(frozen=True)
class Word:
    """Matches any word of the same stem."""

    text: str
    in_title: bool = False


@dataclass(frozen=True)
class Phrase:
    """Matches these words, unstemmed, one after another."""

    words: tuple[str, ...]
    in_title: bool = False


@dataclass(frozen=True)
class Prefix:
    text: str
    in_title: bool = False


@dataclass(frozen=True)
class Filter:
    name: FilterName
    value: str


@dataclass(frozen=True)
class Not:
    child: "Node"


@dataclass(frozen=True)
class Group:
    """`beside` is words side by side: all are wanted, or any, by the search's `match`."""

    operator: Literal["and", "or", "beside"]
    children: tuple["Node", ...]


Leaf = Word | Phrase | Prefix
Node = Leaf | Filter | Not | Group


def leaves(node: Node | None, *, negated: bool = False) -> Iterator[tuple[Leaf, bool]]:
    """Each leaf in the order typed, with whether it stands under a NOT."""
    if isinstance(node, Leaf):
        yield node, negated
    elif isinstance(node, Not):
        yield from leaves(node.child, negated=not negated)
    elif isinstance(node, Group):
        for child in node.children:
            yield from leaves(child, negated=negated)


def count_clauses(node: Node) -> int:
    """Its words, phrases, prefixes and filters."""
    if isinstance(node, Not):
        return count_clauses(node.child)
    return sum(map(count_clauses, node.children)) if isinstance(node, Group) else 1


def only_narrows(node: Node) -> bool:
    """Filters and negations hold even when any word will do."""
    return isinstance(node, Filter | Not) or (isinstance(node, Group) and all(map(only_narrows, node.children)))
