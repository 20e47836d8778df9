"""Looks up a query's words, phrases and prefixes, and scores each on every page that has it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.analysis.terms import MAX_WORD_LENGTH, fold, stem, without_accents
from silkline.arrays import Floats, Ints, Mask, changes
from silkline.errors import UsageError
from silkline.index import keys
from silkline.index.blocks import PAGE_POSITIONS
from silkline.index.cache import Cache
from silkline.index.occurrences import Occurrences
from silkline.index.reading import MEGABYTE, TooManyKeysError, View
from silkline.index.snapshot import Snapshot
from silkline.options import Rank
from silkline.query.tree import Leaf, Phrase, Prefix, Word
from silkline.search.places import FIELD_SHIFT, places_of

MAX_EXPANSION = 20_000  # keys: a word has one for each of its forms and fields
_WORDS_PER_PHRASE_STEP = 8_000_000
_SORTING_COST = 20  # of a posting, in documents of a table that is added up instead
_TITLE, _BODY = int(Field.TITLE), int(Field.BODY)


@dataclass(frozen=True)
class Found:
    """One leaf's postings, and its score on each document that has it."""

    occurrences: Occurrences
    worth: Floats  # of one occurrence under each key
    documents: Ints
    scores: Floats
    size: int  # of the snapshot
    words: tuple["Found", ...] = ()  # of a phrase

    @cached_property
    def mask(self) -> Mask:
        mask = np.zeros(self.size, np.bool_)
        mask[self.documents] = True
        return mask

    @cached_property
    def own_text_mask(self) -> Mask:
        """What others call a page, or its URL, is no reason to shut it out."""
        return self.mask if self.words else self.occurrences.holders(self.occurrences.key_fields <= _BODY)

    def scores_at(self, documents: Ints) -> Floats:
        if len(documents) * 8 < len(self.documents):
            places = np.minimum(self.documents.searchsorted(documents), len(self.documents) - 1)
            scores: Floats = self.scores[places] * (self.documents[places] == documents)
            return scores
        everywhere = np.zeros(self.size)
        everywhere[self.documents] = self.scores
        return everywhere.take(documents)


class Leaves:
    def __init__(self) -> None:
        self._cache: Cache[Found] = Cache(64 * MEGABYTE)

    def find(self, view: View, leaves: Iterable[Leaf], rank: Rank) -> dict[Leaf, Found]:
        snapshot = view.snapshot
        folded = {leaf: _folded(leaf) for leaf in leaves}
        # A phrase is built from its words, each a phrase of one.
        simple = {part for leaf in folded.values() for part in _parts(leaf)}
        cached, missing = self._cache.get_many((snapshot.key, leaf, rank) for leaf in simple)
        found = {key[1]: value for key, value in cached.items()}
        try:
            read = view.occurrences([_beginnings(key[1], snapshot) for key in missing], MAX_EXPANSION)
        except TooManyKeysError:
            raise UsageError("a word with * stands for too many words: give more of its letters") from None
        for key, occurrences in zip(missing, read, strict=True):
            made = _score(key[1], occurrences, snapshot, rank)
            found[key[1]] = self._cache.put(
                key, made, made.occurrences.memory + 12 * len(made.documents) + snapshot.size
            )
        for leaf in folded.values():
            if leaf not in found:
                found[leaf] = _phrase(view, [found[part] for part in _parts(leaf)], rank)
        return {leaf: found[own] for leaf, own in folded.items()}


def _folded(leaf: Leaf) -> Leaf:
    if isinstance(leaf, Phrase):
        return replace(leaf, words=tuple(fold(word[:MAX_WORD_LENGTH]) for word in leaf.words))
    return replace(leaf, text=fold(leaf.text[:MAX_WORD_LENGTH]))


def _parts(leaf: Leaf) -> list[Leaf]:
    return [replace(leaf, words=(word,)) for word in leaf.words] if isinstance(leaf, Phrase) else [leaf]


def _form(leaf: Leaf) -> str:
    return leaf.words[0] if isinstance(leaf, Phrase) else leaf.text


def _beginnings(leaf: Leaf, snapshot: Snapshot) -> list[str]:
    """A query names no language, so it is stemmed in each that the index has."""
    stems = {stem(_form(leaf), language) for language in snapshot.languages}
    if not isinstance(leaf, Prefix):
        return [keys.of_stem(root) for root in stems]
    # A stem may be shorter than the prefix, or end otherwise: run(ning), happ(i), hop(e).
    text = without_accents(leaf.text)
    stems |= {text[:length] + end for length in range(max(len(text) - 8, 1), len(text)) for end in ("", "i", "e")}
    return [text, *(keys.of_stem(root) for root in stems if not root.startswith(text))]


