"""Which of a query's parts a page must have. Only plain words that stand side by side can ever be done without."""

from collections.abc import Collection

from silkline.analysis.languages import is_function_word
from silkline.query.tree import Group, Leaf, Node, Preferred, Word, only_narrows, side_by_side


def _is_plain(part: Node) -> bool:
    return isinstance(part, Word) and not part.in_title


def plain_words(root: Node) -> list[Word]:
    return [part for part in dict.fromkeys(side_by_side(root)) if isinstance(part, Word) and _is_plain(part)]


def preferred(root: Node | None) -> list[Leaf]:
    """The names and the pasted text that a page may have just as they were typed."""
    return [part.child for part in dict.fromkeys(side_by_side(root)) if isinstance(part, Preferred)] if root else []


def without_function_words(root: Node, languages: Collection[str]) -> Node:
    """`rename column` for `how do I rename a column`. A query of nothing else keeps them."""
    slight = {word for word in plain_words(root) if is_function_word(word.text, languages)}
    kept = tuple(part for part in side_by_side(root) if part not in slight)
    return Group("beside", kept) if slight and not all(map(only_narrows, kept)) else root


def binding(root: Node) -> Node | None:
    """What holds even for a page found by meaning: phrases, prefixes, operators, filters and negations."""
    kept = tuple(part for part in side_by_side(root) if not _is_plain(part))
    return Group("beside", kept) if kept else None
