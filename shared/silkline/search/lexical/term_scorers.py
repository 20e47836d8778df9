"""Looks up a query's words, phrases and prefixes, and keeps what it finds of each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul

import numpy as np

from silkline.analysis.document import Field
from silkline.analysis.stemming import MAX_WORD_LENGTH, fold, stem, without_accents
from silkline.errors import SearchTooCostlyError, UsageError
from silkline.index import deadline, manifests, terms
from silkline.index.cache import Cache
from silkline.index.occurrences import Occurrences
from silkline.index.reading import MEGABYTE, TooManyTermsError, View
from silkline.index.snapshot import Snapshot
from silkline.model.options import Rank
from silkline.query.synonyms import Synonym
from silkline.query.tree import Leaf, Phrase, Prefix, Word
from silkline.ranking import formulas
from silkline.search.common.compounds import MIN_JOINING_SHARE, compounds_of
from silkline.search.lexical import phrases, weighing
from silkline.search.lexical.positions import DOCUMENT_SHIFT, FIELD_SHIFT
from silkline.search.lexical.scores import Derived, Listed, Scores
from silkline.util.arrays import Floats, Ints, Mask, changes

MAX_EXPANSION = 20_000  # terms: a word has one for each of its forms and fields
# What one search may hold. It fits in the API function's memory on Lambda, and grows for an index that would not.
_MAX_BYTES, _MAX_BYTES_PER_DOCUMENT = 384 * MEGABYTE, 800
_CACHED_BYTES_PER_DOCUMENT = 256  # enough for a few hundred of the commonest words
_TITLE, _BODY = int(Field.TITLE), int(Field.BODY)


@dataclass(frozen=True, eq=False)
class TermMatches:
    """One leaf's postings, and its score on each document that has it."""

    occurrences: Occurrences
    boost: Floats  # of one occurrence under each term
    scores: Scores
    words: tuple["TermMatches", ...] = ()  # of a phrase

    @property
    def count(self) -> int:
        return self.scores.count

    @property
    def documents(self) -> Ints:
        return self.scores.documents

    @property
    def mask(self) -> Mask:
        return self.scores.mask

    @property
    def own_text_mask(self) -> Mask:
        """What others call a page, or its URL, is no reason to shut it out."""
        return self.mask if self.words else self.occurrences.holders(self.occurrences.term_fields <= _BODY)

    @property
    def memory(self) -> int:
        return self.occurrences.memory + self.scores.memory

    @property
    def memory_with_words(self) -> int:
        return self.memory + sum(own.memory for own in set(self.words))


