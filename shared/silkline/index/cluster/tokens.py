"""How our own analysis is written for the cluster, which only cuts it at spaces and commas.

A word is an *entry*: a comma before each of its *heads*, which share its position. `,run;wrunning` is the whole word
`running`, and `,read_csv;w,read;p,csv;p` a name with its parts. After the stem and the flag stands the form without
accents, unless that is the stem, and after an apostrophe the form with them, if it has any. No word or sign holds any
of these separators.
"""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from silkline.analysis.document import Document, Field
from silkline.analysis.stemming import MAX_WORD_LENGTH, fold, stem, stemming_language, without_accents
from silkline.index.terms import term_heads
from silkline.util.compression import Buffer

_ACCENTED = re.compile("'[^, ]*")


class Head(NamedTuple):
    stem: str
    bare: str
    form: str
    is_part: bool

    @classmethod
    def of(cls, form: str, language: str) -> "Head":
        return cls(_spaceless(stem(form, language)), _spaceless(without_accents(form)), _spaceless(form), False)

    @property
    def in_text(self) -> str:
        """Its token in the fields that have positions."""
        return f"{self.stem};{'p' if self.is_part else 'w'}{self.bare * (self.bare != self.stem)}"

    @property
    def by_stem(self) -> str:
        """Its token among the weights, and what those of its stem begin with in the text."""
        return f"{self.stem};"

    @property
    def by_form(self) -> str:
        """Its other token among the weights."""
        return f";{self.bare}'{self.form * (self.form != self.bare)}"


def _spaceless(text: str) -> str:
    """Folding turns a few ligatures into several words."""
    return text.replace(" ", "`")


def form_of(word: str) -> str:
    return fold(word[:MAX_WORD_LENGTH])


@lru_cache(1 << 16)
def parse_head(text: str) -> Head:
    root, _, rest = text.partition(";")
    bare, _, form = rest[1:].partition("'")
    return Head(root, bare or root, form or bare or root, rest[0] == "p")


@lru_cache(1 << 17)
def _entry(word: str, language: str) -> str:
    entry = ""
    for term in term_heads(word, language):
        root, form, flag = _spaceless(term).split("\0")
        bare = _spaceless(without_accents(form.replace("`", " "))) if form else root
        entry += f",{root};{flag}{bare * (bare != root)}" + (f"'{form}" if form and form != bare else "")
    return entry


def analysed(document: Document) -> Document:
    """The document with an entry in the place of each word of its vocabulary. This is what `cluster_pages` holds."""
    language = stemming_language(document.values.facets.language)
    return replace(document, vocabulary="".join([f"{_entry(word, language)} " for word in document.vocabulary.split()]))


def without_forms(entries: str) -> str:
    return entries if entries.isascii() else _ACCENTED.sub("", entries)


def with_links(words: Buffer, links: Buffer | None) -> Document:
    """A stored page and its stored anchor text, as one."""
    page = Document.unpack(words)
    if links is None:
        return page
    said, at = Document.unpack(links), sum(page.lengths[: Field.LINKS])
    return replace(
        page,
        vocabulary=page.vocabulary + said.vocabulary,
        lengths=[own + more for own, more in zip(page.lengths, said.lengths, strict=True)],
        words=np.concatenate([page.words[:at], said.words + page.vocabulary.count(" "), page.words[at:]]),
    )
