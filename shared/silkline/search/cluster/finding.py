"""Finds a leaf in a few stored pages. It is the embedded index's reading of postings, done on the pages themselves."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from silkline.analysis.document import Document, Field
from silkline.analysis.signs import is_sign
from silkline.analysis.stemming import stemming_language
from silkline.index import deadline
from silkline.index.cluster.tokens import Head, parse_head
from silkline.model.options import Rank
from silkline.query.synonyms import Synonym
from silkline.query.tree import Leaf, Phrase, Prefix
from silkline.ranking import formulas
from silkline.search.lexical.positions import DOCUMENT_SHIFT, FIELD_SHIFT
from silkline.util.arrays import Floats, Ints, Mask, run_starts

_TITLE, _BODY = int(Field.TITLE), int(Field.BODY)


class Found(NamedTuple):
    """Each occurrence, in no order."""

    pages: Ints
    fields: Ints
    positions: Ints
    boosts: Floats
    entries: Ints
    heads: list[tuple[int, Head]]  # each with the entry that has it

    def where(self, kept: Mask) -> "Found":
        columns = self.pages[kept], self.fields[kept], self.positions[kept], self.boosts[kept], self.entries[kept]
        return Found(*columns, self.heads)

    @property
    def in_text(self) -> Ints:
        """As `lexical.positions` numbers them."""
        own = self.where((self.fields == _TITLE) | (self.fields == _BODY))
        numbers: Ints = own.pages << DOCUMENT_SHIFT | own.fields // _BODY << FIELD_SHIFT | own.positions
        return numbers

    def counts(self) -> Iterator[tuple[int, str, int]]:
        """For an explanation: a page, what is counted in it, and how often."""
        heads: dict[int, list[Head]] = {}
        for entry, head in self.heads:
            heads.setdefault(entry, []).append(head)
        rows = Counter(zip(self.pages.tolist(), self.entries.tolist(), self.fields.tolist(), strict=True))
        counts: Counter[tuple[int, str]] = Counter()
        for (page, entry, field), count in rows.items():
            for head in heads[entry]:
                counts[page, f"{head.form}{' within a name' * head.is_part} in the {Field(field).name.lower()}"] += (
                    count
                )
        return ((page, name, count) for (page, name), count in counts.items())


class Pages:
    """Some pages end to end, so that each leaf takes one pass over them all."""

    def __init__(self, pages: Sequence[Document], rank: Rank) -> None:
        self._rank, self._found = rank, dict[Leaf, Found]()
        self._stemmers = [stemming_language(page.values.facets.language) for page in pages]
        self._vocabulary = "".join([page.vocabulary for page in pages]).encode()
        self._ends = (np.frombuffer(self._vocabulary, np.uint8) == ord(" ")).nonzero()[0]
        self._firsts = run_starts(np.array([page.vocabulary.count(" ") for page in pages]))
        self._bounds = run_starts(np.array([page.lengths for page in pages]).ravel())
        bases = list(zip(pages, self._firsts.tolist(), self._bounds[:: len(Field)].tolist(), strict=True))
        words = [page.words + first for page, first, _ in bases] + [page.signs[0] + first for page, first, _ in bases]
        self._words = np.concatenate(words)
        self._sign_places = np.concatenate([*(page.signs[1] + start for page, _, start in bases), [0]])

    def find(self, leaf: Leaf) -> Found:
        """`leaf` is folded."""
        if leaf not in self._found:
            deadline.check()
            self._found[leaf] = self._phrase(leaf) if isinstance(leaf, Phrase) and leaf.words[1:] else self._word(leaf)
        return self._found[leaf]

    def having(self, forms: Sequence[str]) -> Found:
        """These very words, whole."""
        starts = {f",{Head.of(form, own).in_text}" for form in forms for own in set(self._stemmers)}
        wanted = set(forms)
        return self._occurrences([(entry, head, 1.0) for entry, head in self._heads(starts) if head.form in wanted])

    def _word(self, leaf: Leaf, *, in_phrase: bool = False) -> Found:
        text = leaf.words[0] if isinstance(leaf, Phrase) else leaf.text
        wanted = {own: Head.of(text, own) for own in set(self._stemmers)}
        typed, is_quoted = Head.of(text, ""), type(leaf) is Phrase
        if isinstance(leaf, Prefix):
            heads = self._heads({f",{typed.bare}", f";w{typed.bare}", f";p{typed.bare}"})
            weighed = [(entry, head, 1.0) for entry, head in heads if head.bare.startswith(typed.bare)]
        else:
            heads = self._heads({f",{head.by_stem}" for head in wanted.values()})
            owners = (self._firsts.searchsorted([entry for entry, _ in heads], "right") - 1).tolist()
            variant = {"bm25": formulas.VARIANT_WEIGHT, "frequency": 0.0}.get(self._rank, 1.0)
            weighed = [
                (entry, head, 1.0 if head.form == typed.form else variant)
                for (entry, head), page in zip(heads, owners, strict=True)
                if head.stem == wanted[self._stemmers[page]].stem and (not is_quoted or head.bare == typed.bare)
            ]
        is_whole = is_quoted or in_phrase
        part = 0.0 if is_whole else {"bm25": formulas.PART_WEIGHT, "frequency": 0.0}.get(self._rank, 1.0)
        found = self._occurrences([(entry, head, own * (part if head.is_part else 1)) for entry, head, own in weighed])
        if leaf.in_title or is_whole or self._rank != "bm25":
            return found.where((found.fields == _TITLE) | ((found.fields == _BODY) & (not leaf.in_title)))
        return found

    def _phrase(self, leaf: Phrase) -> Found:
        kind = Synonym if isinstance(leaf, Synonym) else Phrase
        words = {word: self._word(kind((word,), leaf.in_title), in_phrase=True) for word in set(leaf.words)}
        positions = {word: np.unique(found.in_text) for word, found in words.items()}
        # A sign has the position of the word after it.
        offsets = np.cumsum([0, *(not is_sign(word) for word in leaf.words[:-1])]).tolist()
        starts = reduce(_common, (positions[word] - offset for word, offset in zip(leaf.words, offsets, strict=True)))
        fields, heads = (starts >> FIELD_SHIFT & 1) * _BODY, [head for own in words.values() for head in own.heads]
        return Found(
            starts >> DOCUMENT_SHIFT, fields, starts & (1 << FIELD_SHIFT) - 1, np.ones(len(starts)), starts, heads
        )

    def _heads(self, parts: set[str]) -> list[tuple[int, Head]]:
        """Those that hold any of these."""
        text, starts = self._vocabulary, set()
        for part in map(str.encode, parts):
            at = -1
            while (at := text.find(part, at + 1)) >= 0:
                starts.add(text.rfind(b",", 0, at + 1) + 1)
        found = sorted(starts)
        entries = self._ends.searchsorted(found)
        rows = zip(entries.tolist(), found, self._ends.take(entries).tolist(), strict=True)
        return [(entry, parse_head(text[start:end].partition(b",")[0].decode())) for entry, start, end in rows]

    def _occurrences(self, weighed: list[tuple[int, Head, float]]) -> Found:
        weighed = [own for own in weighed if own[2]]
        boosts = np.bincount(np.array([own[0] for own in weighed], int), [own[2] for own in weighed], len(self._ends))
        places = (boosts > 0).take(self._words).nonzero()[0]
        entries, words = self._words.take(places), len(self._words) - len(self._sign_places) + 1
        places = np.where(places < words, places, self._sign_places.take(places - words, mode="clip"))
        cells = self._bounds.searchsorted(places, "right") - 1
        pages, fields = np.divmod(cells, len(Field))
        heads = [(entry, head) for entry, head, _ in weighed]
        return Found(
            pages, fields, places - self._bounds.take(cells), boosts.take(entries).astype(np.float64), entries, heads
        )


def _common(some: Ints, others: Ints) -> Ints:
    deadline.check()
    return some[others.take(others.searchsorted(some), mode="clip") == some] if len(others) else others