class _Allowance:
    """The memory left to one search."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._left = self._whole = max(_MAX_BYTES, _MAX_BYTES_PER_DOCUMENT * snapshot.size)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise SearchTooCostlyError(
                f"the search needs over {self._whole // MEGABYTE:,} MB of memory: use fewer or rarer words"
            )


class TermScorers:
    def __init__(self) -> None:
        self._cache: Cache[TermMatches] = Cache(64 * MEGABYTE)

    def find(self, view: View, leaves: Iterable[Leaf], rank: Rank) -> dict[Leaf, TermMatches]:
        snapshot, wanted = view.snapshot, list(leaves)
        allowance = _Allowance(snapshot)
        varied = {own: _folded_word(own) for own in wanted if isinstance(own, Word) and (own.also or own.in_compounds)}
        if not varied:
            return self._as_typed(view, wanted, rank, allowance)
        cached, missing = self._cache.get_many({(snapshot.key, leaf, rank) for leaf in varied.values()})
        joined = {key[1]: value for key, value in cached.items()}
        allowance.spend(sum(own.memory for own in cached.values()))
        plain = [leaf for leaf in wanted if leaf not in varied]
        found = self._as_typed(view, [*plain, *(own for key in missing for own in _spellings(key[1]))], rank, allowance)
        for key in missing:
            deadline.check()
            word, spellings = key[1], [_where_it_holds(view, own, found[own]) for own in _spellings(key[1])]
            compounds = _compounds(view, word, spellings[0], rank) if word.in_compounds else None
            made = _either(spellings, compounds, snapshot, rank)
            joined[word] = self._cache.put(key, made, made.memory_with_words)
            allowance.spend(made.memory_with_words)
        found.update((leaf, joined[folded]) for leaf, folded in varied.items())
        return {leaf: found[leaf] for leaf in wanted}

    def _as_typed(self, view: View, leaves: list[Leaf], rank: Rank, allowance: _Allowance) -> dict[Leaf, TermMatches]:
        snapshot = view.snapshot
        folded = {leaf: _folded(leaf) for leaf in leaves}
        # A phrase is built from its words, each a phrase of one.
        simple = {part for leaf in folded.values() for part in _parts(leaf)}
        cached, missing = self._cache.get_many((snapshot.key, leaf, rank) for leaf in simple.union(folded.values()))
        found, missing = {key[1]: value for key, value in cached.items()}, [key for key in missing if key[1] in simple]
        allowance.spend(sum((own.scores if own.words else own).memory for own in found.values()))
        self._cache.reserve(_CACHED_BYTES_PER_DOCUMENT * snapshot.size)
        read = view.occurrences([_beginnings(key[1], snapshot) for key in missing], MAX_EXPANSION)
        try:
            for key, occurrences in zip(missing, read, strict=True):
                made = _score(key[1], occurrences, snapshot, rank)
                found[key[1]] = self._cache.put(key, made, made.memory)
                allowance.spend(made.memory)
        except TooManyTermsError:
            raise UsageError("a word with * stands for too many words: give more of its letters") from None
        if longer := {leaf: [found[part] for part in _parts(leaf)] for leaf in folded.values() if leaf not in found}:
            for leaf, made in zip(longer, _phrases(view, list(longer.values()), rank, allowance), strict=True):
                found[leaf] = self._cache.put((snapshot.key, leaf, rank), made, made.memory_with_words)
        return {leaf: found[own] for leaf, own in folded.items()}


def _folded_word(word: Word) -> Word:
    return replace(word, text=fold(word.text[:MAX_WORD_LENGTH]))


def _folded(leaf: Leaf) -> Leaf:
    if isinstance(leaf, Synonym):
        words = tuple(fold(word[:MAX_WORD_LENGTH]) for word in leaf.words)
        return Synonym(words, leaf.in_title) if words[1:] else Word(words[0], leaf.in_title)
    if isinstance(leaf, Phrase):
        return replace(leaf, words=tuple(fold(word[:MAX_WORD_LENGTH]) for word in leaf.words))
    return replace(leaf, text=fold(leaf.text[:MAX_WORD_LENGTH]))


def _spellings(word: Word) -> list[Leaf]:
    return [Word(word.text, word.in_title), *(replace(other, in_title=word.in_title) for other in word.also)]


def _where_it_holds(view: View, spelling: Leaf, found: TermMatches) -> TermMatches:
    """One project's synonym finds nothing in another."""
    if not isinstance(spelling, Synonym) or spelling.project_id is None:
        return found
    own = manifests.own_documents(view, spelling.project_id)
    documents = (own & found.mask).nonzero()[0]
    scores = Listed(documents, found.scores.at(documents), view.snapshot.tiling)
    return replace(found, occurrences=found.occurrences.within(own), scores=scores)


def _compounds(view: View, word: Word, alone: TermMatches, rank: Rank) -> TermMatches | None:
    """The longer words that it is a part of, in pages whose language joins words."""
    snapshot = view.snapshot
    joining = snapshot.in_joining_language
    if np.count_nonzero(joining & alone.mask) < MIN_JOINING_SHARE * alone.count:
        return None  # it is a word of another language
    forms = compounds_of(view.lexicons(), word.text)
    beginnings = {terms.of_word(form, language) for form in forms for language in snapshot.languages}
    (found,) = view.occurrences([list(beginnings)], MAX_EXPANSION)
    if not found.word_forms:
        return None
    boost = np.where((found.term_fields == _TITLE) | (not word.in_title), formulas.PART_WEIGHT, 0.0)
    found = found.of_terms(boost > 0).within(joining)
    return TermMatches(found, boost, weighing.scores_of(found, boost, snapshot, rank))


def _either(spellings: list[TermMatches], compounds: TermMatches | None, snapshot: Snapshot, rank: Rank) -> TermMatches:
    """A page scores by its best spelling. All share one rarity, or a rare spelling would beat the one typed."""
    present = [own for own in (*spellings, compounds) if own and own.count]
    if len(present) < 2:
        return present[0] if present else spellings[0]

    def rarity(count: int) -> float:
        return formulas.idf(count, snapshot.live_count) if rank == "bm25" else 1.0

    shared = rarity(int(np.count_nonzero(reduce(np.logical_or, (own.mask for own in present)))))
    weights = [(1 if own is present[0] else formulas.VARIANT_WEIGHT) * shared / rarity(own.count) for own in present]
    scores = Derived(
        [own.scores for own in present], lambda parts: reduce(np.maximum, map(mul, parts, weights)), snapshot.tiling
    )
    if all(own.words for own in present):
        return replace(max(present, key=lambda own: own.count), scores=scores)
    parts = []
    for own in present:
        if not own.words:
            parts.append((own.occurrences, own.boost))
        # A phrase is located by its rarest word. The others are there to be marked.
        rarest = min(own.words, key=lambda word: word.count, default=None)
        for word in own.words:
            documents = own.documents if word is rarest else own.documents[:0]
            parts.append((word.occurrences.only_in(documents, snapshot.size), word.boost))
    occurrences = Occurrences.joined([found for found, _ in parts])
    return TermMatches(occurrences, np.concatenate([boost for _, boost in parts]), scores)


