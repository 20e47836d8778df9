"""Chooses how to read what was typed."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from silkline.index import deadline
from silkline.query import shapes
from silkline.query.parsing import Pasted, Query, check_clauses, check_length, parse_query
from silkline.query.synonyms import Thesaurus, with_synonyms
from silkline.query.tokens import Token, normalised
from silkline.query.tree import Filter, Group, Leaf, Node, Phrase, Preferred, Word, leaves, rewritten, side_by_side
from silkline.search.common import compounds
from silkline.search.common.lookup import Lookup
from silkline.search.common.pasted import MIN_RUN, PastedText
from silkline.search.common.unfinished import with_endings
from silkline.search.request import Request

_MAX_PREFERRED = 8
_MAX_PREFERRED_WORDS = 16
_MAX_WIDENED_WORDS = 12
_MAX_EMBEDDED_SYNONYMS = 3
_MAX_PARTED, _MAX_PARTED_LENGTH = 3, 20


@dataclass(frozen=True)
class Reading:
    query: Query
    notices: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()

    @property
    def to_embed(self) -> Query:
        """The model may not know the owner's jargon, but only what it stands for."""
        return replace(self.query, prose=", ".join([self.query.prose, *self.synonyms[:_MAX_EMBEDDED_SYNONYMS]]))


def interpret(index: Lookup, request: Request, max_clauses: int, thesauri: dict[int | None, Thesaurus]) -> Reading:
    check_length(request.query)
    is_exact = request.rank == "frequency"

    def parse(pasted: Pasted | None = None) -> Query:
        query = parse_query(
            request.query, runs_as_phrases=is_exact, spellings=not is_exact, pasted=pasted, facets=index.facet_names
        )
        if query.root is not None:
            check_clauses(query.root, max_clauses)
        return query

    text = PastedText(index, normalised(request.query))
    pasted = text.judge(None if request.match == "all" else lambda: _finds_nothing(index, parse().root))
    query = parse(pasted)
    notices = (*_notices(text.tokens, pasted), *query.notices)
    if request.typing:
        query = with_endings(index, query, request.query.lstrip())
    if (root := query.root) is None:
        return Reading(query, notices)
    synonyms: list[str] = []
    if thesauri:
        with deadline.paused():
            for thesaurus in thesauri.values():
                thesaurus.prepare(index.main_languages)
        root, synonyms = with_synonyms(root, thesauri)
    if not is_exact:
        root = _widened(index, root)
    # The other ranks are formulas over the query's words alone.
    if request.rank not in ("frequency", "tfidf"):
        root = _beside(root, _preferences(index, [*_quotations(text.tokens, pasted), *query.names]))
    return Reading(replace(query, root=_with_folders(index, root, request)), notices, tuple(synonyms))


def _finds_nothing(index: Lookup, root: Node | None) -> bool:
    return root is None or not index.count(root)


def _notices(tokens: Sequence[Token], pasted: Pasted) -> list[str]:
    if not pasted.plain and not pasted.values:
        return []
    plain = [token for token in tokens if token.start in pasted.plain]
    dashes = {token.start for token in plain if token.kind == "minus"}
    options = [f"-{after.text}" for own, after in itertools.pairwise(tokens) if own.start in dashes]
    operators = [token.text for token in plain if token.is_operator]
    strings = [f'"{token.text}"' for token in plain if token.kind == "phrase"]
    values = [f'"{token.text}"' for token in tokens if token.start in pasted.values]
    said = (
        (options, "Read {} as text to find. To leave a word out, write NOT before it."),
        (operators, 'Read {} as text to find. For the operator, put the words beside it in "quotes".'),
        (strings, "Read {} as words in code, not as a phrase."),
        (values, "Read this as a message, so pages need not have {}."),
    )
    return [form.format(", ".join(own[:40] for own in [*dict.fromkeys(some)][:4])) for some, form in said if some]


def _quotations(tokens: Sequence[Token], pasted: Pasted) -> list[Leaf]:
    """The stretches of pasted text, or of an error message, that a page may hold word for word."""
    syntax = [token for token in tokens if token.kind == "minus" or token.is_operator]
    if any(token.start not in pasted.plain for token in syntax):
        return []
    if syntax or pasted.values:
        return [Phrase(run) for run in shapes.runs_of(tokens) if len(run) >= (2 if syntax else MIN_RUN)]
    if not shapes.complains([token.text.rstrip(":") for token in tokens]):
        return []
    return [Phrase(run) for run in shapes.runs_of(tokens) if len(run) >= MIN_RUN]


def _preferences(index: Lookup, wanted: Sequence[Leaf]) -> list[Node]:
    """Those whose words some page has, so that the visitor's own are never taken for typos."""
    parts: dict[Leaf, list[Leaf]] = {
        leaf: [Phrase((word,)) for word in leaf.words] if isinstance(leaf, Phrase) else [leaf]
        for leaf in wanted[: 2 * _MAX_PREFERRED]
        if not isinstance(leaf, Phrase) or len(leaf.words) <= _MAX_PREFERRED_WORDS
    }
    found = index.counts(part for own in parts.values() for part in own) if parts else {}
    known = [leaf for leaf, own in parts.items() if all(found[part] for part in own)]
    return [Preferred(leaf) for leaf in known[:_MAX_PREFERRED]]


def _widened(index: Lookup, root: Node) -> Node:
    """Lets a word be the part of a compound, and a word that no page has be two: `dryrun`, `oclock`."""
    words = [
        leaf
        for leaf, negated in leaves(root)
        if not negated and isinstance(leaf, Word) and len(leaf.text) >= compounds.MIN_PART
        if leaf.text.isalpha()
    ]
    if not words or len(words) > _MAX_WIDENED_WORDS:
        return root
    # All its words, so that they are read in one go. The search then finds them cached.
    found = index.counts(leaf for leaf, _ in leaves(root) if isinstance(leaf, Word))
    unknown = [word for word in words if not found[word] and len(word.text) <= _MAX_PARTED_LENGTH]
    wider: dict[Node, Word] = {}
    if index.has_joining_language:
        wider = {word: replace(word, in_compounds=True) for word in words}
    for word in unknown[:_MAX_PARTED]:
        if pairs := compounds.partings(index.lexicons(), word.text):
            wider[word] = replace(wider.get(word, word), also=(*word.also, *map(Phrase, pairs)))
    return rewritten(root, lambda node, negated: node if negated else wider.get(node, node)) if wider else root


def _with_folders(index: Lookup, root: Node, request: Request) -> Node:
    if "/" not in request.query and "/" not in (request.site or ""):
        return root
    root = _beside(root, [wanted for wanted in request.filters if wanted.folder])
    return rewritten(root, functools.partial(_with_pages, index))


def _with_pages(index: Lookup, node: Node, _negated: bool) -> Node:
    return index.with_folder(node) if isinstance(node, Filter) and node.folder else node


def _beside(root: Node, others: Sequence[Node]) -> Node:
    return Group("beside", (*side_by_side(root), *others)) if others else root
