"""Gives a query's words the synonyms that a project's owner has set."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from silkline.analysis.stemming import fold, stem, stemming_language
from silkline.analysis.words import is_unspaced, split_words, words_of
from silkline.model.mending import MAX_ENTRIES_PER_RULE, Synonyms
from silkline.query.tree import Group, Node, Phrase, Word

_MAX_ADDED = 2 * MAX_ENTRIES_PER_RULE  # to one query, since each is a lookup

Key = tuple[str, ...]


@dataclass(frozen=True)
class Synonym(Phrase):
    """Stands among a word's other spellings. Unlike a quoted phrase, it matches its words in any form."""

    text: str = ""
    project_id: int | None = None  # in a search of several projects, the one in whose pages it holds


def _words_of_each(entries: Sequence[str]) -> list[list[str]]:
    """In one go, since a list may be long."""
    words, starts = split_words(" ".join(entries))
    cuts = starts.searchsorted([0, *accumulate(len(own) + 1 for own in entries)]).tolist()
    return [words[first:last] for first, last in pairwise(cuts)]


def _key(words: Iterable[str], language: str) -> Key:
    return tuple(stem(fold(word), language) for word in words)


def _as_in_query(words: list[str]) -> list[str]:
    """A query lacks the last character of a run without spaces, which the run's last pair holds."""
    if len(words) == 1:
        return words
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not (len(word) == 1 and len(before) == 2 and is_unspaced(word) and is_unspaced(before))
    ]


class Thesaurus:
    """One project's rules, by the stems of the words that set them off."""

    def __init__(self, rules: Sequence[Synonyms]) -> None:
        self._rules = rules
        self._tables: dict[str, dict[Key, list[tuple[str, Synonyms]]]] = {}
        self.longest = 0  # in words

    def prepare(self, languages: Collection[str]) -> None:
        for language in {stemming_language(own) for own in languages or [""]} - self._tables.keys():
            table: defaultdict[Key, list[tuple[str, Synonyms]]] = defaultdict(list)
            pairs = [(entry, rule) for rule in self._rules for entry in rule.words]
            for pair, words in zip(pairs, _words_of_each([entry for entry, _ in pairs]), strict=True):
                table[_key(_as_in_query(words), language)].append(pair)
            self.longest = max([self.longest, *map(len, table)])
            self._tables = self._tables | {language: dict(table)}  # other threads may be reading the old one

    def of(self, words: Sequence[str]) -> list[str]:
        matches = (own for language, table in self._tables.items() for own in table.get(_key(words, language), ()))
        return [other for entry, rule in matches for other in rule.finds or rule.words if other != entry]


def with_synonyms(root: Node, thesauri: dict[int | None, Thesaurus]) -> tuple[Node, list[str]]:
    """The query's tree, and the synonyms that it gained. What is quoted or shut out stays as it was typed."""
    expander = _Expander(thesauri)
    return expander.expanded(root), list(dict.fromkeys(own.text for own in expander.added))


class _Expander:
    def __init__(self, thesauri: dict[int | None, Thesaurus]) -> None:
        self._thesauri = thesauri
        self.added: list[Synonym] = []

    def expanded(self, node: Node) -> Node:
        if isinstance(node, Word):
            return self._in_row([node])[0]
        if not isinstance(node, Group):
            return node
        if node.operator != "beside":
            return Group(node.operator, tuple(map(self.expanded, node.children)))
        children = [self.expanded(child) if isinstance(child, Group) else child for child in node.children]
        return Group("beside", tuple(self._in_row(children)))

    def _in_row(self, parts: list[Node]) -> list[Node]:
        """Each word of `sign in` may be `login`, so a page with that has them all. The longest rule wins."""
        for project_id, thesaurus in self._thesauri.items():
            first = 0
            while first < len(parts):
                length, entries = _longest_rule(thesaurus, parts[first : first + thesaurus.longest])
                entries = list(dict.fromkeys(entries))[: _MAX_ADDED - len(self.added)]
                added = [Synonym(tuple(words_of(own)), text=own, project_id=project_id) for own in entries]
                self.added += (added := [own for own in added if own.words])
                for place, word in enumerate(parts[first : first + length], first):
                    assert isinstance(word, Word)
                    parts[place] = replace(word, also=(*word.also, *added))
                first += length or 1
        return parts


def _longest_rule(thesaurus: Thesaurus, parts: Sequence[Node]) -> tuple[int, list[str]]:
    """How many of the first parts set off a rule, and the synonyms that it gives."""
    words: list[str] = []
    longest: tuple[int, list[str]] = 0, []
    for length, part in enumerate(parts, 1):
        if not isinstance(part, Word):
            break
        words += part.text.split(".")  # a version is one word in a query
        if entries := thesaurus.of(words):
            longest = length, entries
    return longest
