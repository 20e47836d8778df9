"""A query's side by words: the cluster's queries for its matches, and the exact scores of a few of them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from silkline.analysis.languages import is_function_word
from silkline.analysis.shape import name_key
from silkline.cluster.client import Json
from silkline.errors import SearchTooCostlyError
from silkline.index.cluster.rows import key_of
from silkline.model.options import HYBRID_RANKS, Rank
from silkline.model.results import Factor
from silkline.query.parsing import Query
from silkline.query.tree import Filter, Group, Leaf, Node, Phrase, Word, leaves, only_narrows, side_by_side
from silkline.ranking import formulas
from silkline.search.cluster import clauses
from silkline.search.cluster.candidates import Candidate
from silkline.search.cluster.clauses import NOTHING, every
from silkline.search.cluster.examining import Examined, rarity
from silkline.search.cluster.lookup import ClusterLookup
from silkline.search.lexical import requiring
from silkline.search.lexical.explaining import name_of
from silkline.search.lexical.scoring import MAX_LOCATED_WORDS
from silkline.search.request import Request
from silkline.util.arrays import Floats

_MAX_SHORTLISTING_TERMS = 32  # the rarest, since the cluster takes only so many clauses
_MAX_EXPLAINED = 50_000  # terms times pages
_PER_WORD = "return _score / Math.max(doc['title_length'].value + doc['body_length'].value, 1);"


class Words:
    def __init__(self, index: ClusterLookup, query: Query, request: Request) -> None:
        self._index, self._view, self._root, self._request = index, index.view, query.root, request
        self.rank: Rank = "bm25" if request.rank in HYBRID_RANKS else request.rank
        self.name_key = name_key(query.prose)
        positive = [leaf for leaf, negated in leaves(query.root) if not negated]
        self._terms = index.terms(positive, self.rank)
        self._preferred = {self._terms[leaf] for leaf in requiring.preferred(query.root)}
        self._weigh(positive)
        self._subject = query.root and requiring.without_function_words(query.root, index.main_languages)
        self.may_relax = request.match == "auto" and request.rank != "frequency"
        self._wanted = self._subject if self.may_relax else self._root
        first = query.root.children[0] if isinstance(query.root, Group) else None
        self._address = key_of(first.value) if isinstance(first, Filter) and first.name == "url" else None
        self.all_words, self.any_word = (self._matching(self._wanted, any_word=own) for own in (False, True))

    def _weigh(self, positive: Sequence[Leaf]) -> None:
        """By the rules of `lexical.scoring`."""
        repeats = Counter(self._terms[leaf] for leaf in positive)
        self._typed = {self._terms[leaf]: leaf for leaf in positive if self._terms[leaf].count}
        languages = self._index.main_languages
        slight = {
            own
            for own, leaf in self._typed.items()
            if isinstance(leaf, Word) and is_function_word(leaf.text, languages)
        }
        self._slight = slight if len(slight) < len(self._typed) else set()
        self._weights = {
            own: (1 if self.rank == "frequency" else repeats[own])
            * (formulas.FUNCTION_WORD_WEIGHT if self.rank == "bm25" and own in self._slight else 1)
            for own in self._typed
        }
        words = [word for own in self._typed if own not in self._slight for word in own.words or (own,)]
        rarest = set(sorted(words, key=lambda word: word.count)[:MAX_LOCATED_WORDS])
        self.located = [word for word in words if word in rarest]

    def _matching(self, node: Node | None, *, any_word: bool = False) -> Json:
        return self._filtered(self._index.matching(node, self.rank, any_word=any_word)) if node else NOTHING

    def _filtered(self, *parts: Json) -> Json:
        return every([*parts, *map(clauses.passing, self._request.filters)])

    @property
    def binding(self) -> Json:
        """What holds even for a page found by meaning."""
        binding = self._root and requiring.binding(self._root)
        return (
            self.all_words if self._request.match == "all" else self._matching(binding) if binding else self._filtered()
        )

    @property
    def narrowed(self) -> Json:
        """What the filters and negations leave, whatever words it has."""
        parts = tuple(filter(only_narrows, side_by_side(self._root))) if self._root else ()
        return self._matching(Group("beside", parts)) if parts else self._filtered()

    @property
    def subject_words(self) -> list[str]:
        return [word.text for word in requiring.plain_words(self._subject)] if self._subject else []

    def lacking(self) -> Iterator[str]:
        """The words that no page has."""
        for leaf, term in self._terms.items():
            if isinstance(leaf, Word) and not term.count:
                yield leaf.text
            elif isinstance(leaf, Phrase):
                yield from (word for word, own in zip(leaf.words, term.words or (term,), strict=True) if not own.count)

    def scoring(self, matches: Json) -> Json:
        """Those pages, scored nearly as `scores` would."""
        rarest = sorted(self._weights, key=lambda term: term.count)[:_MAX_SHORTLISTING_TERMS]
        parts = {
            id(term.query): clauses.best_of(
                [self._index.scoring(term, self.rank), *[clauses.constant(term.query, 1)] * (term in self._preferred)],
                self._weights[term] * rarity(term, self._view, self.rank),
            )
            for term in rarest
        }
        if self._address is not None:
            parts[0] = clauses.constant(clauses.term("key", self._address), formulas.ADDRESS_BONUS)
        # A word that is required is scored as it is matched, and not looked up twice.
        required = list(_conjuncts(matches))
        filters = [own for own in required if id(own) not in parts]
        must = [parts.pop(id(own)) for own in required if id(own) in parts]
        scored = {"bool": {"filter": filters, "must": must, "should": list(parts.values()), "minimum_should_match": 0}}
        return {"script_score": {"query": scored, "script": {"source": _PER_WORD}}} if self.rank == "tfidf" else scored

    def examine(self, pages: Sequence[Candidate]) -> Examined:
        explain = self._request.explain and self._request.limit > 0
        if explain and len(self._weights) * self._request.limit > _MAX_EXPLAINED:
            raise SearchTooCostlyError("the explanations would be too long: lower limit, or use fewer words")
        examined = Examined(self._view, pages, list(self._weights), self.located, self.rank, explain=explain)
        for term in self._preferred & self._weights.keys():
            # One mention is worth as much in a very long page as in an average one.
            own = examined.scores[term]
            own[own > 0] = np.maximum(own[own > 0], formulas.idf(term.count, self._view.size))
        return examined

    def scores(self, examined: Examined) -> Floats:
        scores = np.zeros(len(examined.page_ids))
        for term, weight in self._weights.items():
            scores += examined.scores[term] * weight
        if self._address is not None:
            scores += formulas.ADDRESS_BONUS * np.array(
                [own.url_key == self._address % 2**64 for own in examined.values]
            )
        return scores

    @property
    def perfect_score(self) -> float:
        """What a page that is full of every word would approach."""
        rarities = (weight * rarity(term, self._view, "bm25") for term, weight in self._weights.items())
        return sum(rarities) * (formulas.K1 + 1)

    def verbatim(self, examined: Examined) -> Floats:
        """The share of the query, by rarity, that each has as a name or as pasted text, just as it was typed."""
        shares = np.zeros(len(examined.page_ids))
        for term in self._preferred & self._weights.keys():
            shares += rarity(term, self._view, "bm25") * (examined.scores[term] > 0)
        return shares * (formulas.K1 + 1) / max(self.perfect_score, 1e-9)

    def forms(self, examined: Examined) -> set[tuple[str, bool]]:
        """To mark in a result."""
        return {form for term, own in examined.forms.items() if term not in self._slight for form in own}

    def explain(self, examined: Examined, number: int, bonus: float) -> list[Factor]:
        factors, pages = [], self._view.size
        for term, weight in self._weights.items():
            if value := float(examined.scores[term][number]) * weight:
                details = [
                    Factor(f"rarity, being in {term.count:,} of {pages:,} pages", formulas.idf(term.count, pages), [])
                ]
                details += [Factor("weight in the query", weight, [])] * (weight != 1)
                factors.append(
                    Factor(name_of(self._typed[term]), value, details + examined.details.get((term, number), []))
                )
        return factors + [Factor("nearness of the words", bonus, [])] * bool(bonus)


def _conjuncts(query: Json) -> Iterator[Json]:
    if query.get("bool", {}).keys() == {"filter"}:
        for part in query["bool"]["filter"]:
            yield from _conjuncts(part)
    else:
        yield query