def _worth(leaf: Leaf, found: Occurrences, rank: Rank) -> Floats:
    form, worth = _form(leaf), []
    bare = without_accents(form)
    for term, field in zip(found.terms, found.key_fields.tolist(), strict=True):
        if isinstance(leaf, Prefix):
            value = float(without_accents(term.form).startswith(bare))
        elif term.form == form:
            value = 1.0
        elif rank == "frequency" or (isinstance(leaf, Phrase) and without_accents(term.form) != bare):
            value = 0.0
        else:
            value = ranking.VARIANT_WEIGHT if rank == "bm25" else 1.0
        if term.is_part:
            value *= (
                0 if rank == "frequency" or isinstance(leaf, Phrase) else ranking.PART_WEIGHT if rank == "bm25" else 1
            )
        is_text = field in (_TITLE, _BODY)
        counts = field == _TITLE if leaf.in_title else is_text or (rank == "bm25" and not isinstance(leaf, Phrase))
        worth.append(value * counts)
    return np.array(worth)


def _score(leaf: Leaf, found: Occurrences, snapshot: Snapshot, rank: Rank) -> Found:
    worth = _worth(leaf, found, rank)
    if not worth.all():
        found = found.only(found.spread(worth > 0))
    if isinstance(leaf, Word) and len({term.stem for term in found.terms} | {stem(leaf.text)}) > 1:
        # French turns `core` into `cor`, which must not find the English word `cor`.
        stems = [stem(leaf.text, language) for language in snapshot.languages]
        fits = np.array([[term.stem == root for root in stems] for term in found.terms])
        rows = found.spread(np.arange(len(fits)) * len(stems))
        found = found.only(fits.take(rows + snapshot.language_of.take(found.documents, mode="clip")))
    weights = found.spread(worth) * found.counts
    if rank == "bm25":
        cells = found.spread(found.key_fields * snapshot.size) + found.documents
        weights *= snapshot.occurrence_weights.take(cells, mode="clip")
    documents, sums = _sum_by_document(found.documents, weights, snapshot.size)
    return Found(found, worth, documents, _scores(sums, documents, snapshot, rank), snapshot.size)


def _sum_by_document(documents: Ints, weights: Floats, size: int) -> tuple[Ints, Floats]:
    """Leaves out the document `size`, which is none."""
    if len(documents) * _SORTING_COST > size:
        totals = np.bincount(documents, weights)[:size].astype(np.float64, copy=False)
        holders = (totals > 0).nonzero()[0]
        return holders.astype(np.int32), totals.take(holders)
    order = documents.argsort(kind="stable")[: np.count_nonzero(documents < size)]
    firsts = changes(in_order := documents.take(order))
    return in_order.take(firsts), np.add.reduceat(weights.take(order), firsts)


def _scores(counts: Floats, documents: Ints, snapshot: Snapshot, rank: Rank) -> Floats:
    if rank == "bm25":
        return ranking.bm25(counts, snapshot.live_count)
    if rank == "tfidf":
        lengths = snapshot.lengths[Field.TITLE, documents] + snapshot.lengths[Field.BODY, documents]
        return ranking.tfidf(counts, lengths, snapshot.live_count)
    return counts


def _phrase(view: View, words: list[Found], rank: Rank) -> Found:
    snapshot = view.snapshot
    candidates = np.logical_and.reduce([word.mask for word in words]).nonzero()[0].astype(np.int32)
    rarest_first = sorted(enumerate(words), key=lambda pair: len(pair[1].documents))
    documents, fields = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    # In steps, to bound memory. However short a document is, its positions cost the reading of a page.
    work = (snapshot.lengths[_BODY].take(candidates) + PAGE_POSITIONS).cumsum() // _WORDS_PER_PHRASE_STEP
    for some in np.split(candidates, changes(work)[1:]):
        starts = None
        for offset, word in rarest_first:
            (places,) = places_of(view, some, [word.occurrences], for_phrase=True)
            places -= offset
            if starts is None:
                starts = places
            elif len(places):
                starts = starts[places[np.minimum(places.searchsorted(starts), len(places) - 1)] == starts]
            if not len(starts):
                break
            owners = (starts + offset) >> (FIELD_SHIFT + 1)
            some = owners[changes(owners)].astype(np.int32)
        assert starts is not None
        documents.append((starts >> (FIELD_SHIFT + 1)).astype(np.int32))
        fields.append((starts >> FIELD_SHIFT & 1) * _BODY)
    owners, in_field = np.concatenate(documents), np.concatenate(fields)
    weights = snapshot.occurrence_weights[in_field, owners] if rank == "bm25" else np.ones(len(owners))
    firsts = changes(owners)
    scores = _scores(np.add.reduceat(weights.astype(np.float64), firsts), owners[firsts], snapshot, rank)
    return Found(words[0].occurrences, words[0].worth, owners[firsts], scores, snapshot.size, tuple(words))
