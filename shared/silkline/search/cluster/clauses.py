"""Writes a query's leaves and filters in the cluster's language. What was typed only ever becomes a term's value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from silkline.analysis.document import Field
from silkline.analysis.signs import is_sign
from silkline.cluster.client import Json
from silkline.index.cluster.documents import TEXTS, WEIGHT_SCALE
from silkline.index.cluster.rows import key_of
from silkline.index.cluster.tokens import Head, form_of
from silkline.model.options import Rank
from silkline.pages.patterns import encoded
from silkline.query.synonyms import Synonym
from silkline.query.tree import Filter, Leaf, Phrase, Prefix, Word
from silkline.ranking import formulas
from silkline.util.arrays import Floats

EVERYTHING: Json = {"match_all": {}}
NOTHING: Json = {"match_none": {}}
_BM25 = """double count = _score * params.weight / (params.base + params.slope * doc[params.length].value);
           return (params.k1 + 1) * count / (params.k1 + count);"""


def term(field: str, value: object) -> Json:
    return {"term": {field: value}}


def terms(field: str, values: Iterable[object]) -> Json:
    return {"terms": {field: list(values)}}


def every(parts: Iterable[Json]) -> Json:
    kept = [part for part in parts if part is not EVERYTHING]
    return NOTHING if NOTHING in kept else {"bool": {"filter": kept}} if kept else EVERYTHING


def either(parts: Iterable[Json]) -> Json:
    """It scores by their sum."""
    kept = [part for part in parts if part is not NOTHING]
    return {"bool": {"should": kept, "minimum_should_match": 1}} if kept[1:] else next(iter(kept), NOTHING)


def best_of(parts: Iterable[Json], boost: float = 1) -> Json:
    kept = [part for part in parts if part is not NOTHING]
    return {"dis_max": {"queries": kept, "boost": boost}} if kept else NOTHING


def without(part: Json) -> Json:
    return {"bool": {"must_not": part}}


def within(scored: Json, *filters: Json) -> Json:
    return scored if every(filters) is EVERYTHING else {"bool": {"must": scored, "filter": list(filters)}}


def constant(part: Json, score: float, **more: str) -> Json:
    return {"constant_score": {"filter": part, "boost": score, **more}}


def passing(wanted: Filter) -> Json:
    match wanted.name:
        case "after" | "before":
            return {
                "range": {
                    "day": {"gte" if wanted.name == "after" else "lt": date.fromisoformat(wanted.value).toordinal()}
                }
            }
        case "url":
            return term("key", key_of(wanted.value))
        case "own":
            return term("facets", f"{wanted.facet}={wanted.value}")
        case "site":
            folder = {"prefix": {"path": f"{wanted.folder}/"}} if wanted.folder else EVERYTHING
            return every([term("sites", wanted.value), folder])
    return term(wanted.name, wanted.value)


def fitting(pattern: str) -> Json:
    return {"wildcard": {"addresses": re.sub(r"[?\\]", r"\\\g<0>", encoded(pattern))}}


def folded(leaf: Leaf) -> Leaf:
    """As the index has its words, and without its other spellings."""
    if not isinstance(leaf, Phrase):
        return type(leaf)(form_of(leaf.text), leaf.in_title)
    words = tuple(map(form_of, leaf.words))
    if isinstance(leaf, Synonym):
        return Synonym(words, leaf.in_title, project_id=leaf.project_id)
    return replace(leaf, words=words)


@dataclass(frozen=True)
class Clauses:
    """Each matches the pages that have a folded leaf. It scores by BM25 before rarity, or else by the count."""

    stemmers: Sequence[str]
    average_lengths: Floats

    def of(self, leaf: Leaf, rank: Rank, *, own_text: bool = False, is_brief: bool = False) -> Json:
        """`own_text` leaves out what others call a page. `is_brief` is for long queries, and gives one clause."""
        if isinstance(leaf, Synonym) and leaf.project_id is not None:
            return within(self.of(replace(leaf, project_id=None), rank), term("project", leaf.project_id))
        if isinstance(leaf, Synonym) and not leaf.words[1:]:
            leaf = Word(leaf.words[0], leaf.in_title)
        in_any_field = rank == "bm25" and not (own_text or leaf.in_title or isinstance(leaf, Phrase))
        if isinstance(leaf, Prefix) and in_any_field:
            return self._by_prefix(leaf)
        if isinstance(leaf, Word) and in_any_field:
            return self._by_weights(leaf.text, is_brief)
        fields = [Field.TITLE] if leaf.in_title else list(TEXTS)
        parts = [self._in_text(leaf, TEXTS[field], rank) for field in fields]
        return best_of(map(self._saturated, parts, fields)) if rank == "bm25" else either(parts)

    def by_forms(self, forms: Iterable[str]) -> list[Json]:
        """For each of these very words, in any field."""
        return [{"term": {"weights": {"value": Head.of(own, "").by_form, "boost": 1 / WEIGHT_SCALE}}} for own in forms]

    def _stems(self, form: str) -> dict[Head, Json]:
        """A query names no language. Each stem comes with the pages in whose language it is the word's."""
        stemmers: dict[Head, list[str]] = {}
        for own in self.stemmers:
            stemmers.setdefault(Head.of(form, own), []).append(own)
        return {head: terms("stemmer", own) if len(stemmers) > 1 else EVERYTHING for head, own in stemmers.items()}

    def _by_weights(self, form: str, is_brief: bool) -> Json:
        stems = self._stems(form)
        if is_brief:
            return terms("weights", [head.by_stem for head in stems])
        variants = (within(term("weights", head.by_stem), pages) for head, pages in stems.items())
        return best_of([term("weights", Head.of(form, "").by_form), *variants], 1 / WEIGHT_SCALE)

    def _by_prefix(self, leaf: Prefix) -> Json:
        return constant({"prefix": {"weights": f";{Head.of(leaf.text, '').bare}"}}, 1)

    def _in_text(self, leaf: Leaf, field: str, rank: Rank) -> Json:
        if isinstance(leaf, Prefix):
            starts = (own.lstrip(",") for own in beginnings(Head.of(leaf.text, "").bare, self.stemmers))
            starts = (own for own in starts if rank != "frequency" or ";p" not in own)
            return constant(every([self._by_prefix(leaf), either({"prefix": {field: own}} for own in starts)]), 1)
        if isinstance(leaf, Word) and rank != "frequency":
            return either(
                within({"prefix": {field: {"value": head.by_stem, "rewrite": "top_terms_boost_50"}}}, pages)
                for head, pages in self._stems(leaf.text).items()
            )
        forms = leaf.words if isinstance(leaf, Phrase) else (leaf.text,)
        rows = dict.fromkeys(tuple(Head.of(form, own) for form in forms) for own in self.stemmers)
        if isinstance(leaf, Synonym) and rank != "frequency":
            return best_of(constant(_in_any_form(field, row), 1) for row in rows)
        found = best_of(_in_a_row(field, row) for row in rows)
        return within(found, *self.by_forms(dict.fromkeys(forms))) if rank == "frequency" else found

    def _saturated(self, counted: Json, field: Field) -> Json:
        weight, dilution = formulas.FIELDS[field]
        slope = dilution / max(float(self.average_lengths[field]), 1)
        values = {"weight": weight, "base": 1 - dilution, "slope": slope, "k1": formulas.K1}
        script = {"source": _BM25, "params": values | {"length": f"{TEXTS[field]}_length"}}
        return {"script_score": {"query": counted, "script": script}}


