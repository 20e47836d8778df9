"""Whether one page, not yet indexed, matches a query. It agrees with a search over title and text."""

import itertools
import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from urllib.parse import unquote

from silkline.analysis.stemming import MAX_WORD_LENGTH, fold, forms_of, stem, without_accents
from silkline.analysis.words import is_unspaced, words_of
from silkline.model.rules import site
from silkline.query.filters import folder_matches, site_matches
from silkline.query.parsing import parse_query
from silkline.query.tree import Filter, Group, Leaf, Node, Not, Phrase, Preferred, Word, leaves

MAX_PRIORITY = 3


@dataclass(frozen=True)
class UnindexedPage:
    url: str
    title: str
    text: str
    language: str
    filetype: str
    day: date


def _bare(word: str) -> str:
    return without_accents(fold(word[:MAX_WORD_LENGTH]))


def _any_of(words: list[str]) -> str:
    """A pattern for these sorted words, as a trie, since `re` tries plain alternatives one by one at every place."""
    if not words[0]:
        return ""  # the shortest wins
    by_initial = itertools.groupby(words, key=lambda word: word[0])
    branches = [re.escape(initial) + _any_of([word[1:] for word in group]) for initial, group in by_initial]
    return f"(?:{'|'.join(branches)})" if branches[1:] else branches[0]


class _Words:
    def __init__(self, text: str, language: str) -> None:
        self._text, self._language = text, language

    @cached_property
    def _words(self) -> list[str]:
        return words_of(self._text)

    @cached_property
    def _forms(self) -> set[str]:
        return {without_accents(form) for word in set(self._words) for form in forms_of(word)}

    @cached_property
    def _stems(self) -> set[str]:
        return {stem(form, self._language) for form in self._forms}

    @cached_property
    def _bare_words(self) -> dict[str, str]:
        return {word: _bare(word) for word in set(self._words)}

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(self._bare_words.values())

    @cached_property
    def _in_order(self) -> str:
        return f" {' '.join(map(self._bare_words.__getitem__, self._words))} "

    def has(self, leaf: Leaf) -> bool:
        if isinstance(leaf, Phrase):
            # The last character of a run may begin a pair on the page.
            words, is_open = list(map(_bare, leaf.words)), is_unspaced(leaf.words[-1])
            # A missing word spares a pass over the page. Folding can turn a letter into several words.
            if any(word not in self._vocabulary and " " not in word for word in words[: len(words) - is_open]):
                return False
            return f" {' '.join(words)}{'' if is_open else ' '}" in self._in_order
        wanted = _bare(leaf.text)
        if isinstance(leaf, Word):
            return wanted in self._forms or stem(wanted, self._language) in self._stems
        return any(form.startswith(wanted) for form in self._forms)


class Topic:
    def __init__(self, query: str) -> None:
        self._root = parse_query(query, runs_as_phrases=True).root
        wanted = (leaf for leaf, negated in leaves(self._root) if not negated)
        words = (word for leaf in wanted for word in (leaf.words if isinstance(leaf, Phrase) else [leaf.text]))
        # A word's beginning stands for its forms in any language.
        clues = {bare[: max(len(bare) - 2, 5)] for bare in map(_bare, words) if len(bare) > 2 - is_unspaced(bare)}
        self._clues = re.compile(_any_of(sorted(clues)) if clues else "(?!)")

    def matches(self, page: UnindexedPage) -> bool:
        title, text = _Words(page.title, page.language), _Words(page.text, page.language)
        return self._root is None or _matches(self._root, page, title, text)

    def priority(self, url: str, anchor_text: str) -> int:
        """How many of the query's words a link mentions."""
        said = " ".join(map(without_accents, fold(f"{anchor_text} {unquote(url)}").split()))
        return min(len(set(self._clues.findall(said))), MAX_PRIORITY)


topic_of = lru_cache(maxsize=32)(Topic)


def _matches(node: Node, page: UnindexedPage, title: _Words, text: _Words) -> bool:
    if isinstance(node, Not):
        return not _matches(node.child, page, title, text)
    if isinstance(node, Group):
        return (any if node.operator == "or" else all)(_matches(child, page, title, text) for child in node.children)
    if isinstance(node, Filter):
        return _passes(node, page)
    return isinstance(node, Preferred) or title.has(node) or (not node.in_title and text.has(node))


def _passes(wanted: Filter, page: UnindexedPage) -> bool:
    if wanted.name in ("after", "before"):
        return (page.day.isoformat() >= wanted.value) == (wanted.name == "after")
    if wanted.name == "site":
        return site_matches(site(page.url), wanted.value) and folder_matches(page.url, wanted.folder)
    return wanted.value == {"url": page.url, "lang": page.language, "filetype": page.filetype}[wanted.name]
