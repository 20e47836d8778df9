"""Completions for a half-typed query, and a better spelling for one with unknown words."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from silkline.analysis.stemming import fold
from silkline.analysis.words import is_unspaced, split_words, words_of
from silkline.errors import UsageError
from silkline.index import deadline
from silkline.pages.excerpts import titles
from silkline.query.filters import NAMES
from silkline.query.parsing import MAX_LENGTH, parse_query
from silkline.query.spellings import spelt
from silkline.query.tokens import OPERATORS
from silkline.query.tree import Filter, Group, Leaf, Node, Not, Phrase, Preferred, Word, rewritten, side_by_side
from silkline.query.typos import is_slip, may_be_typo, with_digits_swapped
from silkline.search.common.interpreting import interpret
from silkline.search.common.lookup import Completing, Lookup
from silkline.search.request import Request
from silkline.util.cleaning import clean_text

MAX_SUGGESTIONS = 8
_MAX_TITLES = 3
_MAX_TYPED_LENGTH = 200
_MAX_CONTEXT_WORDS = 5
_MAX_RESPELT = 3
_CANDIDATES_AFTER_CONTEXT, _CANDIDATES_AFTER_FILTER = 14, 30
_PLACEHOLDER = "qzq"  # for the unfinished word
_FILTER = re.compile(rf'(?<!\S)-?(?:{"|".join(NAMES)}):[^\s"()]+', re.IGNORECASE)
_UNFINISHED_FILTER = re.compile(r'(?<![^\s(-])(site|lang|filetype):([^\s"()/]*)$', re.IGNORECASE)


def complete(index: Completing, typed: str) -> list[str]:
    """Whole queries that find something, then titles. They keep the filters that were typed."""
    text = clean_text(typed) if len(typed) <= _MAX_TYPED_LENGTH else ""
    named: list[str] = []
    if unfinished := _UNFINISHED_FILTER.search(text):
        queries = _with_values(index, text[: unfinished.start(2)], unfinished[1].lower(), unfinished[2])
    else:
        queries, named = _with_words(index, text)
    distinct = {suggestion.casefold(): suggestion for suggestion in (*queries, *named)}
    return [
        own
        for own in distinct.values()
        if _is_plain(own)
        or (own in named and _only_asks_for_its_words(index, own))
        or ((root := _tree_of(index, own)) and index.count(root))
    ]


def _with_words(index: Completing, text: str) -> tuple[list[str], list[str]]:
    """Queries, and titles."""
    words, starts = split_words(text)
    if not words:
        return [], []
    # In a script without spaces, the last pair is what there is to complete.
    last = len(words) - 1 - (len(words) > 1 and len(words[-2]) == 2 and is_unspaced(words[-2]))
    head = text[: starts[last]]
    filters = " ".join(found[0] for found in _FILTER.finditer(head))
    context = [Word(word) for word in words_of(_FILTER.sub("", text))[: last - len(words)][-_MAX_CONTEXT_WORDS:]]
    within = None
    if not _is_plain(head) and not (within := _tree_of(index, head + _PLACEHOLDER)):
        return [], []
    wanted = _CANDIDATES_AFTER_FILTER if filters else _CANDIDATES_AFTER_CONTEXT if head else MAX_SUGGESTIONS
    endings = _endings(index, fold(words[last]), wanted)
    pages, titled = index.completed(context, within, endings, 3 * _MAX_TITLES)
    queries = [head + own for own in sorted(endings, key=lambda own: -pages.get(own, 0)) if pages.get(own)]
    found = titles(index.cursor, titled) if titled else []
    named = list(dict.fromkeys(title for title in found if len(title) <= _MAX_TYPED_LENGTH))[:_MAX_TITLES]
    return queries[: MAX_SUGGESTIONS - len(named)], [f"{filters} {title}".lstrip() for title in named]


def _with_values(index: Completing, head: str, name: str, typed: str) -> list[str]:
    """For the value of `site:`, `lang:` or `filetype:`. The commonest among the results come first."""
    if not (within := _tree_of(index, f"{head[: -len(name) - 1].rstrip('-')} {_PLACEHOLDER}")):
        return []
    values, beginning = index.values(name, within).most_common(), typed.lower().removeprefix("www.")
    return [head + value for value, count in values if value and count and value.startswith(beginning)][
        :MAX_SUGGESTIONS
    ]


def _is_plain(text: str) -> bool:
    """Words alone, which can be read in only one way."""
    return all(word.isalnum() and word not in OPERATORS for word in text.split())


def _only_asks_for_its_words(index: Lookup, title: str) -> bool:
    """Then it finds its own page, and the postings of all its words need not be read to know that."""
    try:
        root = parse_query(title, facets=index.facet_names).root
    except UsageError:
        return False
    parts = [part for part in side_by_side(root) if not isinstance(part, Preferred)] if root else []
    return bool(parts) and all(isinstance(part, Word | Phrase) for part in parts)


def _tree_of(index: Lookup, query: str) -> Node | None:
    """As a search would read it, if the placeholder stood for a word that suits every page."""

    def filled(node: Node, is_negated: bool) -> Node:
        leaf = node.child if isinstance(node, Preferred) else node
        if isinstance(leaf, Filter | Not | Group | Preferred) or not any(_PLACEHOLDER in own for own in _words(leaf)):
            return node
        return Not(Preferred(leaf)) if is_negated else Preferred(leaf)

    request = Request(query=query, rank="bm25", match="auto", limit=0, offset=0)
    try:
        root = interpret(index, request, _MAX_TYPED_LENGTH, {}).query.root
    except UsageError:  # past a limit
        return None
    return root and rewritten(root, filled)


def _words(leaf: Leaf) -> tuple[str, ...]:
    return leaf.words if isinstance(leaf, Phrase) else (leaf.text,)


def _endings(index: Lookup, prefix: str, count: int) -> dict[str, int]:
    """Each with about how many pages have it."""
    pages: Counter[str] = Counter()
    for lexicon in index.lexicons():
        deadline.check()
        pages.update(lexicon.completions(prefix, 2 * count))
    return dict(pages.most_common(count)) | {prefix: pages[prefix]}


def respell(
    index: Lookup, query: str, lacking: Iterable[str], is_real_word: Callable[[str], bool] = lambda _: False
) -> str | None:
    """The query with each of the words that no page has replaced by the likeliest that some page has.

    `is_real_word` gets a folded word. One that it knows is no typo, though no page has it.
    """
    unknown = [word for word in dict.fromkeys(lacking) if may_be_typo(word)]
    unknown = [word for word in unknown if not is_real_word(fold(word))]
    respelt = query
    for word in unknown if len(unknown) <= _MAX_RESPELT else ():
        if better := _likeliest(index, fold(word)):
            respelt = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", better.replace("\\", ""), respelt)
    return respelt if respelt != query and len(respelt) <= MAX_LENGTH else None


def _likeliest(index: Lookup, word: str) -> str | None:
    counts: Counter[tuple[str, int]] = Counter()
    for lexicon in index.lexicons():
        deadline.check()
        for other, distance, count in lexicon.near(word, 1 if len(word) < 6 else 2):
            if is_slip(word, other, distance):
                counts[other, distance] += count
    # One edit more is about as unlikely as a word a hundred times rarer.
    ranked = sorted(counts, key=lambda candidate: (-counts[candidate] / 100 ** candidate[1], candidate))[:4]
    candidates: list[tuple[str, Leaf]] = [(other, Phrase((other,))) for other, _ in ranked]
    # The lexicon has no `sha256` if the pages write `SHA-256`.
    candidates += [(other, leaf) for other in with_digits_swapped(word) for leaf in spelt(other).also]
    found = index.counts([leaf for _, leaf in candidates], "frequency")
    return next((other for other, leaf in candidates if found[leaf]), None)
