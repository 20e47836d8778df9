"""Answers from the cluster what reading a query and suggesting one ask, and finds how many pages have each word."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from silkline.analysis.languages import JOINING_LANGUAGES
from silkline.cluster.client import Json
from silkline.db import Cursor
from silkline.index import deadline
from silkline.index.cache import Cache
from silkline.index.cluster import lexicons
from silkline.index.lexicon import Lexicon
from silkline.index.reading import MEGABYTE
from silkline.model.options import Rank
from silkline.query.tree import Filter, Group, Leaf, Node, Not, Phrase, Preferred, Prefix, Word, leaves, only_narrows
from silkline.ranking import formulas
from silkline.search.cluster import candidates, clauses
from silkline.search.cluster.asking import View
from silkline.search.cluster.clauses import EVERYTHING, NOTHING, best_of, either, every, folded
from silkline.search.cluster.examining import Examined, Term
from silkline.search.common import compounds
from silkline.search.common.lookup import Completed
from silkline.util.caching import cached_property

_LONG_QUERY = 40  # leaves, past which each gets as few clauses as will do
_SCORED_ENDINGS = 12
_MAX_VALUES = 1000
_ENOUGH_PAGES = 10_000  # of each shard, to tell a common ending from a rare one
_IN_JOINING_LANGUAGE = clauses.terms("lang", sorted(JOINING_LANGUAGES))

_counts: Cache[int] = Cache(4 * MEGABYTE)
_facet_names: Cache[frozenset[str]] = Cache(MEGABYTE)
_lexicons: Cache[Lexicon] = Cache(48 * MEGABYTE)


class ClusterLookup:
    def __init__(self, view: View) -> None:
        self.view = view
        self._terms: dict[tuple[Leaf, Rank], Term] = {}

    @property
    def cursor(self) -> Cursor:
        return self.view.cursor

    @property
    def facet_names(self) -> Collection[str]:
        if not self.view.tally["faceted"]:
            return ()
        if (names := _facet_names.get(self.view.key)) is None:
            names = frozenset(self._values("facet_names", {"exists": {"field": "facet_names"}}))
            _facet_names.put(self.view.key, names, 1000 + 100 * len(names))
        return names

    @property
    def main_languages(self) -> Collection[str]:
        return {language for language, count in self.view.languages.items() if count * 10 >= self.view.tally["pages"]}

    @property
    def has_joining_language(self) -> bool:
        return not JOINING_LANGUAGES.isdisjoint(self.view.languages)

    def lexicons(self) -> Sequence[Lexicon]:
        return self._lexicons

    @cached_property
    def _lexicons(self) -> list[Lexicon]:
        keys = {own.id: own.key for own in self.view.indexes.values()}
        found, missing = _lexicons.get_many(
            (keys[own], part) for own, part in lexicons.part_ids(self.cursor, list(keys))
        )
        with deadline.paused():
            found |= {key: lexicons.read(self.cursor, key[1]) for key in missing}
        _lexicons.reserve(sum(own.memory for own in found.values()))
        _lexicons.put_many((key, found[key], found[key].memory) for key in missing)
        return list(found.values())

    def counts(self, leaves: Iterable[Leaf], rank: Rank = "bm25") -> Mapping[Leaf, int]:
        return {leaf: own.count for leaf, own in self.terms(leaves, rank).items()}

    def count(self, node: Node) -> int:
        return self.count_each([self.matching(node, "bm25")])[0]

    def count_each(self, queries: Sequence[Json]) -> list[int]:
        """In one request, and none while the index stays as it is."""
        keys = [(self.view.key, json.dumps(query)) for query in queries]
        found, missing = _counts.get_many(dict.fromkeys(keys))
        replies = self.view.ask(
            [{"query": json.loads(text), "size": 0, "track_total_hits": True} for _, text in missing]
        )
        found |= {key: reply["hits"]["total"]["value"] for key, reply in zip(missing, replies, strict=True)}
        _counts.put_many((key, found[key], 300 + len(key[1])) for key in missing)
        return [found[key] for key in keys]

    def terms(self, leaves: Iterable[Leaf], rank: Rank) -> dict[Leaf, Term]:
        """Leaves that differ only in how they were typed share one."""
        keys = {leaf: _key(leaf) for leaf in leaves}
        new = [own for own in dict.fromkeys(keys.values()) if (own, rank) not in self._terms]
        self._find_simple([part for own in new for spelling in _spellings(own) for part in _parts(spelling)], rank)
        self._join([own for own in new if (own, rank) not in self._terms], rank)
        return {leaf: self._terms[own, rank] for leaf, own in keys.items()}

    def _find_simple(self, leaves: Sequence[Leaf], rank: Rank) -> None:
        new = [leaf for leaf in dict.fromkeys(leaves) if (leaf, rank) not in self._terms]
        queries = [self.view.clauses.of(leaf, rank) for leaf in new]
        for leaf, query, count in zip(new, queries, self.count_each(queries), strict=True):
            words = tuple(self._terms[part, rank] for part in _parts(leaf)[:-1])
            self._terms[leaf, rank] = Term(leaf, count, query if count else NOTHING, {leaf: 1.0}, words)

    def _join(self, words: Sequence[Leaf], rank: Rank) -> None:
        """A page scores by its best spelling. All share one rarity, or a rare spelling would beat the one typed."""
        joined = []
        for word, longer in zip(words, self._compounds(words, rank), strict=True):
            present = [own for own in (self._terms[leaf, rank] for leaf in _spellings(word)) if own.count]
            weights = {own.leaf: formulas.VARIANT_WEIGHT if place else 1.0 for place, own in enumerate(present)}
            parts = [best_of([own.query], weights[own.leaf]) for own in present]
            if longer:
                forms = clauses.terms(
                    "weights", [own["term"]["weights"]["value"] for own in self.view.clauses.by_forms(longer)]
                )
                parts.append(clauses.constant(every([forms, _IN_JOINING_LANGUAGE]), formulas.PART_WEIGHT))
            if len(parts) == len(present) < 2:
                self._terms[word, rank] = next(iter(present), self._terms[_spellings(word)[0], rank])
            else:
                are_phrases = not longer and all(own.words for own in present)
                located = max(present, key=lambda own: own.count).words if are_phrases else ()
                joined.append(Term(word, 0, best_of(parts), weights, located, tuple(longer)))
        for own, count in zip(joined, self.count_each([own.query for own in joined]), strict=True):
            self._terms[own.leaf, rank] = replace(own, count=count)

    def _compounds(self, words: Sequence[Leaf], rank: Rank) -> list[list[str]]:
        """The longer words that each is a part of, if it is a word of a language that joins them."""
        alone = {
            word: self._terms[_spellings(word)[0], rank]
            for word in words
            if isinstance(word, Word) and word.in_compounds and not word.in_title
        }
        counts = self.count_each([every([own.query, _IN_JOINING_LANGUAGE]) for own in alone.values()])
        found: dict[Leaf, list[str]] = {
            word: compounds.compounds_of(self.lexicons(), word.text)
            for (word, own), count in zip(alone.items(), counts, strict=True)
            if count >= compounds.MIN_JOINING_SHARE * own.count
        }
        return [found.get(word, []) for word in words]

    def scoring(self, term: Term, rank: Rank) -> Json:
        """It matches as the term's own query does. The cluster scores a prefix by its commonest words."""
        if not isinstance(leaf := term.leaf, Prefix):
            return term.query
        pages: Counter[str] = Counter()
        for lexicon in self.lexicons():
            pages.update(lexicon.completions(leaf.text, _SCORED_ENDINGS))
        endings = (
            self.view.clauses.of(Word(own, leaf.in_title), rank) for own, _ in pages.most_common(_SCORED_ENDINGS)
        )
        return clauses.within(best_of([clauses.constant(EVERYTHING, 0.5), *endings]), term.query)

    def matching(self, root: Node, rank: Rank, *, any_word: bool = False) -> Json:
        """By the rules of `lexical.matching`."""
        found = self.terms((leaf for leaf, _ in leaves(root)), rank)
        return self._matching(root, found, rank, any_word, negated=False)

    def _matching(self, node: Node, found: Mapping[Leaf, Term], rank: Rank, any_word: bool, *, negated: bool) -> Json:
        if isinstance(node, Not):
            return clauses.without(self._matching(node.child, found, rank, any_word, negated=not negated))
        if isinstance(node, Filter):
            return clauses.passing(node)
        if isinstance(node, Preferred):
            return EVERYTHING
        if not isinstance(node, Group):
            own, is_long = found[node], len(found) > _LONG_QUERY
            if not own.count or not (negated or is_long):
                return own.query
            return either(
                self.view.clauses.of(leaf, rank, own_text=negated, is_brief=is_long) for leaf in own.spellings
            )
        is_loose = node.operator == "beside" and any_word and not negated
        optional: list[Json] = []
        required: list[Json] = []
        for child in dict.fromkeys(node.children):
            is_optional = node.operator == "or" or (is_loose and not only_narrows(child))
            (optional if is_optional else required).append(
                self._matching(child, found, rank, any_word, negated=negated)
            )
        return every([*[either(optional)] * bool(optional), *required])

    def places(self, phrase: Phrase, most_pages: int) -> list[tuple[int, int]]:
        term = self.terms([phrase], "bm25")[phrase]
        pages = candidates.listed(*self.view.ask([candidates.listing(term.query, most_pages)])) if term.count else []
        return Examined(self.view, pages, [term], [term], "bm25").places(term)

    def with_folder(self, wanted: Filter) -> Filter:
        return wanted

    def completed(
        self, context: Sequence[Word], within: Node | None, endings: Mapping[str, int], most_titles: int
    ) -> Completed:
        def having(word: str, *, in_title: bool = False) -> Json:
            return self.view.clauses.of(folded(Word(word, in_title)), "frequency")

        allowed = self.matching(within, "bm25") if within else every(having(word.text) for word in context)
        titled = [
            either(having(own, in_title=True) for own in endings),
            *(having(own.text, in_title=True) for own in context),
        ]
        counting = {"size": 0, "track_total_hits": True, "terminate_after": _ENOUGH_PAGES}
        titles, *counted = self.view.ask(
            [
                candidates.listing(every([allowed, *titled]), most_titles, [{"title_length": "asc"}]),
                *({"query": every([allowed, having(own)])} | counting for own in endings),
            ]
        )
        pages = {own: reply["hits"]["total"]["value"] for own, reply in zip(endings, counted, strict=True)}
        return Completed(pages, [own.page for own in candidates.listed(titles)])

    def values(self, facet: str, within: Node) -> Counter[str]:
        return self._values(facet, self.matching(within, "bm25"))

    def _values(self, field: str, query: Json) -> Counter[str]:
        aggregations = {"values": {"terms": {"field": field, "size": _MAX_VALUES}}}
        (reply,) = self.view.ask([{"query": query, "size": 0, "aggs": aggregations}])
        return Counter({own["key"]: own["doc_count"] for own in reply["aggregations"]["values"]["buckets"]})


def _key(leaf: Leaf) -> Leaf:
    own = folded(leaf)
    return replace(leaf, text=own.text) if isinstance(leaf, Word) and isinstance(own, Word) else own


def _spellings(leaf: Leaf) -> list[Leaf]:
    others = leaf.also if isinstance(leaf, Word) else ()
    return [folded(leaf), *(folded(replace(other, in_title=leaf.in_title)) for other in others)]


def _parts(leaf: Leaf) -> list[Leaf]:
    """A phrase's words, each a phrase of one, and then the leaf itself."""
    if isinstance(leaf, Phrase) and leaf.words[1:]:
        return [*(replace(leaf, words=(word,)) for word in leaf.words), leaf]
    return [leaf]
