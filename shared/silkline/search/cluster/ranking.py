"""Ranks one request's matches.

Invariant: paging neither repeats a result nor skips one. The *head* is the groups that the cluster puts first, with
what meaning and pins add. It is the same on every page of results, and is scored exactly. All other groups follow it in
the cluster's order.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silkline.analysis.variants import language_code
from silkline.cluster.client import Json
from silkline.model.options import HYBRID_RANKS
from silkline.model.results import Factor
from silkline.ranking import formulas, hybrid, standing
from silkline.search.cluster import candidates, clauses
from silkline.search.cluster.candidates import Candidate, Choice, Groups
from silkline.search.cluster.clauses import EVERYTHING, either, every
from silkline.search.cluster.examining import Examined
from silkline.search.cluster.lookup import ClusterLookup
from silkline.search.cluster.meaning import Hybrid, Meaning
from silkline.search.cluster.mending import Boosts, Pins, boost_functions
from silkline.search.cluster.words import Words
from silkline.search.mending.rules import Rulebook
from silkline.search.request import Request
from silkline.util.arrays import Floats

HEAD = 60
_MAX_MEMBERS = 3000
_ENGLISH = language_code("en")


class Result(NamedTuple):
    page: Candidate
    score: float
    is_pinned: bool = False


class Ranking:
    def __init__(
        self,
        index: ClusterLookup,
        request: Request,
        words: Words,
        rulebook: Rulebook,
        pins: Pins | None,
        meaning: Meaning | None,
    ) -> None:
        self._index, self._view, self.request, self.words = index, index.view, request, words
        self._rulebook, self.pins, self._meaning = rulebook, pins, meaning
        self._has_standing = request.rank in HYBRID_RANKS
        self.groups = Groups(self._view, "fold" if self._has_standing else "copy")
        self._order: list[Json] = [*[{"day": "desc"}] * (request.sort == "date"), {"_score": "desc"}]
        self._left = pins.left if pins else EVERYTHING
        self.hybrid: Hybrid | None = None
        self.bonuses: Floats = np.zeros(0)
        self._match()
        self._firsts += self._beyond_the_matches(meaning) if meaning else []
        self._shortlist()

    def _match(self) -> None:
        """By all the words or, failing that, by any."""
        words, is_loose = self.words, self.request.match == "any"
        self._ask(words.any_word if is_loose else words.all_words)
        self.has_words = bool(self._firsts or (self.pins and self._index.count_each([self._unmended])[0]))
        self.relaxed = False
        if not self.has_words and words.may_relax and words.any_word != words.all_words:
            self._ask(words.any_word)
            self.has_words = self.relaxed = bool(
                self._firsts or (self.pins and self._index.count_each([self._unmended])[0])
            )

    def _ask(self, matches: Json) -> None:
        self._unmended, self.matches = matches, every([matches, self._left])
        self._firsts: list[Candidate] = []
        self._matched = 0  # groups
        if self.matches is not clauses.NOTHING:
            counting = {"track_total_hits": True, "aggs": self.groups.counting()}
            (reply,) = self._view.ask([self.groups.listing(self._ranked(self.matches), HEAD, self._order) | counting])
            self._firsts = [own._replace(marks=["match", "any"]) for own in candidates.listed(reply)]
            total = self.groups.count(reply["hits"]["total"]["value"], reply.get("aggregations", {}))
            self._matched = len(self._firsts) if len(self._firsts) < HEAD else max(total, HEAD)
        self._last = self._firsts[-1] if self._matched > HEAD else None

    def _ranked(self, matches: Json) -> Json:
        functions = boost_functions(self._rulebook)
        if self._has_standing:
            functions.append({"field_value_factor": {"field": "standing"}})
            named = {"filter": clauses.term("names", self.words.name_key), "weight": 1 + standing.NAME_BONUS}
            functions += [named] * bool(self.words.name_key)
        scored = self.words.scoring(matches)
        return {"function_score": {"query": scored, "functions": functions}} if functions else scored

    @property
    def allowed(self) -> Json:
        """What a search by meaning may find."""
        binding = self.words.binding
        return every([binding if binding is EVERYTHING else either([binding, self._unmended]), self._left])

    def _beyond_the_matches(self, meaning: Meaning) -> list[Candidate]:
        """The best with any of the words, and the nearest in meaning."""
        count = hybrid.SHORTLIST if self.request.rank != "meaning" else hybrid.MEANING_SHORTLIST
        queries = {"near": meaning.nearest(self.allowed, count)} if meaning.has_knn else {}
        if self.words.any_word != self._unmended or self.request.sort == "date":
            queries["any"] = self._ranked(every([self.words.any_word, self.allowed]))
        sizes = {"near": count, "any": hybrid.SHORTLIST if meaning.has_knn else max(count, HEAD)}
        replies = self._view.ask([self.groups.listing(query, sizes[name]) for name, query in queries.items()])
        return [
            own._replace(marks=[name])
            for name, reply in zip(queries, replies, strict=True)
            for own in candidates.listed(reply)
        ]

    def _members(self) -> list[Candidate]:
        """Of the head's groups, each with its score by words alone, and marked with what it matches."""
        if not self._firsts or not (self.groups.exist or self._meaning):
            return self._firsts
        among = self.groups.of(self._firsts)
        if self._meaning:
            marks = {"match": self._unmended, "any": self.words.any_word, "all": self.words.all_words}
            query = candidates.marked(self.words.scoring(every([among, self.allowed])), **marks)
        else:
            query = self.words.scoring(every([among, self.matches]))
        found = candidates.listed(*self._view.ask([candidates.listing(query, _MAX_MEMBERS)]))
        seen = set(
            map(self.groups.key, found := [own if self._meaning else own._replace(marks=["match"]) for own in found])
        )
        return found + list(
            {key: own for own in self._firsts[::-1] if (key := self.groups.key(own)) not in seen}.values()
        )

    def _shortlist(self) -> None:
        members, on_top = self._members(), self.pins.on_top if self.pins else []
        self.boosts = Boosts(self._view, self._rulebook, [*members, *on_top])
        results = self._by_both(members, self._meaning) if self._meaning and members else None
        if results is None:
            results = self._by_words([own for own in members if "match" in own.marks])
        best = max([1, *(own.score for own in results)])
        results += [Result(page, best * (1 + (len(on_top) - at) / 100), True) for at, page in enumerate(on_top)]
        is_newest_first = self.request.sort == "date"
        results = [own for own in results if self._is_stored(own.page)]
        self.head = sorted(results, key=lambda own: (-own.page.day * is_newest_first, -own.score, own.page.page))
        # Groups of matches are counted by the cluster, and those of the head by what they have become.
        in_head = {self.groups.key(own) for own in members if "match" in own.marks}
        self._beyond = max(self._matched - len(in_head), 0) if self._last else 0
        self.total = len(self.head) + self._beyond
        self.is_as_counted = self.total == self._matched
        self._in_head = clauses.terms(self.groups.field, in_head)

    def _is_stored(self, page: Candidate) -> bool:
        """The cluster may not know yet that a page is gone."""
        return bool(self.examined.page_ids[self.examined.numbers[page.page]])

    def _choose(self, members: Sequence[Candidate]) -> list[Choice]:
        def favour(page: Candidate) -> tuple[bool, ...]:
            """A version that has the words stands before one that lacks them, and a boosted one before a demoted."""
            return "all" in page.marks, "any" in page.marks, self.boosts.of(page) > 1, self.boosts.of(page) >= 1

        locale = self._view.preferred_locale(self.request.languages) if self._has_standing else None
        groups = candidates.by(members, self.groups.key)
        return [choice for own in groups for choice in candidates.choices(own, favour, locale)]

    def _examine(self, chosen: Sequence[Choice]) -> list[list[int]]:
        """Gives the numbers of each one's speakers."""
        pages = [*(page for own in chosen for page in own.speakers), *(self.pins.on_top if self.pins else ())]
        self._pages = list({page.page: page for page in pages}.values())
        self.examined = self.words.examine(self._pages)
        self.bonuses = np.zeros(len(self._pages))
        return [[self.examined.numbers[page.page] for page in own.speakers] for own in chosen]

    def standing_of(self, examined: Examined, number: int) -> dict[str, float]:
        if not self._has_standing:
            return {}
        is_named = bool(self.words.name_key) and self.words.name_key in examined.values[number].names
        return examined.standings[number] | {"being named so": 1 + standing.NAME_BONUS * is_named}

    def _standings(self) -> Floats:
        return np.array([math.prod(self.standing_of(self.examined, own).values()) for own in range(len(self._pages))])

    def _by_words(self, members: Sequence[Candidate]) -> list[Result]:
        """As `search.fusion` does it."""
        speakers = self._examine(chosen := self._choose(members))
        shown, exact = np.array([own[0] for own in speakers], int), self.words.scores(self.examined)
        scores = np.array([exact[own].max() for own in speakers])
        factors = self._standings()[shown] * [self.boosts.of(own.shown) for own in chosen]
        if self.words.rank == "bm25" and self.words.located[1:] and self.request.sort == "relevance":
            best = shown[np.lexsort(([own.shown.page for own in chosen], -scores * factors))[: formulas.RESCORED]]
            self.bonuses[best] = self.examined.nearness()[best]
        return list(map(Result, (own.shown for own in chosen), ((scores + self.bonuses[shown]) * factors).tolist()))

    def _by_both(self, members: Sequence[Candidate], meaning: Meaning) -> list[Result] | None:
        """As `search.hybrid` does it. None if meaning has nothing to say."""
        groups = {self.groups.key(own[0]): own for own in candidates.by(members, self.groups.key)}
        chosen = self._choose(members)
        for shown, pages in chosen:
            # Of translations, only the English one has vectors.
            if shown.locale != _ENGLISH:
                pages += [own for own in groups[self.groups.key(shown)] if own.locale == _ENGLISH][:1]
        speakers, bm25 = self._examine(chosen), self.words.scores(self.examined)
        is_known = np.array([meaning.model.knows_language(own.facets.language) for own in self.examined.values])
        if hybrid.is_foreign(bm25, is_known):
            return None
        standings, weight = self._standings(), float(self.request.rank != "meaning")
        numbers = np.arange(len(bm25))
        if meaning.has_knn:
            near_groups = {self.groups.key(own) for own in self._firsts if "near" in own.marks}
            best = [max(own, key=lambda number: bm25[number]) for own in speakers]
            order = sorted(
                range(len(chosen)),
                key=lambda at: -bm25[best[at]] * standings[best[at]] * self.boosts.of(chosen[at].shown),
            )
            places = (
                order[: hybrid.SHORTLIST]
                + [at for at in order if "all" in chosen[at].shown.marks][: hybrid.ALL_WORDS_SHORTLIST]
            )
            places += [at for at, own in enumerate(chosen) if self.groups.key(own.shown) in near_groups]
            numbers = np.unique([number for at in places for number in speakers[at]])
        passages = meaning.similarities([self.examined.page_ids[own] for own in numbers.tolist()])
        if not len(passages.cosines):
            return None
        self.bonuses[numbers] = self.examined.nearness()[numbers]
        is_translated = np.array([own.fold != own.copy or len(groups.get(own.fold, ())) > 1 for own in self._pages])
        both = self.hybrid = Hybrid(
            self.words, self.examined, numbers, passages, bm25 + self.bonuses, is_translated, weight
        )
        scores = (both.by_meaning + both.by_words) * standings
        least = hybrid.LEAST_SHARE * scores.max()
        if len(self.words.subject_words) == 1 and (
            rivals := [own for own in numbers if "all" in self._pages[own].marks]
        ):
            least = max(least, np.sort(scores[rivals])[-hybrid.RIVALS :][0])
        least_cosine = hybrid.least_cosine(meaning.model.can_read(self.words.subject_words))

        def deserves(number: int) -> bool:
            marks = self._pages[number].marks
            is_near = "any" in marks or both.cosines[number] >= least_cosine
            return "match" in marks or bool(is_near and both.by_meaning[number] and scores[number] >= least)

        return [
            Result(choice.shown, float(scores[own].max()) * self.boosts.of(choice.shown))
            for choice, own in zip(chosen, speakers, strict=True)
            if any(map(deserves, own)) and not self._would_break_order(choice.shown)
        ]

    def _would_break_order(self, page: Candidate) -> bool:
        """By date, the head must not hold a page that is older than those that follow it."""
        return (
            self.request.sort == "date"
            and self._last is not None
            and page.day < self._last.day
            and "match" not in page.marks
        )

    def beyond_head(self, start: int, end: int) -> list[Result]:
        """Their scores are the cluster's, scaled to stay below those of the head."""
        if self._last is None or start >= self._beyond:
            return []
        query = self._ranked(every([self.matches, clauses.without(self._in_head)]))
        firsts = self.groups.between(query, self._order, start, min(end, self._beyond))
        lowest = min((own.score for own in self.head), default=self._last.score)
        scale = min(lowest / self._last.score, 1) if self._last.score and self.request.sort != "date" else 1
        shown = {self.groups.key(own): own for own in firsts}
        if self.groups.exist and firsts:
            asked = candidates.listing(
                self.words.scoring(every([self.groups.of(firsts), self.matches])), candidates.WINDOW
            )
            shown |= {
                self.groups.key(own.shown): own.shown
                for own in self._choose(candidates.listed(*self._view.ask([asked])))[::-1]
            }
        return [Result(shown[self.groups.key(own)], own.score * scale) for own in firsts]

    def explain(self, examined: Examined, number: int, result: Result) -> list[Factor]:
        is_in_head = examined is self.examined
        factors = self.words.explain(examined, number, float(self.bonuses[number]) if is_in_head else 0)
        if self.hybrid and is_in_head:
            factors = self.hybrid.explain(number, factors)
        standings = {f"times, for {name}": own for name, own in self.standing_of(examined, number).items() if own != 1}
        boosts = {
            f"times, for fitting {own.pattern}": own.factor for own in self.boosts.by_page.get(result.page.page, ())
        }
        by_owner = "boost by the owner" if math.prod(boosts.values()) >= 1 else "demotion by the owner"
        for name, parts in (("standing of the page", standings), (by_owner, boosts)):
            if parts:
                change = sum(own.value for own in factors) * (math.prod(parts.values()) - 1)
                factors.append(Factor(name, change, [Factor(part, value, []) for part, value in parts.items()]))
        if result.is_pinned or not is_in_head:
            name = (
                "pinned to this query by the owner" if result.is_pinned else "estimate, since it is past the shortlist"
            )
            factors.append(Factor(name, result.score - sum(own.value for own in factors), []))
        return factors