def beginnings(bare: str, stemmers: Sequence[str]) -> list[str]:
    """Of the heads whose form may begin so. A stem may be shorter, or end otherwise: run(ning), happ(i), hop(e)."""
    stems = {Head.of(bare, own).stem for own in stemmers}
    stems |= {bare[:length] + end for length in range(max(len(bare) - 8, 1), len(bare)) for end in ("", "i", "e")}
    return [bare, *(f"{own};{flag}{bare}" for own in sorted(stems) if not own.startswith(bare) for flag in "wp")]


def _in_a_row(field: str, heads: Sequence[Head]) -> Json:
    tokens, sign = [], ""
    for head in heads:
        if is_sign(head.form):
            sign = head.form
        else:
            tokens.append(sign + head.in_text)
            sign = ""
    tokens += [heads[-1].in_text] * bool(sign)
    # The cluster adds up the phrase's count once for each word.
    return {"match_phrase": {field: {"query": " ".join(tokens), "boost": 1 / len(tokens)}}}


def _in_any_form(field: str, heads: Sequence[Head]) -> Json:
    words = [{"prefix": {"prefix": f"{head.by_stem}w"}} for head in heads]
    return {"intervals": {field: {"all_of": {"intervals": words, "mode": "ordered", "max_gaps": 0}}}}