def _parts(leaf: Leaf) -> list[Leaf]:
    return [replace(leaf, words=(word,)) for word in leaf.words] if isinstance(leaf, Phrase) else [leaf]


def _form(leaf: Leaf) -> str:
    return leaf.words[0] if isinstance(leaf, Phrase) else leaf.text


def _beginnings(leaf: Leaf, snapshot: Snapshot) -> list[str]:
    """A query names no language, so it is stemmed in each that the index has."""
    stems = {stem(_form(leaf), language) for language in snapshot.languages}
    if not isinstance(leaf, Prefix):
        return [terms.of_stem(root) for root in stems]
    # A stem may be shorter than the prefix, or end otherwise: run(ning), happ(i), hop(e).
    text = without_accents(leaf.text)
    stems |= {text[:length] + end for length in range(max(len(text) - 8, 1), len(text)) for end in ("", "i", "e")}
    return [text, *(terms.of_stem(root) for root in stems if not root.startswith(text))]


def _boost(leaf: Leaf, found: Occurrences, rank: Rank) -> Floats:
    form, boost = _form(leaf), []
    bare, is_quoted = without_accents(form), isinstance(leaf, Phrase) and not isinstance(leaf, Synonym)
    for word_form, field in zip(found.word_forms, found.term_fields.tolist(), strict=True):
        if isinstance(leaf, Prefix):
            value = float(without_accents(word_form.form).startswith(bare))
        elif word_form.form == form:
            value = 1.0
        elif rank == "frequency" or (is_quoted and without_accents(word_form.form) != bare):
            value = 0.0
        else:
            value = formulas.VARIANT_WEIGHT if rank == "bm25" else 1.0
        if word_form.is_part:
            value *= (
                0 if rank == "frequency" or isinstance(leaf, Phrase) else formulas.PART_WEIGHT if rank == "bm25" else 1
            )
        is_text = field in (_TITLE, _BODY)
        counts = field == _TITLE if leaf.in_title else is_text or (rank == "bm25" and not isinstance(leaf, Phrase))
        boost.append(value * counts)
    return np.array(boost)


def _score(leaf: Leaf, found: Occurrences, snapshot: Snapshot, rank: Rank) -> TermMatches:
    boost = _boost(leaf, found, rank)
    if not boost.all():
        found = found.of_terms(boost > 0)
    if isinstance(leaf, Word) and len({word_form.stem for word_form in found.word_forms} | {stem(leaf.text)}) > 1:
        # French turns `core` into `cor`, which must not find the English word `cor`.
        stems = [stem(leaf.text, language) for language in snapshot.languages]
        fits = np.array([[word_form.stem == root for root in stems] for word_form in found.word_forms])
        found = found.in_languages(fits, snapshot) if len(fits) else found
    return TermMatches(found, boost, weighing.scores_of(found, boost, snapshot, rank))


def _phrases(
    view: View, wanted: Sequence[list[TermMatches]], rank: Rank, allowance: _Allowance
) -> Iterator[TermMatches]:
    """All at once, so that a word which several have is read once."""
    snapshot = view.snapshot
    candidates = np.zeros(snapshot.size, np.bool_)
    for words in wanted:
        having_all = snapshot.live
        for word in {id(word): word for word in words}.values():
            deadline.check()
            having_all = having_all & word.mask
        candidates |= having_all
    patterns = [phrases.pattern_of([(word.occurrences, word.count) for word in words]) for words in wanted]
    documents: list[list[Ints]] = [[np.empty(0, np.int32)] for _ in wanted]
    sums: list[list[Floats]] = [[np.empty(0)] for _ in wanted]
    for number, starts in phrases.starts_of(view, candidates.nonzero()[0].astype(np.int32), patterns):
        owners, fields = (starts >> DOCUMENT_SHIFT).astype(np.int32), (starts >> FIELD_SHIFT & 1) * _BODY
        weights = snapshot.occurrence_weights[fields, owners] if rank == "bm25" else np.ones(len(owners))
        firsts = changes(owners)
        documents[number].append(owners[firsts])
        sums[number].append(np.add.reduceat(weights.astype(np.float64), firsts))
        allowance.spend(24 * len(firsts))  # a document and a score, both in pieces and joined
    for words, holders, counts in zip(wanted, map(np.concatenate, documents), map(np.concatenate, sums), strict=True):
        deadline.check()
        scores = weighing.from_counts(holders, counts, snapshot, rank)
        yield TermMatches(words[0].occurrences, words[0].boost, scores, tuple(words))
